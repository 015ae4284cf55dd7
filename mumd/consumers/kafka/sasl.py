"""The options for each SASL mechanism. Credentials are tried here first, where a fault can be named."""

import time
from typing import Any

import httpx
from kafka.net.sasl.oauth import AbstractTokenProvider

from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings

# kafka-python signs in again after at least 85% of a token's life, and must then get a new one.
_RENEW_AFTER = 0.8


def sasl_options(settings: BrokerSettings) -> dict[str, Any]:
    if not settings.protocol.startswith("SASL"):
        return {}
    options: dict[str, Any] = {"sasl_mechanism": settings.kafka_mechanism}
    if settings.kafka_mechanism == "OAUTHBEARER":
        options["sasl_oauth_token_provider"] = provider = TokenProvider(settings)
        provider.token()
    elif settings.kafka_mechanism == "AWS_MSK_IAM":
        _check_aws_credentials()
    else:
        options |= {"sasl_plain_username": settings.kafka_user, "sasl_plain_password": settings.password()}
    return options


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Tokens from OAuth's client credentials grant, or else the password as it stands."""

    def __init__(self, settings: BrokerSettings) -> None:
        self._settings, self._token, self._renew_at = settings, "", 0.0

    def token(self) -> str:
        if not self._settings.kafka_token_url:
            return self._settings.password()
        if (now := time.monotonic()) >= self._renew_at:
            self._token, seconds = self._request(self._settings.kafka_token_url)
            self._renew_at = now + _RENEW_AFTER * seconds
        return self._token

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.kafka_extension)

    def _request(self, url: str) -> tuple[str, float]:
        settings = self._settings
        scope = {"scope": settings.kafka_scope} if settings.kafka_scope else {}
        login = (settings.kafka_user or "", settings.password())
        try:
            response = httpx.post(url, data={"grant_type": "client_credentials", **scope}, auth=login)
        except httpx.HTTPError as error:
            raise Unavailable(f"The token endpoint {url} is unavailable: {error}.") from None
        answered = f"The token endpoint {url} answered HTTP {response.status_code}"
        if response.is_server_error or response.status_code == 429:
            raise Unavailable(f"{answered}.")
        try:
            grant = response.json()
            return str(grant["access_token"]), float(grant.get("expires_in", 0))
        except (ValueError, KeyError, TypeError):
            raise MumdError(f"{answered} and no token: check the client id, secret and scope.") from None


def _check_aws_credentials() -> None:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
    except ImportError:
        raise MumdError("AWS_MSK_IAM needs the package botocore: install mumd[msk].") from None
    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise MumdError("AWS_MSK_IAM needs the cluster's region: set AWS_DEFAULT_REGION.")
        if not (credentials := session.get_credentials()):
            raise MumdError("AWS_MSK_IAM found no AWS credentials in the environment, a profile or a role.")
        credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        raise Unavailable(f"AWS credentials are unavailable: {str(error).rstrip('.')}.") from None
