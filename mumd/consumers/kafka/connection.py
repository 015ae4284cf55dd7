"""What the consumer and the producer share: how to connect, and what a failure means."""

import logging
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from kafka import KafkaConsumer, KafkaProducer, errors
from kafka.cluster import ClusterMetadata

from mumd.consumers.kafka.sasl import sasl_options
from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings

# Long enough for a busy broker; short enough that a worker still answers SIGTERM promptly.
ANSWER_MS = 5000

_SETTINGS_AT_FAULT = (
    errors.AuthorizationError,
    errors.IncompatibleBrokerVersion,
    errors.InvalidRecordError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.PolicyViolationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedCompressionTypeError,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedSaslMechanismError,
)

logging.getLogger("kafka").propagate = False  # its logs may quote messages


def client_options(settings: BrokerSettings) -> dict[str, Any]:
    """The options of any client, once a broker has accepted them."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka,
        "client_id": "mumd",
        "bootstrap_timeout_ms": ANSWER_MS,
        "reconnect_backoff_max_ms": 1000,
        "connections_max_idle_ms": 180_000,  # Azure drops idle connections silently after 240 seconds
        "security_protocol": settings.protocol,
        "ssl_context": _tls_context(settings) if settings.protocol.endswith("SSL") else None,
        **sasl_options(settings),
    }
    # Other clients leave a thread behind when their constructor fails to connect.
    try:
        KafkaProducer(**options, enable_idempotence=False, metrics_enabled=False).close(timeout=1)
    except errors.KafkaTimeoutError:
        raise _diagnose(settings, options["ssl_context"]) from None
    return options


def open_consumer(options: dict[str, Any], **more: Any) -> KafkaConsumer:
    """A consumer that starts only where it is told to, and never creates a topic."""
    # kafka-python 3.0 accepts this option, but its metadata requests use the class's default.
    defaults = ClusterMetadata.DEFAULT_CONFIG
    defaults["allow_auto_create_topics"] = False
    try:
        return KafkaConsumer(
            **options,
            **more,
            allow_auto_create_topics=False,
            auto_offset_reset="none",
            enable_auto_commit=False,
            metrics_enabled=False,
        )
    finally:
        defaults["allow_auto_create_topics"] = True


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_cert:
            # Given no password, OpenSSL would stop and prompt for one.
            context.load_cert_chain(settings.kafka_cert, settings.kafka_key, password="")
    except ssl.SSLError as error:
        raise MumdError(f"The Kafka certificates and key must be unencrypted PEM files: {error}.") from None
    return context


def _diagnose(settings: BrokerSettings, tls: ssl.SSLContext | None) -> MumdError:
    """kafka-python reports only a timeout, so find out how far a connection to the first broker gets."""
    first = urlsplit("//" + (settings.kafka or "").split(",")[0].strip())
    try:
        with socket.create_connection((first.hostname, first.port or 9092), timeout=2) as connection:
            if tls:
                tls.wrap_socket(connection, server_hostname=first.hostname).close()
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        return MumdError(f"Kafka at {settings.kafka} is not trusted (see --kafka-ca): {cause}.")
    except (ssl.SSLError, ConnectionResetError) as error:
        cause = f"TLS failed, as it does on a wrong --kafka-protocol or certificate ({error})"
    except OSError as error:
        cause = error.strerror or str(error)
    else:
        cause = "it hung up or kept silent, as it does on a wrong --kafka-protocol, user, password or token"
    return Unavailable(f"Kafka at {settings.kafka} is unavailable: {cause}.")


@contextmanager
def explained(settings: BrokerSettings) -> Iterator[None]:
    """Turn kafka-python's errors into a fault to mend or a fault to wait out."""
    try:
        yield
    except _SETTINGS_AT_FAULT as error:
        raise MumdError(f"Kafka at {settings.kafka} refused: {str(error).rstrip('.')}.") from None
    except errors.KafkaError as error:
        raise Unavailable(f"Kafka at {settings.kafka} is unavailable: {str(error).rstrip('.')}.") from None
