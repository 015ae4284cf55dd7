"""How posts are read, and which are kept."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from mumd.settings.base import Settings

ROLES = ("id", "user", "handle", "time", "text", "lang", "place", "retweet")


class InputSettings(Settings):
    format: str | None = Field(None, description="The format's name, if its content should not decide.")
    field: list[str] = Field(
        [], description=f"Where a value is, as text=title+body or user=author.name. For: {', '.join(ROLES)}."
    )
    user: str | None = Field(None, min_length=1, description="The author, for an input that names none.")
    encoding: str | None = Field(None, description="The encoding of a file that is not Unicode, as cp1252.")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="How to read 01/02/2024: dmy or mdy.")
    retweets: Literal["keep", "skip"] = Field(
        "keep", description="keep scores the original for the retweeter; skip leaves retweets out."
    )
    place: list[str] = Field([], description="Keep posts whose place has this name in it. Repeatable.")
    lang: list[str] = Field([], description="Keep posts marked with this language code. Repeatable.")
    since: datetime | None = Field(None, description="Keep posts from this date or time on (UTC).")
    until: datetime | None = Field(None, description="Keep posts from before this date or time (UTC).")
    min_chars: int = Field(0, ge=0, description="Keep posts with at least this many characters.")

    @property
    def fields(self) -> dict[str, str]:
        """The column that the user named for each role. An empty name means that there is none."""
        return {role: column for role, _, column in (pair.partition("=") for pair in self.field)}

    @field_validator("field")
    @classmethod
    def _names_a_role(cls, pairs: list[str]) -> list[str]:
        if not all("=" in pair and pair.partition("=")[0] in ROLES for pair in pairs):
            raise ValueError(f"write it as text=body, with one of {', '.join(ROLES)} on the left")
        return pairs

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError("no encoding has that name") from None
        return name

    @field_validator("lang")
    @classmethod
    def _split_codes(cls, codes: list[str]) -> list[str]:
        return [code.strip().lower() for listed in codes for code in listed.split(",")]

    @field_validator("since", "until", mode="before")
    @classmethod
    def _in_utc(cls, value: object) -> datetime | None:
        if value is None:
            return None
        try:
            # pydantic alone would take 2020 for seconds since 1970.
            time = datetime.fromisoformat(str(value))
        except ValueError:
            raise ValueError("write it as 2024-01-31 or 2024-01-31T18:00:00-05:00") from None
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)

    @model_validator(mode="after")
    def _spans_some_time(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("--since must be earlier than --until")
        return self
