"""The constants of story clustering."""

from typing import NamedTuple


class StoryParameters(NamedTuple):
    """Time is counted in sampled posts, and a cluster's weight is its decayed count of them."""

    slots: int = 4096  # the most clusters at one time
    interval: int = 1000  # posts between two maintenance steps, which decay, end and merge clusters
    half_life: int = 5000  # of a cluster's weight and term counts
    recent_half_life: int = 300  # of its prior: what was just talked about is likely to come again

    # A post's likelihood ratio under a cluster, against the whole stream.
    cluster_share: float = 0.3  # the odds that a term comes from the post's story and not from the language
    hashtag_weight: float = 10.0  # in words
    frequency_floor: float = 5e-4  # added to a term's frequency, so that one rare shared term proves little
    frequency_prior: float = 1000.0  # posts added to the stream's total, so that early frequencies are low
    frequency_window: int = 200_000  # frequencies are halved at this total; they must outlast any story
    weight_prior: float = 0.5  # added to a cluster's weight, as a young one's counts are mostly chance
    chance_ratio: float = 12.0  # taken off every ratio, or the busiest story would win on its prior alone
    idle_prior: float = 0.005  # times its weight, added to a cluster's prior, so that a story can return

    # Joining a cluster.
    threshold: float = 60.0  # of the prior times the ratio
    threshold_per_term: float = 1.36  # a factor: each term is another chance of matching by accident
    near_threshold: float = 0.05  # the share of it that assigns a post to a story, which learns nothing
    author_share: float = 0.4  # an author with more of a cluster's latest posts is refused
    signature_posts: int = 5  # once its signature rests on so many,
    overlap: float = 0.07  # a post must hold this share of its squared length, or a hashtag of the cluster

    # Maintenance.
    least_weight: float = 0.8  # a cluster of one post lasts for at least one interval
    faded: float = 1 / 16  # the share of its peak weight at which a story ends
    least_term_share: float = 0.015  # of a cluster's weight; rarer terms would let it match anything
    top_terms: int = 16  # those by which a cluster is compared with others
    merge_cosine: float = 0.25  # at which a young cluster joins a heavier one
    merge_cosine_rise: float = 0.35  # more for an established one, or the largest would absorb them all
    established: float = 100.0  # the peak weight at which half of that rise applies
    signature_limit: int = 200  # posts, after which a signature is fixed
    merge_terms: int = 4  # its top terms, which must overlap the other's signature as a post's must
    new_event_cosine: float = 0.7  # with its signature, under which its latest terms make a new story

    # Describing a story.
    topic_share: float = 0.1  # of its posts, for a topic to be named
    typical_terms: int = 8  # a shorter post counts as this long, or a lone hashtag would be the best example


STORY = StoryParameters()
