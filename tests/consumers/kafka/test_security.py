import socket
import threading

import pytest

from mumd.consumers.kafka.publisher import Publisher
from mumd.errors import MumdError
from mumd.settings.kafka import PASSWORD_VARIABLE, KafkaSettings
from tests.consumers.kafka.broker import PASSWORD, USER
from tests.consumers.kafka.follower import posts


@pytest.fixture(scope="module")
def topic(broker):
    name = broker.create_topic()
    broker.send(name, posts([7]))
    return name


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


def test_a_wrong_password_is_named_but_never_shown(topic, follow, sasl, monkeypatch, capfd):
    monkeypatch.setenv(PASSWORD_VARIABLE, "not-the-password")
    with pytest.raises(MumdError, match="password") as refusal:
        follow(topic, **sasl).read(1)
    assert "not-the-password" not in str(refusal.value) + "".join(capfd.readouterr())


def test_a_last_attempt_that_runs_out_of_time_does_not_hide_the_cause():
    def hang_up_once():
        connection, _ = listener.accept()
        with connection:
            connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up_once, daemon=True).start()
        settings = KafkaSettings(kafka=f"127.0.0.1:{listener.getsockname()[1]}", topic=["posts"])
        with pytest.raises(MumdError, match="it hung up"), Publisher(settings) as publisher:
            publisher.send([])


def test_a_broker_that_no_trusted_authority_signed_is_refused(broker, topic, follow):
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
    ],
)
def test_bad_settings_are_named(flags, cause):
    with pytest.raises(MumdError, match=cause):
        KafkaSettings.load(flags)
