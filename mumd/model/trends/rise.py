"""The measure of a trend, and its constants."""

from typing import NamedTuple, TypeVar

import numpy as np

from mumd.arrays import Floats

Counts = TypeVar("Counts", float, Floats)


class TrendParameters(NamedTuple):
    """The trending list counts posts in a window. The events use decayed counts, with that half-life."""

    window: float = 6 * 3600.0  # seconds,
    fewest_posts: int = 250  # unless that is too few posts to tell a rise from chance,
    most_posts: int = 1_000_000  # or so many that a few minutes will do
    young: int = 24  # the window is at most the stream's length over this, to leave a past
    undated_gap: float = 21.6  # the seconds that a post without a date stands for: 1,000 fill a window
    past: int = 28  # windows in the baseline: a week, so that the daily cycle is no trend

    # The list.
    least_rise: float = 4.0  # below this, chance would fill it
    least_ratio: float = 1.2  # of shares; in a fast stream, even a trifling change is beyond chance
    listed: int = 100

    # A `trending` event.
    event_rise: float = 35.0  # about a dozen posts out of nowhere
    event_odds: float = 4.0  # times the story's odds in the baseline
    event_share: float = 0.002  # of all posts, which keeps the events of a fast stream few
    repeat_factor: float = 64.0  # to trend again it must beat its last rise by this, halved each window


TREND = TrendParameters()


def rise(recent: Counts, earlier: Counts, all_recent: float, all_earlier: float) -> Counts:
    """The Poisson log likelihood ratio for a change of share. It grows with the change and the evidence."""
    earlier, all_earlier = earlier + 1e-9, all_earlier + 1e-9
    share = (recent + earlier) / (all_recent + all_earlier)
    ratio: Counts = recent * np.log(recent / (share * all_recent)) + earlier * np.log(
        earlier / (share * all_earlier)
    )
    return ratio
