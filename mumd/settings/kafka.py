"""How to reach Kafka and a Schema Registry, and how to consume from them."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, StringConstraints, field_validator, model_validator

from mumd.errors import MumdError
from mumd.settings.base import Settings

# Not fields, because every field is a flag, and any user of a machine can read a command line.
PASSWORD_VARIABLE = "MUMD_KAFKA_PASSWORD"
REGISTRY_PASSWORD_VARIABLE = "MUMD_SCHEMA_REGISTRY_PASSWORD"

TopicName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_.-]{1,249}$")]
StartAt = Literal["oldest", "newest"] | datetime | None
_ADDRESS = re.compile(r"\s*([\w.-]+|\[[0-9A-Fa-f:.]+\])(:(?P<port>\d{1,5}))?\s*")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_private(url: str) -> bool:
    """Whether a secret sent there is safe on its way."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)


class BrokerSettings(Settings):
    kafka: str | None = Field(None, description="Kafka's brokers, as HOST:PORT[,HOST:PORT...].")
    topic: list[TopicName] = Field([], description="The Kafka topic. To read several, repeat the flag.")
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = Field(
        None,
        description="PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. Signing in, or a certificate, implies TLS.",
    )
    kafka_ca: FilePath | None = Field(None, description="PEM certificates to trust instead of the system's.")
    kafka_cert: FilePath | None = Field(None, description="A PEM client certificate.")
    kafka_key: FilePath | None = Field(None, description="The client certificate's PEM key, if kept apart.")
    kafka_user: str | None = Field(None, description="The SASL user name, or the OAuth client id.")
    kafka_password_file: FilePath | None = Field(
        None, description=f"A file with the password, client secret or token. Or set {PASSWORD_VARIABLE}."
    )
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = Field(
        "PLAIN",
        description="The SASL mechanism: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM.",
    )
    kafka_token_url: str | None = Field(
        None, description="The OAuth token endpoint. Without one, OAUTHBEARER's token is the password."
    )
    kafka_scope: str | None = Field(None, description="The OAuth scope to ask for.")
    kafka_extension: list[Annotated[str, StringConstraints(pattern=r"^[A-Za-z]+=[!-~]+$")]] = Field(
        [], description="An OAUTHBEARER extension, as logicalCluster=lkc-123. Repeatable."
    )
    kafka_compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] | None = Field(
        None,
        description="Write with none, gzip, snappy, lz4 or zstd. By default lz4, or none on Event Hubs.",
    )

    @field_validator("kafka")
    @classmethod
    def _lists_addresses(cls, brokers: str | None) -> str | None:
        for address in brokers.split(",") if brokers is not None else ():
            match = _ADDRESS.fullmatch(address)
            if not match or not 0 < int(match["port"] or 1) < 2**16:
                raise ValueError("it must be HOST:PORT, or several with commas between them")
        return brokers

    @field_validator("kafka_token_url")
    @classmethod
    def _keeps_the_secret_private(cls, url: str | None) -> str | None:
        if url is not None and (not is_private(url) or urlsplit(url).username is not None):
            raise ValueError("it must start with https://, and hold no user or password")
        return url

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if self.protocol.startswith("SASL") != self._signs_in:
            raise ValueError("the SASL protocols go together with --kafka-user, OAUTHBEARER or AWS_MSK_IAM")
        if (self.kafka_ca or self.kafka_cert) and not self.protocol.endswith("SSL"):
            raise ValueError(f"{self.protocol} would leave the Kafka certificates unused")
        if self.kafka_key and not self.kafka_cert:
            raise ValueError("--kafka-key needs --kafka-cert")
        if self.kafka_mechanism == "AWS_MSK_IAM" and self.protocol != "SASL_SSL":
            raise ValueError("AWS_MSK_IAM needs SASL_SSL")
        if (self.kafka_token_url or self.kafka_extension) and self.kafka_mechanism != "OAUTHBEARER":
            raise ValueError("--kafka-token-url and --kafka-extension need --kafka-mechanism OAUTHBEARER")
        if self.kafka_mechanism == "OAUTHBEARER" and bool(self.kafka_token_url) != bool(self.kafka_user):
            raise ValueError("--kafka-token-url goes together with the client id, as --kafka-user")
        return self

    @property
    def _signs_in(self) -> bool:
        return bool(self.kafka_user) or self.kafka_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def protocol(self) -> str:
        implied = "SASL_SSL" if self._signs_in else "SSL" if self.kafka_ca or self.kafka_cert else None
        return self.kafka_protocol or implied or "PLAINTEXT"

    @property
    def compression(self) -> str | None:
        """Event Hubs takes no lz4, and gzip only in its higher tiers."""
        name = self.kafka_compression or ("none" if ".servicebus." in (self.kafka or "").lower() else "lz4")
        return None if name == "none" else name

    def password(self) -> str:
        return _secret(self.kafka_password_file, "--kafka-password-file", PASSWORD_VARIABLE)

    def require_topic(self) -> None:
        """Both are optional as settings, since a collector may write to a file instead."""
        if not self.kafka or not self.topic:
            raise MumdError("Name the brokers and the topic: --kafka HOST:PORT --topic NAME.")


