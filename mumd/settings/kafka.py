"""How to reach Kafka, and how to consume from it."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, StringConstraints, field_validator, model_validator

from mumd.errors import MumdError
from mumd.settings.base import Settings

# Not a field, because every field is a flag, and any user of a machine can read a command line.
PASSWORD_VARIABLE = "MUMD_KAFKA_PASSWORD"

TopicName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_.-]{1,249}$")]
_ADDRESS = re.compile(r"\s*([\w.-]+|\[[0-9A-Fa-f:.]+\])(:(?P<port>\d{1,5}))?\s*")


class BrokerSettings(Settings):
    kafka: str | None = Field(None, description="Kafka's brokers, as HOST:PORT[,HOST:PORT...].")
    topic: list[TopicName] = Field([], description="The Kafka topic. To read several, repeat the flag.")
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = Field(
        None,
        description="PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. A user or a certificate implies TLS.",
    )
    kafka_ca: FilePath | None = Field(None, description="PEM certificates to trust instead of the system's.")
    kafka_cert: FilePath | None = Field(None, description="A PEM client certificate.")
    kafka_key: FilePath | None = Field(None, description="The client certificate's PEM key, if kept apart.")
    kafka_user: str | None = Field(None, description="The SASL user name.")
    kafka_password_file: FilePath | None = Field(
        None, description=f"A file with the SASL password. Or set {PASSWORD_VARIABLE}."
    )
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="The SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."
    )

    @field_validator("kafka")
    @classmethod
    def _lists_addresses(cls, brokers: str | None) -> str | None:
        for address in brokers.split(",") if brokers is not None else ():
            match = _ADDRESS.fullmatch(address)
            if not match or not 0 < int(match["port"] or 1) < 2**16:
                raise ValueError("it must be HOST:PORT, or several with commas between them")
        return brokers

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        if self.protocol.startswith("SASL") != bool(self.kafka_user):
            raise ValueError("--kafka-user and the SASL protocols go together")
        if (self.kafka_ca or self.kafka_cert) and not self.protocol.endswith("SSL"):
            raise ValueError(f"{self.protocol} would leave the Kafka certificates unused")
        if self.kafka_key and not self.kafka_cert:
            raise ValueError("--kafka-key needs --kafka-cert")
        return self

    @property
    def protocol(self) -> str:
        implied = "SASL_SSL" if self.kafka_user else "SSL" if self.kafka_ca or self.kafka_cert else None
        return self.kafka_protocol or implied or "PLAINTEXT"

    def password(self) -> str:
        if self.kafka_password_file:
            return _first_line(self.kafka_password_file)
        if password := os.environ.get(PASSWORD_VARIABLE):
            return password
        raise MumdError(f"--kafka-user needs a password: set {PASSWORD_VARIABLE} or --kafka-password-file.")

    def require_topic(self) -> None:
        """Both are optional as settings, since a collector may write to a file instead."""
        if not self.kafka or not self.topic:
            raise MumdError("Name the brokers and the topic: --kafka HOST:PORT --topic NAME.")


class KafkaSettings(BrokerSettings, Settings):
    kafka_group: str | None = Field(None, description="The consumer group. By default, the namespace.")
    kafka_session_timeout: float = Field(
        10, ge=1, le=60, description="Seconds of silence after which a worker's partitions go to the others."
    )
    dead_letter_topic: TopicName | None = Field(None, description="Also copy unreadable messages here.")
    accept_gap: bool = Field(
        False, description="Record the loss and read on when Kafka no longer holds the next message."
    )

    @model_validator(mode="after")
    def _dead_letters_are_not_read(self) -> Self:
        if self.dead_letter_topic in self.topic:
            raise ValueError("the dead-letter topic cannot be one that is read")
        return self


def _first_line(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").partition("\n")[0]
