"""Saves a study's model as a snapshot that the daemon starts from."""

from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from mumd.model.labels.labeller import Labeller
from mumd.model.text.lexicon import Lexicon
from mumd.model.topics.life_cycle import LifeCycleParameters
from mumd.model.topics.topic_model import TopicModel
from mumd.model.trends.tracker import Tracker
from mumd.settings.model import ModelSettings
from mumd.state.redis.keys import FORMAT
from mumd.state.snapshots.archive import Manifest, write_archive
from mumd.state.snapshots.model_snapshots import model_members
from mumd.studies.mum.topics import FittedTopics
from mumd.studies.tweets import Tweets


def for_daemon(tweets: Tweets, model: FittedTopics, preset: str | None, seed: int) -> TopicModel:
    """The same topics, named and ready to learn on, as after a warm-up on the fitted tweets."""
    posts = tweets.posts[model.rows]
    # The daemon must have room for every one of them.
    limit = len(model.mixture) if len(model.mixture) > LifeCycleParameters.most_topics else None
    settings = ModelSettings.model_validate({"preset": preset, "seed": seed, "topics": limit})
    topics = TopicModel.warm_up(posts, tweets.lexicon, settings, model.embedding.source, model.mixture)
    labeller = Labeller(tweets.lexicon)
    labeller.learn(posts, topics.score(posts).topics[:, 0])
    topics.registry.update(labeller.describe(topics.register()))
    return topics


def save_snapshot(path: Path, topics: TopicModel, lexicon: Lexicon) -> None:
    """It has the topics under the study's ids, and as yet no stories and no profiles."""
    manifest = Manifest(
        format=FORMAT,
        kind="model",
        created=datetime.now(UTC),
        namespace="study",
        uuid=uuid4().hex,
        epoch=1,
        posts=0,
        users=0,
        next_story=0,
    )
    parts = topics.save_all() | Tracker(lexicon).save()
    write_archive(path, manifest, model_members(parts, topics.register(), {}))
