"""What every learner must do: repeat itself, survive saving, and stay bounded."""

import copy

import msgspec
import numpy as np
import pytest

from tests.model.stories.stream import FLOOD, STRIKE, Tracking, chatter, commonest, track


@pytest.fixture(scope="module")
def stream():
    stream = chatter(9000)
    stream.plant(FLOOD, 2000, 7000)
    stream.plant(STRIKE, 6000, 9000)
    return stream


def size_of(parts):
    arrays = sum(array.nbytes for part in parts.values() for array in part.arrays.values())
    return arrays + len(msgspec.json.encode([part.facts for part in parts.values()]))


def test_the_same_posts_give_the_same_result_however_often_it_is_looked_at(stream):
    first, stories = track(stream, 450)
    second, again = Tracking(), []
    for start in range(0, len(stream), 450):
        again.append(second.learn(stream[start : start + 450]))
        second.tracker.save()
    assert np.array_equal(stories, np.concatenate(again))
    assert first.events == second.events
    assert all(
        second.stories[id].words[:6] == first.stories[id].words[:6] for id in (e.story for e in first.events)
    )


def test_the_size_of_a_batch_does_not_change_what_is_learned(stream):
    small, large = (track(stream, batch)[0] for batch in (50, 9000))
    words = [[run.stories[event.story].words for event in run.events] for run in (small, large)]
    assert words[0] == words[1] != []


def test_it_goes_on_after_saving_as_if_nothing_had_happened(stream):
    original, _ = track(stream[:6300])
    parts = original.tracker.save()
    clock, original.stories = copy.deepcopy(original.clock), {}
    stories = original.learn(stream[6300:])
    for part in parts.values():
        for array in part.arrays.values():
            assert array.dtype.kind in "iuf"
            array.flags.writeable = False
    loaded = Tracking(parts)
    loaded.clock = clock
    assert np.array_equal(loaded.learn(stream[6300:]), stories)
    assert loaded.stories == original.stories


def test_it_can_be_saved_before_any_post(stream):
    loaded = Tracking(Tracking().tracker.save())
    assert np.array_equal(loaded.learn(stream), track(stream)[1])


def test_ids_given_out_since_the_last_save_are_not_given_again(stream):
    original, before = track(stream[:5000])
    after = Tracking(original.tracker.save(), next_story=1000).learn(stream[5000:])
    assert commonest(after[:1000]) == commonest(before)
    assert commonest(after[3000:]) >= 1000


def test_it_is_bounded_finite_and_current_after_5000_batches():
    stream = chatter(150_000, gap=600.0)
    for start in range(0, len(stream), 300):
        stream.plant([f"event{start}{letter}" for letter in "abcde"], start, start + 300, 0.2)
    tracking, _ = track(stream[:120_000], batch=30)
    earlier = size_of(tracking.tracker.save())
    tracking.learn(stream[120_000:], batch=30)
    parts = tracking.tracker.save()
    assert size_of(parts) < min(1.15 * earlier, 2_000_000)
    assert all(np.isfinite(array).all() for part in parts.values() for array in part.arrays.values())
    assert tracking.stories[tracking.events[-1].story].words[0].startswith("event149700")