class KafkaSettings(BrokerSettings, Settings):
    kafka_group: str | None = Field(None, description="The consumer group. By default, the namespace.")
    kafka_session_timeout: float = Field(
        10, ge=1, le=60, description="Seconds of silence after which a worker's partitions go to the others."
    )
    start_at: StartAt = Field(
        None, description="Where to begin a stream that is new to the state: oldest, newest or a time (UTC)."
    )
    output_topic: TopicName | None = Field(None, description="Write each counted post's topics here.")
    dead_letter_topic: TopicName | None = Field(None, description="Also copy unreadable messages here.")
    accept_gap: bool = Field(
        False, description="Record as lost the messages that Kafka no longer holds at the start, and read on."
    )
    skip_unreadable: bool = Field(
        False, description="Pass over unreadable messages even where nothing else can be read."
    )
    schema_registry: str | None = Field(None, description="The Schema Registry's URL, for Avro messages.")
    schema_registry_user: str | None = Field(None, description="The registry's user name or API key.")
    schema_registry_password_file: FilePath | None = Field(
        None, description=f"A file with the registry's password. Or set {REGISTRY_PASSWORD_VARIABLE}."
    )
    schema_registry_ca: FilePath | None = Field(
        None, description="PEM certificates to trust for the registry."
    )

    @field_validator("start_at", mode="before")
    @classmethod
    def _is_an_end_or_a_time(cls, value: object) -> object:
        if value in (None, "oldest", "newest"):
            return value
        try:
            time = datetime.fromisoformat(str(value))
        except ValueError:
            raise ValueError("write oldest, newest, 2024-01-31 or 2024-01-31T18:00:00-05:00") from None
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
        if time > datetime.now(UTC):
            raise ValueError("it is in the future; a time without a zone is read as UTC")
        return time

    @field_validator("schema_registry")
    @classmethod
    def _is_a_bare_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if "@" in url:
                raise ValueError(f"give the login as --schema-registry-user and {REGISTRY_PASSWORD_VARIABLE}")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("it must be a URL that starts with https:// or http://")
        return url

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.dead_letter_topic in self.topic:
            raise ValueError("the dead-letter topic cannot be one that is read")
        if self.output_topic and self.output_topic in (*self.topic, self.dead_letter_topic):
            raise ValueError("the output topic cannot be one that is read, or the dead-letter topic")
        if self.output_topic and not self.kafka:
            raise ValueError("--output-topic needs the brokers, as --kafka HOST:PORT")
        if self.schema_registry_user and not is_private(self.schema_registry or ""):
            raise ValueError("--schema-registry-user needs a --schema-registry that starts with https://")
        return self

    def registry_password(self) -> str:
        file = self.schema_registry_password_file
        return _secret(file, "--schema-registry-password-file", REGISTRY_PASSWORD_VARIABLE)


def _secret(file: Path | None, flag: str, variable: str) -> str:
    """Read anew at each call, so that a secret can be rotated in its file."""
    if file:
        return file.read_text(encoding="utf-8-sig", errors="replace").partition("\n")[0]
    if secret := os.environ.get(variable):
        return secret
    raise MumdError(f"Signing in needs a password or a token: set {variable} or {flag}.")
