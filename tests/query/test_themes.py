import shutil
from pathlib import Path

import polars as pl
import pytest

import mumd
from tests.cli.running import run

CODEBOOK = '[space]\nwords = ["rocket", "orbit", "telescope", "zzzunheard"]\n'


def space_share(state, user):
    with mumd.Profiles(state=state) as profiles:
        return sum(theme.share for theme in profiles[user].themes if theme.name == "space")


def test_a_codebook_applies_to_all_history_lasts_through_learning_and_can_be_cleared(replayed_state, posts):
    shutil.copytree(replayed_state, "state")
    Path("book.toml").write_text(CODEBOOK, encoding="utf-8-sig")
    assert space_share("state", "stargazer_1") == 0
    run("codebook", "set", "book.toml", "--state", "state")
    assert space_share("state", "stargazer_1") > 25 > space_share("state", "wonk_1")
    mumd.replay(posts[:1000].with_columns(id="new" + pl.col("id")), state="state", frozen=True)
    with mumd.Profiles(state="state") as profiles:
        themes = profiles.themes()
    assert [theme.name for theme in themes] == ["space", "other"]
    assert sum(theme.share for theme in themes) == pytest.approx(100)
    run("codebook", "clear", "--state", "state")
    assert space_share("state", "stargazer_1") == 0


def test_a_codebook_given_at_the_start_names_the_theme_of_each_assignment(posts):
    Path("book.toml").write_text(CODEBOOK)
    mumd.replay(posts, codebook="book.toml", assignments="out.csv", frozen=True)
    both = pl.read_csv("out.csv", infer_schema=False).join(posts, on="id")
    on_space = both["text"].str.contains("rocket|orbit|telescope")
    assert (both["theme"].filter(on_space) == "space").mean() > 0.9
    assert (both["theme"].filter(~on_space) == "other").mean() > 0.8
