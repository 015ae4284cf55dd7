"""The live services that mumd can follow, and where collected posts go."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from mumd.settings.base import Settings
from mumd.settings.kafka import is_private


class BlueskySettings(Settings):
    jetstream: str = Field(
        "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents",
        description="A Jetstream's URL. One that ends in /subscribe is read as version 1.",
    )

    @field_validator("jetstream")
    @classmethod
    def _is_a_websocket(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
            raise ValueError("it must be a URL that starts with wss:// or ws://")
        return url


class XSettings(Settings):
    x_token: SecretStr | None = Field(
        None, description="The app's bearer token. Give it as MUMD_X_TOKEN: other users can see flags."
    )
    rule: list[str] = Field([], description="A rule of X's filtered stream, as 'lang:es paro'. Repeatable.")
    backfill: bool = Field(
        False, description="Ask X for the minutes missed, up to 5. Needs Enterprise access."
    )
    x_api: str = Field("https://api.x.com", description="The address of X's API.")

    @field_validator("x_token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = token.get_secret_value().strip().removeprefix("Bearer ") if token else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it has characters that no token has")
        return SecretStr(text) if text else None

    @field_validator("x_api")
    @classmethod
    def _keeps_the_token_private(cls, url: str) -> str:
        if not is_private(url):
            raise ValueError("it must start with https://, or the token would travel in the clear")
        return url


class FollowSettings(Settings):
    bluesky: bool = Field(False, description="Follow Bluesky's Jetstream, with no Kafka.")
    x: bool = Field(False, description="Follow X's filtered stream, with no Kafka.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if self.bluesky and self.x:
            raise ValueError("give --bluesky or --x, not both")
        return self


class CollectSettings(Settings):
    into: Path | None = Field(None, description="The folder to write files of JSON Lines in.")
    rotate_minutes: float = Field(60, gt=0, description="Start a new file after this long.")
    rotate_mb: float = Field(1000, gt=0, description="Start a new file at this size.")
    cursor_file: Path | None = Field(
        None, description="Where the place in the stream is kept. By default in --into, or in this folder."
    )
    stop_after: int | None = Field(None, gt=0, description="Stop after this many messages.")
