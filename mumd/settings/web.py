"""Where the dashboard and the HTTP API listen, and who may ask."""

import ipaddress
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, model_validator

from mumd.errors import MumdError
from mumd.settings.base import Settings

DEFAULT_PORT = 8377
SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ServeSettings(Settings):
    serve: int | None = Field(
        None, ge=0, lt=2**16, description="Serve the dashboard and the API on this port; 0 for any free one."
    )
    serve_host: str = Field(
        "127.0.0.1", min_length=1, description="Their address. Any but loopback needs a token."
    )
    serve_token: SecretStr | None = Field(
        None,
        min_length=SHORTEST_TOKEN,
        description="What every request must bring. MUMD_SERVE_TOKEN keeps it out of the process list.",
    )

    @classmethod
    def load(cls, flags: Mapping[str, Any], config: Path | None = None) -> Self:
        """Other empty variables count as unset. An empty token is a secret that failed to arrive."""
        settings = super().load(flags, config)
        if settings.serve is not None and not settings.serve_token and "MUMD_SERVE_TOKEN" in os.environ:
            raise MumdError(
                f"MUMD_SERVE_TOKEN is empty: give it {SHORTEST_TOKEN} or more random characters, or unset it."
            )
        return settings

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if self.serve is not None and not self.serve_token and not is_loopback(self.serve_host):
            raise ValueError(
                f"serving on {self.serve_host} would show profiles to other machines, so it needs a token: "
                f"set MUMD_SERVE_TOKEN to {SHORTEST_TOKEN} or more random characters"
            )
        return self
