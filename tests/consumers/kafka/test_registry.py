"""The messages are written by Confluent's own serializers."""

import json
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from mumd.errors import MumdError, Unavailable
from mumd.records import Deletion
from mumd.settings.kafka import REGISTRY_PASSWORD_VARIABLE
from tests.consumers.kafka.broker import PASSWORD, USER
from tests.consumers.kafka.follower import posts
from tests.consumers.kafka.services import Registry

TIME = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)
ID = 1050118621198921729  # a float would round it
FIELDS = {"id": "long", "user": "string", "text": ["null", "string"]}


def record(name, fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": kind} for n, kind in fields.items()],
    }


def post(number):
    return {"id": number, "user": "ann", "text": f"post é\n{number}"}


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv(REGISTRY_PASSWORD_VARIABLE, PASSWORD)
    with Registry() as service:
        service.client = SchemaRegistryClient(
            {"url": service.address, "basic.auth.user.info": f"{USER}:{PASSWORD}"}
        )
        service.flags = {"schema_registry": service.address, "schema_registry_user": USER}
        yield service


def avro(registry, schema, values):
    serializer = AvroSerializer(registry.client, schema if isinstance(schema, Schema) else json.dumps(schema))
    return [serializer(value, SerializationContext("posts", MessageField.VALUE)) for value in values]


def test_avro_is_read_as_its_schema_evolves_and_each_schema_is_fetched_once(broker, topic, follow, registry):
    dated = FIELDS | {"time": {"type": "long", "logicalType": "timestamp-millis"}}
    old = avro(registry, record("Post", FIELDS), map(post, range(20)))
    new = avro(registry, record("Post", dated), [post(ID) | {"time": TIME}])
    broker.send(topic, [*old[:10], *new, *old[10:], *posts([20])])
    registry.requests.clear()
    follower = follow(topic, batch_size=4, **registry.flags)
    assert follower.read(22) == [*range(10), ID, *range(10, 21)]
    assert follower.posts.select("time", "text").row(10) == (TIME, f"post é\n{ID}")
    assert registry.requests == ["/schemas/ids/1", "/schemas/ids/2"]


def test_a_schema_may_refer_to_another_and_hold_a_known_format(broker, topic, follow, registry):
    user = record("User", {"Id": "long", "ScreenName": "string"})
    registry.register("people/user", {"schema": json.dumps(user)})
    status = record("Status", {"Id": "long", "Text": "string", "User": "User"})
    schema = Schema(json.dumps(status), "AVRO", [SchemaReference("User", "people/user", 1)])
    broker.send(
        topic, avro(registry, schema, [{"Id": 5, "Text": "Hi", "User": {"Id": 7, "ScreenName": "Ann"}}])
    )
    follower = follow(topic, **registry.flags)
    follower.read(1)
    assert follower.posts.select("id", "user", "handle", "text").rows() == [("5", "7", "Ann", "Hi")]


def test_a_schema_may_be_named_in_a_header_and_a_tombstones_key_may_be_avro(broker, topic, follow, registry):
    in_header = {"schema.id.serializer": header_schema_id_serializer}
    context = SerializationContext(topic, MessageField.VALUE, [])
    value = AvroSerializer(registry.client, json.dumps(record("Post", FIELDS)), conf=in_header)(
        post(0), context
    )
    with broker.producer() as producer:
        producer.send(topic, None, *avro(registry, record("Key", {"Id": "long"}), [{"Id": ID}]))
        producer.send(topic, value, headers=context.headers)
    follower = follow(topic, **registry.flags)
    assert follower.read(1) == [0]
    assert follower.changes == [Deletion(str(ID))]


@pytest.mark.parametrize("with_registry", [True, False])
def test_json_schema_is_read_with_or_without_the_registry(broker, topic, follow, registry, with_registry):
    serializer = JSONSerializer(json.dumps({"title": "Post", "type": "object"}), registry.client)
    broker.send(
        topic, [serializer(post(n), SerializationContext(topic, MessageField.VALUE)) for n in range(3)]
    )
    assert follow(topic, **registry.flags if with_registry else {}).read(3) == [0, 1, 2]


def test_a_registry_that_is_down_is_waited_for(broker, topic, follow, registry):
    broker.send(topic, avro(registry, record("Post", FIELDS), [post(1)]))
    registry.down, follower = True, follow(topic, **registry.flags)
    with pytest.raises(Unavailable, match=r"Schema Registry.*HTTP 503"):
        follower.read(1)
    registry.down = False
    follower.restart()
    assert (follower.read(1), follower.rejects) == ([1], [])


def test_a_damaged_message_and_an_unknown_schema_are_bad_records(broker, topic, follow, registry):
    (good,) = avro(registry, record("Post", FIELDS), [post(1)])
    broker.send(topic, [good[:-4], b"\0\0\0\0\x09" + good[5:], good])
    follower = follow(topic, **registry.flags)
    assert follower.read(1) == [1]
    assert [(reject.reason, reject.line) for reject in follower.rejects] == [
        ("bad_avro", 0),
        ("unknown_schema", 1),
    ]


def test_a_type_that_two_references_share_is_parsed_once(broker, topic, follow, registry):
    def reference(name):
        return {"name": name, "subject": name, "version": 1}

    registry.register("Name", {"schema": json.dumps({"type": "fixed", "name": "Name", "size": 3})})
    for name in ("A", "B"):
        registry.register(
            name, {"schema": json.dumps(record(name, {"n": "Name"})), "references": [reference("Name")]}
        )
    schema = record("Post", FIELDS | {"a": ["null", "A"], "b": ["null", "B"]})
    registry.register("posts", {"schema": json.dumps(schema), "references": [reference("A"), reference("B")]})
    broker.send(topic, [b"\0\0\0\0\4" + b"\2" + b"\6ann" + b"\2\4hi" + b"\2abc" + b"\2def"])
    assert follow(topic, **registry.flags).read(1) == [1]


def test_protobuf_is_refused_by_name_even_among_readable_messages(broker, topic, follow, registry):
    registry.register("posts-value", {"schema": 'syntax = "proto3"; message P {}', "schemaType": "PROTOBUF"})
    broker.send(topic, [*posts([1]), *[b"\0\0\0\0\1\0\x08\x01"] * 20])
    follower = follow(topic, **registry.flags)
    with pytest.raises(MumdError, match="offset 1 of partition 0 is Protobuf"):
        follower.read(1)
    assert follower.offset(topic) == 0


def test_avro_without_a_registry_stops_the_worker_and_names_the_flag(broker, topic, follow, registry):
    broker.send(topic, avro(registry, record("Post", FIELDS), map(post, range(20))))
    with pytest.raises(MumdError, match="--schema-registry URL"):
        follow(topic).read(1)


@pytest.mark.parametrize(
    ("path", "password", "cause"), [("", "hunter2", "HTTP 401"), ("/x", PASSWORD, "no schema")]
)
def test_a_wrong_login_or_address_is_named(
    broker, topic, follow, registry, monkeypatch, path, password, cause
):
    broker.send(topic, avro(registry, record("Post", FIELDS), [post(1)]))
    monkeypatch.setenv(REGISTRY_PASSWORD_VARIABLE, password)
    with pytest.raises(MumdError, match=cause) as refusal:
        follow(topic, **registry.flags | {"schema_registry": registry.address + path}).read(1)
    assert not isinstance(refusal.value, Unavailable) and password not in str(refusal.value)
