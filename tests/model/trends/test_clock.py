import numpy as np
import pytest

from mumd.model.clock import Clock

START, DAY = 1.6e9, 86_400.0


def clock_after(times, batch, now=None):
    clock = Clock(now)
    for start in range(0, len(times), batch):
        clock.advance(times[start : start + batch])
    return clock.now


@pytest.mark.parametrize("batch", [50, 10_000])
def test_it_ends_at_the_latest_post_in_any_order_even_if_the_stream_thins_out(batch):
    times = START + np.append(np.arange(5000) * 600, 5000 * 600 + np.arange(300) * DAY / 2)
    orders = (times, times[::-1], np.random.default_rng(0).permutation(times))
    assert [clock_after(order, batch) for order in orders] == [times[-1]] * 3


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("restarted", [False, True])
def test_a_few_wild_dates_do_not_move_it(batch, restarted):
    times = START + np.arange(100.0)
    times[-5:] = 1.7e9
    now = clock_after(times[-5:], batch, now=times[-6]) if restarted else clock_after(times, batch)
    assert now == times[-6]


def test_it_follows_a_stream_that_resumes_after_years():
    times = START + np.arange(2000.0)
    times[1700:] += 1000 * DAY
    assert clock_after(times, 50) == times[-1]


def test_the_pace_ignores_a_stray_and_is_unknown_without_a_date():
    times = START + 60 * np.arange(300.0)
    times[150], times[200] = 1.7e9, np.nan
    gaps = Clock(None).advance(times)
    assert np.isnan(gaps[200])
    assert np.delete(gaps, 200)[100:] == pytest.approx(60, rel=0.1)
