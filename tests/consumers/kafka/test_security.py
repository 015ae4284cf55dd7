import os
import socket
import threading
import time
from datetime import datetime

import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from mumd.consumers.kafka import connection
from mumd.consumers.kafka.connection import client_options
from mumd.consumers.kafka.publisher import Message, Publisher
from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import PASSWORD_VARIABLE, KafkaSettings
from tests.consumers.kafka.broker import PASSWORD, SCOPE, USER
from tests.consumers.kafka.follower import posts
from tests.consumers.kafka.services import IamGateway, TokenEndpoint, token


@pytest.fixture(scope="module")
def topic(broker):
    name = broker.create_topic()
    broker.send(name, posts([7]))
    return name


@pytest.fixture
def quick(monkeypatch):
    """For a sign-in that is meant to fail, which kafka-python tries again until its time is up."""
    monkeypatch.setattr(connection, "ANSWER_MS", 2000)


@pytest.fixture
def sasl(broker):
    return {"kafka": broker.sasl, "kafka_ca": broker.certificate, "kafka_user": USER}


def test_a_client_certificate_is_presented(broker, topic, follow):
    files = {"kafka_ca": broker.certificate, "kafka_cert": broker.certificate, "kafka_key": broker.key}
    assert follow(topic, kafka=broker.tls, **files).read(1) == [7]


