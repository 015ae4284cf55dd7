"""The choices in which mumd's method and the published one differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    """The defaults are mumd's; docs/papers.md gives the reasons."""

    # word2vec
    skip_gram: bool = False
    dimensions: int = 96
    window: int | None = None  # None: the whole post
    sample: float = 2e-4
    negative: int = 5
    alpha: float = 0.15
    min_count: int | None = None  # None: by the amount of text, and rarer words get their neighbours' mean
    most_words: int = 40_000  # bounds memory and the stored model
    epochs: int | None = None  # None: by the amount of text
    # A post's vector: the plain sum of its words' input vectors, or weighted, centred and of unit length.
    plain_sums: bool = False
    # The mixture
    topics: int | None = None  # None: by the elbow
    pooling: float = 1.0  # 0: each topic has its own variances; 1: all share theirs
    temperature: float = 4.0  # above 1, a post on two subjects counts towards both
    first_em_steps: int = 2  # of batch EM after k-means
    evolves: bool = True  # topics are born and fade, and the embedding is retrained


MUM_PAPER = Preset(
    skip_gram=True,
    dimensions=300,
    window=5,
    sample=0,
    alpha=0.025,
    min_count=5,
    most_words=100_000,
    epochs=5,
    plain_sums=True,
    topics=22,
    pooling=0,
    temperature=1,
    first_em_steps=30,
    evolves=False,
)


def preset_of(preset: str | None) -> Preset:
    return {None: Preset(), "mum-paper": MUM_PAPER}[preset]
