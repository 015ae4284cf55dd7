import os
import signal
import threading
import time
from pathlib import Path

import polars as pl

import mumd
from mumd import synthetic
from mumd.daemon import follower as following
from mumd.daemon.learner.trainer import Trainer
from mumd.model import model as whole_model
from mumd.model.model import Model
from mumd.model.topics.schedule import Schedule
from mumd.state.redis.namespace import server_info
from tests.daemon.live import worker
from tests.helpers import counts_in, post_counts, restore, status_of, wait_until

PLACE = {"state": "state"}


def test_scoring_goes_on_while_the_embedding_is_retrained(posts, monkeypatch):
    train, began, may_finish = Trainer.train, threading.Event(), threading.Event()

    def held_back(trainer, job):
        began.set()
        may_finish.wait(60)
        return train(trainer, job)

    monkeypatch.setattr(Trainer, "train", held_back)
    with worker(PLACE, warm_up=1500, retrain_every=1000) as job:
        job.source.send(posts[:3000])
        wait_until(began.is_set)
        job.source.send(posts[3000:])
        wait_until(lambda: job.metrics.read == len(posts))
        status = status_of(PLACE)  # only posts of unknown words wait for the retraining
        assert status.epoch == 1 and len(posts) - status.posts.scored == status.posts.waiting < 600
        may_finish.set()
        wait_until(lambda: status_of(PLACE).epoch >= 2 and job.metrics.scored == len(posts))
    assert post_counts(PLACE) == counts_in(posts)


def test_a_swap_is_delayed_only_on_a_long_and_dense_stream():
    def delay(posts, days):
        return Schedule(0, 0, 0, 0, 0.0, posts, trained_time=0.0).swap_delay(days * 86_400)

    assert (delay(10**6, 1), delay(10**6, 60), delay(50_000, 1)) == (50_000, 0, 0)


def test_a_replay_that_ends_before_its_swap_still_gets_the_new_embedding(posts, monkeypatch):
    monkeypatch.setattr(Schedule, "swap_delay", lambda *_: 50_000)
    # Later posts have unknown words, which would bring on a retraining of their own.
    assert mumd.replay(posts[:2500], warm_up=1000, batch_size=500, retrain_every=1000, **PLACE).epoch == 2


def test_a_trainer_that_dies_leaves_the_old_model_in_place(posts, monkeypatch):
    start = Trainer.start

    def start_and_kill(trainer):
        connection = start(trainer)
        trainer._running[0].kill()
        return connection

    monkeypatch.setattr(Trainer, "start", start_and_kill)
    assert mumd.replay(posts[:3000], warm_up=1500, batch_size=500, retrain_every=1000, **PLACE).epoch == 1
    with mumd.Profiles(**PLACE) as profiles:
        assert "retraining_failed" in [event.kind for event in profiles.events()]
    assert post_counts(PLACE) == counts_in(posts[:3000])


def test_a_slow_stream_gets_its_model_when_time_is_up(posts):
    with worker(PLACE, loop={"warm_up_minutes": 0.005}) as job:
        job.source.send(posts[:1200])
        wait_until(lambda: job.metrics.scored == 1200)


def test_the_learner_learns_from_a_followers_posts_and_the_follower_takes_over(model_snapshot, monkeypatch):
    monkeypatch.setattr(following, "_REFRESH_SECONDS", 0.1)
    restore(PLACE, model_snapshot)
    posts = synthetic.stream(4000, seed=5)
    news = posts[:2000].with_columns(text=pl.format("volcano lava eruption ash cameo {}", "id"))

    def story_words():
        with mumd.Profiles(**PLACE) as profiles:
            return {word for story in profiles.stories() for word in story.words}

    first = worker(PLACE, "first", frozen=True)
    learner = first.__enter__()
    with worker(PLACE, "second", frozen=True) as follower:
        assert (learner.metrics.learner, follower.metrics.learner) == (True, False)
        # A follower assigns posts to a story only once the learner has published it.
        parts = list(news.iter_slices(50))
        while parts and "volcano" not in story_words():
            follower.source.send(parts.pop(0))
            time.sleep(0.3)
        assert "volcano" in story_words()
        follower.source.send(news[len(news) - 50 * len(parts) :])
        first.__exit__(None, None, None)
        wait_until(lambda: follower.metrics.learner)
        follower.source.send(posts[2000:])
        wait_until(lambda: follower.metrics.scored == len(posts))
    assert post_counts(PLACE) == counts_in(posts)


