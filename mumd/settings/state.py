"""Where the state is kept."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, field_validator

from mumd.errors import MumdError
from mumd.settings.base import Settings

CLUSTER_SHARDS = 8  # on three primaries, two beside the model and three on each of the others
_SCHEMES = ("redis://", "rediss://", "unix://", "redis+sentinel://", "rediss+sentinel://")


class StateSettings(Settings):
    state: Path = Field(Path("mumd-state"), description="The folder of the embedded server's data.")
    redis: SecretStr | None = Field(
        None,
        description="The URL of a Redis or Valkey server or of any node of a cluster, or "
        "redis+sentinel://HOST:PORT,HOST:PORT/NAME, to use instead of the embedded server.",
    )
    namespace: str = Field(
        "mumd", pattern=r"^[A-Za-z0-9_.-]{1,64}$", description="The prefix of every Redis key."
    )
    shards: int | None = Field(
        None,
        ge=1,
        le=256,
        description=f"The shards of a new state. By default, {CLUSTER_SHARDS} on a cluster and 1 elsewhere.",
    )

    @classmethod
    def load(cls, flags: Mapping[str, Any], config: Path | None = None) -> Self:
        """The flag --state also overrides a Redis URL that a variable or the file gives."""
        settings = super().load(flags, config)
        if flags.get("state") is None:
            return settings
        if flags.get("redis") is not None:
            raise MumdError("Give --state or --redis, not both.")
        return settings.model_copy(update={"redis": None})

    @field_validator("redis")
    @classmethod
    def _is_a_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(_SCHEMES):
            raise ValueError("it must start with redis://, rediss://, unix:// or redis+sentinel://")
        return url
