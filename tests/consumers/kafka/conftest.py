import pytest

from mumd.consumers.kafka.source import KafkaSource
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings
from tests.consumers.kafka.broker import Broker, missing_tool
from tests.consumers.kafka.follower import Follower
from tests.helpers import restore

RUNNING = pytest.StashKey[Broker]()


@pytest.fixture(scope="session")
def broker(pytestconfig, tmp_path_factory):
    """Stashed, because a test elsewhere that imports this fixture would otherwise start another."""
    if tool := missing_tool():
        pytest.skip(f"Kafka's tests need {tool}, which is not installed.")
    if RUNNING not in pytestconfig.stash:
        pytestconfig.stash[RUNNING] = Broker(tmp_path_factory.mktemp("kafka")).__enter__()
        pytestconfig.add_cleanup(pytestconfig.stash[RUNNING].kill)
    return pytestconfig.stash[RUNNING]


@pytest.fixture
def topic(broker):
    return broker.create_topic()


@pytest.fixture
def follow(broker):
    """Makes followers that share one store, as workers share one Redis."""
    followers, stored = [], {}

    def make(*topics, batch_size=1000, inputs=None, **settings):
        kafka = KafkaSettings(**{"kafka": broker.address, "topic": topics, **settings})
        source = KafkaSource(kafka, inputs or InputSettings(), batch_size, namespace=topics[0])
        followers.append(Follower(source, stored))
        return followers[-1]

    yield make
    for follower in followers:
        follower.close()


@pytest.fixture
def warm_state(own_redis, model_snapshot):
    """The settings that reach an empty state with a model."""
    restore(place := {"redis": own_redis()}, model_snapshot)
    return place
