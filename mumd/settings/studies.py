"""The settings of the two studies."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mumd.settings.base import Settings


class StudySettings(Settings):
    out: Path = Field(description="The folder for report.html and the CSV tables.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same tables.")
    vectors: Path | None = Field(
        None, description="A word2vec file to use instead of training on the tweets."
    )


class MumSettings(Settings):
    preset: Literal["mum-paper"] | None = Field(
        None, description="Use the published settings: skip-gram, plain sums, 22 topics and 5 groups."
    )
    topics: int | None = Field(None, ge=1, le=1000, description="The number of topics, if not the data's.")
    groups: int | None = Field(None, ge=1, le=200, description="The number of groups, if not the elbow's.")
    labels: Path | None = Field(None, description="A CSV file of user,label: shows where each label lands.")
    words: Path | None = Field(
        None, description="A list of words to look for among each user's most relevant."
    )
    hashtags: Path | None = Field(
        None, description="A CSV file of hashtag,topic: adds the supervised baseline, and LDA."
    )
    lda: bool = Field(False, description="Compare with LDA, even without --hashtags.")
    example_user: str | None = Field(None, description="Whose tweets the responsibility heat map shows.")
    snapshot: Path | None = Field(None, description="Save the model here, for `mumd snapshot restore`.")


class CitizensSettings(Settings):
    preset: Literal["citizens-paper"] | None = Field(
        None, description="Use the published settings: 150 dimensions, plain means and 40 communities."
    )
    communities: int | None = Field(
        None, ge=1, le=200, description="The number of communities, if not the gap statistic's."
    )
    min_words: int = Field(40, ge=1, description="Study users with at least this many known words.")
    period: Literal["day", "week", "month", "quarter", "year"] | None = Field(
        None, description="Compare by day, week, month, quarter or year. By default the dates decide."
    )
