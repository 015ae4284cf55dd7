"""What the consumer and the producer share: how to connect, and what a failure means."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import errors

from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings

# Long enough for a busy broker; short enough that a worker still answers SIGTERM promptly.
ANSWER_MS = 5000

_SETTINGS_AT_FAULT = (
    errors.AuthorizationError,
    errors.IncompatibleBrokerVersion,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
)


class _FirstConnectionFault(logging.Handler):
    """kafka-python raises a bare timeout and only logs why. Its other logs may quote messages.

    The first attempt tells most: later ones have less and less time, and may just run out of it.
    """

    cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            self.cause = self.cause or str(record.args[1]).removeprefix("KafkaConnectionError: ")


_first_fault = _FirstConnectionFault()
logging.getLogger("kafka").addHandler(_first_fault)
logging.getLogger("kafka").propagate = False


def client_options(settings: BrokerSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.kafka,
        "client_id": "mumd",
        "bootstrap_timeout_ms": ANSWER_MS,
        "reconnect_backoff_max_ms": 1000,
        "metrics_enabled": False,
        "security_protocol": settings.protocol,
        "ssl_context": _tls_context(settings) if settings.protocol.endswith("SSL") else None,
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_user,
        "sasl_plain_password": settings.password() if settings.kafka_user else None,
    }


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_cert:
            # Given no password, OpenSSL would stop and prompt for one.
            context.load_cert_chain(settings.kafka_cert, settings.kafka_key, password="")
    except ssl.SSLError as error:
        raise MumdError(f"The Kafka certificates and key must be unencrypted PEM files: {error}.") from None
    return context


@contextmanager
def explained(settings: BrokerSettings) -> Iterator[None]:
    """Turn kafka-python's errors into a fault to mend or a fault to wait out."""
    _first_fault.cause = ""
    try:
        yield
    except _SETTINGS_AT_FAULT as error:
        raise MumdError(f"Kafka at {settings.kafka} refused: {str(error).rstrip('.')}.") from None
    except errors.KafkaError as error:
        logged = _first_fault.cause if "Unable to bootstrap" in str(error) else ""
        cause = (logged or str(error)).rstrip(".")
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise MumdError(f"Kafka at {settings.kafka} is not trusted (see --kafka-ca): {cause}.") from None
        if cause == "socket disconnected":
            # kafka-python drops the broker's explanation when it arrives together with the hang-up.
            cause = "it hung up, as it does on a wrong --kafka-protocol, user, password or certificate"
        raise Unavailable(f"Kafka at {settings.kafka} is unavailable: {cause}.") from None
