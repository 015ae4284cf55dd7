"""Turns messages in the wire format of Confluent's serializers into JSON."""

import io
import ssl
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import fastavro
import httpx
import msgspec

from mumd.consumers import avro
from mumd.consumers.errors import BadRecord
from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import REGISTRY_PASSWORD_VARIABLE, KafkaSettings

_PREFIX_BYTES = 5  # a zero, and the schema's id
_NOT_FOUND = (40401, 40402, 40403)  # the registry's own codes for a subject, a version and a schema
# The reasons for rejecting a message that may well be sound.
NO_REGISTRY, UNSUPPORTED_SCHEMA = "no_registry", "unsupported_schema"


class _SchemaReference(msgspec.Struct):
    subject: str
    version: int


class _RegisteredSchema(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_SchemaReference] = []


class SchemaRegistry:
    """A schema never changes under its id, so each is fetched once. JSON can be read with no registry."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._url, user = settings.schema_registry, settings.schema_registry_user
        self._schemas: dict[str, tuple[str, Any]] = {}
        self.unknown: set[str] = set()  # the caller empties it, since these may yet be registered
        try:
            tls = ssl.create_default_context(cafile=settings.schema_registry_ca) if self._url else True
        except ssl.SSLError as error:
            raise MumdError(f"--schema-registry-ca must be a PEM file: {error}.") from None
        login = (user, settings.registry_password()) if user else None
        self._client = httpx.Client(base_url=self._url, auth=login, verify=tls) if self._url else None

    def to_json(self, data: bytes, headers: Sequence[tuple[str, bytes | None]], header: str) -> bytes:
        """The schema is named by a prefix, or by its GUID in the given header. Anything else is unchanged."""
        if len(named := dict(headers).get(header) or b"") == 17:
            path = f"schemas/guids/{uuid.UUID(bytes=named[1:])}"
        elif data.startswith(b"\0\0") and len(data) > _PREFIX_BYTES and any(data[:_PREFIX_BYTES]):
            path, data = f"schemas/ids/{int.from_bytes(data[:_PREFIX_BYTES])}", data[_PREFIX_BYTES:]
        else:
            return data
        if not self._client:
            if data.startswith((b"{", b"[")):
                return data
            raise BadRecord(NO_REGISTRY, "is Avro or Protobuf; for Avro, give --schema-registry URL")
        kind, schema = self._schemas.get(path) or self._load(self._client, path)
        if kind == "JSON":
            return data
        if kind != "AVRO":
            raise BadRecord(UNSUPPORTED_SCHEMA, f"is {kind.title()}; mumd reads only JSON and Avro")
        with avro.raising(BadRecord("bad_avro", "does not match its Avro schema")):
            return avro.as_json(fastavro.schemaless_reader(io.BytesIO(data), schema))

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _load(self, client: httpx.Client, path: str) -> tuple[str, Any]:
        registered = self._get(client, path)
        with avro.raising(BadRecord(UNSUPPORTED_SCHEMA, f"needs {path}, which is not a valid Avro schema")):
            schema = self._parse(client, registered, {}) if registered.schema_type == "AVRO" else None
        self._schemas[path] = registered.schema_type, schema
        return self._schemas[path]

    def _parse(self, client: httpx.Client, registered: _RegisteredSchema, named: dict[str, Any]) -> Any:
        for reference in registered.references:
            path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
            self._parse(client, self._get(client, path), named)
        return fastavro.parse_schema(msgspec.json.decode(registered.schema), named)

    def _get(self, client: httpx.Client, path: str) -> _RegisteredSchema:
        unknown = BadRecord("unknown_schema", f"needs {path}, which the Schema Registry does not have")
        if path in self.unknown:
            raise unknown
        try:
            response = client.get(path)
        except httpx.HTTPError as error:
            raise Unavailable(f"The Schema Registry at {self._url} is unavailable: {error}.") from None
        answered = f"The Schema Registry at {self._url} answered HTTP {response.status_code}"
        if response.is_server_error or response.status_code in (408, 429):
            raise Unavailable(f"{answered}.")
        if response.status_code in (401, 403):
            raise MumdError(f"{answered}: check --schema-registry-user and {REGISTRY_PASSWORD_VARIABLE}.")
        try:
            body = msgspec.json.decode(response.content, type=dict[str, Any])
            if body.get("error_code") in _NOT_FOUND:
                self.unknown.add(path)
                raise unknown
            return msgspec.convert(body, _RegisteredSchema)
        except msgspec.DecodeError:
            raise MumdError(f"{answered} and no schema: check --schema-registry.") from None
