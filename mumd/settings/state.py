"""Where the state is kept."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from mumd.settings.base import Settings


class StateSettings(Settings):
    state: Path = Field(Path("mumd-state"), description="The folder of the embedded server's data.")
    redis: SecretStr | None = Field(
        None, description="The URL of a Redis or Valkey server, to use instead of the embedded one."
    )
    namespace: str = Field(
        "mumd", pattern=r"^[A-Za-z0-9_.-]{1,64}$", description="The prefix of every Redis key."
    )

    @field_validator("redis")
    @classmethod
    def _is_a_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url