def test_plain_takes_its_password_from_the_environment(topic, follow, sasl, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    assert follow(topic, **sasl).read(1) == [7]


def test_scram_takes_its_password_from_a_file_as_notepad_saves_it(topic, follow, sasl, tmp_path):
    file = tmp_path / "password"
    file.write_bytes(f"{PASSWORD}\r\n".encode("utf-8-sig"))
    assert follow(topic, **sasl, kafka_mechanism="SCRAM-SHA-512", kafka_password_file=file).read(1) == [7]


def test_a_wrong_password_is_named_but_never_shown(topic, follow, sasl, monkeypatch, capfd, quick):
    monkeypatch.setenv(PASSWORD_VARIABLE, "not-the-password")
    with pytest.raises(MumdError, match="password") as refusal:
        follow(topic, **sasl).read(1)
    assert "not-the-password" not in str(refusal.value) + "".join(capfd.readouterr())


@pytest.mark.parametrize(("listening", "cause"), [(True, "it hung up"), (False, "Connection refused")])
def test_a_failed_connection_is_explained_and_leaves_no_thread(listening, cause, quick):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        settings = KafkaSettings(kafka=f"127.0.0.1:{server.getsockname()[1]}", topic=["posts"])
        before = set(threading.enumerate())
        with pytest.raises(Unavailable, match=cause), Publisher(settings) as publisher:
            publisher.send([])
    assert set(threading.enumerate()) <= before


@pytest.fixture
def oauth(broker):
    return {"kafka": broker.sasl, "kafka_ca": broker.certificate, "kafka_mechanism": "OAUTHBEARER"}


def test_oauthbearer_takes_a_token_from_a_file_and_the_broker_checks_it(
    topic, follow, oauth, tmp_path, quick
):
    file = tmp_path / "token"
    file.write_text(token("another-scope"))
    follower = follow(topic, **oauth, kafka_password_file=file, kafka_extension=["logicalCluster=lkc-1"])
    with pytest.raises(MumdError, match="token"):
        follower.read(1)
    file.write_text(token(SCOPE) + "\n")
    follower.restart()
    assert follower.read(1) == [7]


def test_oauthbearer_asks_the_endpoint_and_renews_its_token_while_reading(broker, follow, oauth, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    topic = broker.create_topic()
    with TokenEndpoint() as endpoint:
        endpoint.seconds, expired = 4, time.monotonic() + 5
        follower = follow(
            topic, **oauth, kafka_user=USER, kafka_token_url=endpoint.address, kafka_scope=SCOPE
        )
        follower.until(lambda: time.monotonic() > expired)
        broker.send(topic, posts([8]))
        assert follower.read(1) == [8]
        assert len(endpoint.requests) >= 2


def test_the_token_endpoints_refusal_is_fatal_and_its_outage_is_not(topic, follow, oauth, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "not-the-secret")
    with TokenEndpoint() as endpoint:
        for endpoint.down, kind in [(False, MumdError), (True, Unavailable)]:
            with pytest.raises(MumdError, match="token endpoint") as refusal:
                follow(topic, **oauth, kafka_user=USER, kafka_token_url=endpoint.address).read(1)
            assert type(refusal.value) is kind and "not-the-secret" not in str(refusal.value)


@pytest.fixture
def aws(broker, monkeypatch, tmp_path):
    """Made-up keys, and no way for botocore to look for others."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    files = dict.fromkeys(
        ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"], str(tmp_path / "none")
    )
    keys = {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "made-up"}
    for name, value in (files | keys | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    return {"kafka_ca": broker.certificate, "kafka_mechanism": "AWS_MSK_IAM"}


def test_msk_iam_names_a_missing_region(broker, topic, follow, aws):
    with pytest.raises(MumdError, match="set AWS_DEFAULT_REGION"):
        follow(topic, kafka=broker.sasl, **aws).read(1)


def test_msk_iam_signs_in_with_the_signature_that_botocore_makes(broker, aws, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with IamGateway(broker) as gateway:
        client_options(KafkaSettings(kafka=gateway.address, **aws))
    sent = gateway.sign_ins[0]
    request = AWSRequest("GET", f"https://{sent['host']}/", params={"Action": "kafka-cluster:Connect"})
    signer = SigV4QueryAuth(Credentials("AKIDEXAMPLE", "made-up"), "kafka-cluster", "eu-west-1", expires=900)
    signed_at = datetime.strptime(sent["x-amz-date"], "%Y%m%dT%H%M%SZ")
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: signed_at)
    signer.add_auth(request)
    assert request.url.endswith(f"X-Amz-Signature={sent['x-amz-signature']}")


def test_what_is_written_suits_event_hubs(broker):
    assert KafkaSettings(kafka="mine.servicebus.windows.net:9093").compression is None
    topic = broker.create_topic()
    with Publisher(KafkaSettings(kafka=broker.address, topic=[topic], kafka_compression="none")) as publisher:
        assert publisher.send([Message(b"x" * 1_040_000, b"over"), Message(b"x" * 900_000, b"under")]) == 1
    (segment,) = (broker.folder / "log" / f"{topic}-0").glob("*.log")
    assert 900_000 < segment.stat().st_size < 1_000_000


def test_a_broker_that_no_trusted_authority_signed_is_refused(broker, topic, follow, quick):
    with pytest.raises(MumdError, match="not trusted"):
        follow(topic, kafka=broker.tls, kafka_protocol="SSL").read(1)


def test_a_password_travels_in_tls_unless_told_otherwise():
    assert KafkaSettings(kafka_user="mumd").protocol == "SASL_SSL"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"kafka": "host:99999"}, "HOST:PORT"),
        ({"kafka": "user:secret@host:9092"}, "HOST:PORT"),
        ({"topic": ["two words"]}, "--topic"),
        ({"kafka_protocol": "SASL_SSL"}, "--kafka-user"),
        ({"kafka_ca": "/no/such/file"}, "--kafka-ca"),
        ({"topic": ["posts"], "dead_letter_topic": "posts"}, "dead-letter topic"),
        ({"kafka": "host", "topic": ["posts"], "output_topic": "posts"}, "output topic"),
        ({"start_at": "yesterday"}, "--start-at.*oldest, newest"),
        ({"start_at": "2999-01-01"}, "in the future"),
        ({"schema_registry": "https://key:secret@registry"}, "--schema-registry-user"),
        ({"schema_registry": "http://registry", "schema_registry_user": "key"}, "https://"),
        ({"kafka_mechanism": "OAUTHBEARER", "kafka_token_url": "http://login/token"}, "https://"),
        ({"kafka_mechanism": "OAUTHBEARER", "kafka_token_url": "https://login/token"}, "client id"),
    ],
)
def test_bad_settings_are_named(flags, cause):
    with pytest.raises(MumdError, match=cause) as refusal:
        KafkaSettings.load(flags)
    assert "secret" not in str(refusal.value)
