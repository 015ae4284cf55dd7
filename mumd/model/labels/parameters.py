"""The constants of labelling."""


class LabelParameters:
    # Sampling. A topic's first posts are all counted; then the rate falls as it grows.
    full_posts = 128
    lowest_rate = 1 / 8
    window_posts = 4_096  # sampled posts that are counted together; a term must recur among them
    most_terms_per_post = 128

    # Memory, in terms for each topic.
    lifetime_terms = 40
    recent_terms = 24
    dormant_terms = 16
    period_terms = 12
    recent_half_life = 500  # the topic's own posts

    # Choice.
    parts = 4
    words_shown = 10
    recall_weight = 6.0  # beta squared in the F-measure: fitting the topic's posts matters most
    least_support = 0.03  # the share of the topic's posts that each part must occur in
    phrase_share = 0.65  # a phrase replaces a word if it accounts for this much of the word's use
    least_coverage = 0.25  # a topic is chatter if specific terms fit less of its posts than this
    least_samples = 12  # fewer sampled posts replace no label, and give a period none of its own

    # Periods, by level: day, week, month.
    least_period_samples = 4, 4, 1  # of a topic, within one window
    period_rows = 60_000, 120_000, 300_000  # beyond so many counts, the oldest periods are dropped
    open_period_rows = 20_000  # the latest counts are saved apart from the rest, until there are so many