def test_a_follower_leaves_its_backlog_unread_while_the_first_model_is_trained(posts, monkeypatch):
    warm_up, began, may_finish = Model.warm_up, threading.Event(), threading.Event()

    def held_back(*arguments):
        began.set()
        may_finish.wait(60)
        return warm_up(*arguments)

    monkeypatch.setattr(Model, "warm_up", held_back)
    monkeypatch.setattr(following, "_PATIENCE_SECONDS", 60)
    settings = {"warm_up": 1500, "frozen": True}
    with worker(PLACE, "first", **settings), worker(PLACE, "second", **settings) as follower:
        follower.source.send(posts)
        wait_until(began.is_set)
        time.sleep(0.5)  # long enough to read it all
        waiting = status_of(PLACE).posts.waiting
        may_finish.set()
        wait_until(lambda: status_of(PLACE).posts.scored == len(posts))
    assert waiting == 1500
    assert post_counts(PLACE) == counts_in(posts)


def test_a_worker_restarts_its_embedded_server_and_carries_on(model_snapshot, posts):
    restore(PLACE, model_snapshot)
    with worker(PLACE, frozen=True) as job:
        job.source.send(posts[:3000], size=50)
        wait_until(lambda: job.metrics.scored > 500)
        os.kill(killed := int(server_info(job.store)["process_id"]), signal.SIGKILL)
        job.source.send(posts[3000:])
        wait_until(lambda: job.metrics.scored > 3000)  # by itself: no other command has opened the state
        wait_until(lambda: status_of(PLACE).posts.read == len(posts))
        assert int(server_info(job.store)["process_id"]) != killed
    assert post_counts(PLACE) == counts_in(posts)


def test_words_that_come_and_go_do_not_pile_up(model_snapshot, posts, monkeypatch):
    restore(PLACE, model_snapshot)
    prune, sizes = Model.prune, []
    monkeypatch.setattr(whole_model, "NEW_WORDS_BEFORE_PRUNING", 500)
    monkeypatch.setattr(Model, "prune", lambda model: (prune(model), sizes.append(len(model.lexicon))))
    mumd.replay(
        posts.with_columns(text=pl.format("{} w{}", "text", "id")), batch_size=200, frozen=True, **PLACE
    )
    assert max(sizes) < len(posts) / 2
    assert post_counts(PLACE) == counts_in(posts)


def test_speed_replays_by_the_posts_own_clock(model_snapshot, posts):
    restore(PLACE, model_snapshot)
    days = synthetic.DAYS * 180 / len(posts)  # between the middles of the first and the last batch
    started = time.monotonic()
    mumd.replay(posts[:200], speed=days * 86_400 / 1.5, frozen=True, **PLACE)
    assert time.monotonic() - started > 1.4


def test_a_users_own_vectors_take_the_place_of_training(posts):
    words = ["rocket", "orbit", "goal", "penalty"]
    Path("own.txt").write_text("4 2\nrocket 1 0.1\norbit 1 0\ngoal 0 1\npenalty 0.1 1\n")
    outcome = mumd.replay(posts, vectors="own.txt", topics=2, **PLACE)
    with_a_word = posts.filter(pl.col("text").str.contains(rf"(?i)\b({'|'.join(words)})\b"))
    assert (outcome.topics, post_counts(PLACE)) == (2, counts_in(with_a_word))
