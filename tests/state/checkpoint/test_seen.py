import numpy as np
import polars as pl

from mumd.model.hashing import keys_of
from mumd.state.checkpoint.seen import Seen
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import transaction
from tests.helpers import open_store


def keys(numbers):
    return keys_of(pl.Series([str(number) for number in numbers]))


def commit(store, seen, claimed):
    with transaction(store) as change:
        taken = seen.taken_by_others(change, claimed)
        seen.log(change, claimed[~taken])
    return taken


def test_posts_without_ids_are_never_repeats():
    assert Seen().claim(keys_of(pl.Series([None, "1", None, "1", ""]))).tolist() == [
        True,
        True,
        True,
        False,
        True,
    ]


def test_the_window_survives_a_restart_and_the_log_stays_bounded(place):
    with open_store(place) as store:
        prepare(store)
        seen = Seen(window=1000)
        for start in range(1, 10_000, 100):
            batch = keys(range(start, start + 100))
            assert seen.claim(batch).all()
            commit(store, seen, batch)
        restarted = Seen(window=1000)
        restarted.load(store)
        for mirror in (seen, restarted):
            assert not mirror.claim(keys(range(9001, 10_001))).any()
            assert mirror.claim(keys(range(1, 100))).all()
        assert store.one("LLEN", store.keys.seen) <= 12


def test_a_post_that_two_workers_claim_goes_to_the_first_to_commit(place):
    with open_store(place) as store:
        prepare(store)
        first, second = Seen(), Seen()
        theirs, ours, our_next = keys([1, 2, 3]), keys([3, 4]), keys([2, 5])
        assert np.concatenate([first.claim(theirs), second.claim(ours), second.claim(our_next)]).all()
        assert not commit(store, first, theirs).any()
        assert commit(store, second, ours).tolist() == [True, False]
        assert commit(store, second, our_next).tolist() == [True, False]
        assert not second.claim(keys([1])).any()
