import numpy as np

from mumd.model.sampling.author_cap import author_cap, fair_rows
from mumd.model.sampling.rate_limit import RateLimit
from tests.model.stories.stream import Tracking, chatter


def flooded():
    stream = chatter(12_000, authors=300)
    stream.users[::3] = -1
    stream.texts[1::30] = "the same text again"
    return stream, Tracking().read(stream)[0]


def test_the_cap_spares_equal_authors_and_a_lone_one():
    assert author_cap(np.full(100, 50), 3) >= 50
    assert author_cap(np.array([5000]), 3) == 5000
    assert author_cap(np.append(np.full(100, 50), 5000), 3) < 160


def test_a_set_and_a_stream_both_keep_each_text_once_and_cap_a_flood():
    stream, posts = flooded()
    for rows in (fair_rows(posts), np.flatnonzero(RateLimit().sample(posts))):
        assert np.sum(stream.texts[rows] == "the same text again") == 1
        assert np.mean(stream.users[rows] == -1) < 0.05
        assert len(rows) > 7000


def test_the_size_of_a_batch_does_not_change_the_sample():
    _, posts = flooded()
    limit = RateLimit()
    in_batches = np.concatenate([limit.sample(posts[at : at + 70]) for at in range(0, len(posts), 70)])
    assert np.array_equal(in_batches, RateLimit().sample(posts))
