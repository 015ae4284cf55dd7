"""The constants of labelling."""


class LabelParameters:
    """One set for every stream. docs/labels.md describes the method."""

    # Sampling
    full_posts = 128  # a topic's first posts are all counted; after them the rate falls as it grows,
    lowest_rate = 1 / 10  # down to this
    window_posts = 6_000  # sampled posts that are counted together; a term must recur among them
    most_terms_per_post = 128

    # Terms kept for each topic
    lifetime_terms = 40
    recent_terms = 24
    dormant_terms = 12  # of each kind
    period_terms = 12  # in each period
    pairs = 60  # of words that share posts
    window_terms = 30  # periods and pairs are counted for its best so many in each window

    # Recent labels
    recent_half_life = 400  # in the topic's own posts
    recent_posts = 1_200  # the most that one window adds
    recent_seconds = 90 * 86_400  # a post that is this much older than the newest ones does not count

    # Periods; where there are three values, they are for days, weeks and months
    least_period_samples = 6, 4, 1  # of a topic, within one window
    period_rows = 60_000, 120_000, 300_000  # beyond so many counts, the oldest periods are dropped
    open_period_rows = 40_000  # the latest counts are saved apart from the rest, until there are so many

    # The choice of terms
    parts = 4
    words_shown = 10
    recall_weight = 6.0  # beta squared in the F-measure: fitting the topic's posts matters most
    least_overlap = 0.8  # two terms are taken to share at least this much of what chance would give
    least_gain = 1.015  # the factor by which a further part must raise the F-measure
    least_support = 0.02  # the share of the topic's posts that a part must occur in
    least_lift = 6.0, 3.0  # how much commoner than overall a general and a specific term must be there,
    ample_precision = 0.3  # unless the topic has this share of all the term's posts
    phrase_share = 0.75  # a word gives way to a phrase that accounts for this much of its use
    personal_share = 0.9  # an author with this much of a topic may supply its terms
    least_samples = 12  # fewer sampled posts replace no label, and give a period none of its own

    # Chatter
    least_coverage = 0.38  # the share of a topic's posts that its label must fit,
    least_f1 = 0.31  # unless it is precise enough to reach this F1
    least_specific = 0.3  # the part of the fit that must come from specific terms
