"""How topics and groups are learned."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mumd.settings.base import Settings


class ModelSettings(Settings):
    topics: int | None = Field(
        None, ge=1, le=1000, description="The most topics active at once. By default the data decides."
    )
    groups: int | None = Field(
        None, ge=1, le=200, description="The number of user groups. By default the data decides."
    )
    warm_up: int = Field(50_000, ge=1, description="The posts to gather before training the first model.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same replay.")
    frozen: bool = Field(False, description="Train the embedding once, and never again.")
    vectors: Path | None = Field(
        None, description="A word2vec file (text or binary, gzipped or not) to use instead of training one."
    )
    codebook: Path | None = Field(
        None,
        description="A TOML file of your own themes. On a new state, their seed words also found topics.",
    )
    preset: Literal["mum-paper"] | None = Field(
        None, description="Use the published recipe: skip-gram, plain sums and a fixed set of topics."
    )
    retrain_every: int = Field(
        500_000, ge=100, description="Retrain the embedding after this many posts, even without drift."
    )
    retrain_hours: float | None = Field(
        None, gt=0, description="Also retrain it after this many hours, by the posts' own clock."
    )
