import json

import polars as pl
import pytest

from mumd import Profiles, synthetic
from tests.helpers import mumd, status_of
from tests.web.conftest import browser, page  # noqa: F401 (fixtures)

CIRCLES = 6
MARKUP = "=<img src=x onerror=window.hit=1>"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder, posts = tmp_path_factory.mktemp("given"), synthetic.stream(12_000, users=120)
    posts.with_columns(pl.col("user").replace("wonk_1", MARKUP)).write_ndjson(folder / "posts.jsonl")
    users = posts.select("user").unique().filter(pl.col("user") != "wonk_1")
    users.with_columns(label=pl.col("user").str.extract("(.*)_")).write_csv(folder / "users.csv")
    (folder / "words.txt").write_text("rocket\norbit\ntelescope\n")
    (folder / "tags.csv").write_text("hashtag,topic\n#space,space\nastronomy,space\n#climate,climate\n")
    return folder


def study(kind, given, name, *options):
    done = mumd("study", kind, given / "posts.jsonl", "--out", given / name, "--json", *options)
    return given / name, json.loads(done.stdout)


@pytest.fixture(scope="module")
def mum(given):
    lists = [
        "--labels",
        given / "users.csv",
        "--words",
        given / "words.txt",
        "--hashtags",
        given / "tags.csv",
    ]
    return study("mum", given, "mum", *lists, "--snapshot", given / "model.mumd")


@pytest.fixture(scope="module")
def citizens(given):
    return study("citizens", given, "citizens")


def circles_by_group(folder):
    groups = pl.read_csv(folder / "groups.csv").filter(pl.col("user").str.contains(r"_\d+$"))
    return groups.group_by("group").agg(pl.col("user").str.extract("(.*)_").n_unique())["user"].to_list()


def test_mum_finds_the_planted_circles_and_every_profile_adds_up(mum):
    folder, figures = mum
    assert circles_by_group(folder) == [1] * CIRCLES and figures["label_agreement"] > 0.95
    shares = pl.read_csv(folder / "profiles.csv").select(pl.selectors.starts_with("topic_"))
    assert shares.shape == (120, figures["topics"]) and (shares.sum_horizontal() - 100).abs().max() < 0.01
    assert len(pl.read_csv(folder / "assignments.csv")) == 12_000
    assert "'" + MARKUP in pl.read_csv(folder / "groups.csv")["user"]


def test_mum_scores_the_word_list_and_the_supervised_baseline(mum):
    by_label = pl.read_csv(mum[0] / "word_scores_by_label.csv")
    assert by_label["words"].unique().sort().to_list() == [30, 50, 100, 200]
    assert by_label.filter(words=50).sort("recall")["label"][-1] == "stargazer"
    scores = pl.read_csv(mum[0] / "word_scores.csv").filter(words=30)
    assert (scores["recall"] - 100 * scores["hits"] / 3).abs().max() < 0.01 < scores["hits"].max()
    classifiers = pl.read_csv(mum[0] / "classifiers.csv")
    assert len(classifiers) == 3 and classifiers["macro_recall"].min() > 90
    assert set(pl.read_csv(mum[0] / "methods.csv")["method"]) == {"MUM", "LDA", *classifiers["method"]}


def test_the_daemon_starts_from_the_studys_model(mum, given):
    mumd("snapshot", "restore", given / "model.mumd")
    mumd("replay", given / "posts.jsonl", "--frozen", "--assignments", "live.csv")
    live, studied = (pl.read_csv(path) for path in ("live.csv", mum[0] / "assignments.csv"))
    both = live.join(studied, on="id").filter(pl.col("topic") < mum[1]["topics"])  # it may bear new ones
    assert (
        status_of({}).epoch == 1 and len(both) > 9000 and (both["topic"] == both["topic_right"]).mean() > 0.9
    )


def test_citizens_finds_the_planted_circles(citizens):
    folder, figures = citizens
    assert circles_by_group(folder) == [1] * CIRCLES == [1] * figures["gap_choice"]
    assert pl.read_csv(folder / "representatives.csv")["community"].value_counts()["count"].max() == 15
    shares = pl.read_csv(folder / "profiles.csv").select(pl.selectors.starts_with("community_"))
    assert (shares.sum_horizontal() - 100).abs().max() < 0.01
    assert pl.read_csv(folder / "periods.csv")["period"].n_unique() > 1


def test_the_same_seed_gives_the_same_files(given, citizens):
    again = study("citizens", given, "again")[0]
    for file in citizens[0].glob("*.csv"):
        assert file.read_bytes() == (again / file.name).read_bytes(), file.name


def test_the_presets_use_the_published_numbers_and_plain_sums_follow_length(given, mum):
    paper = study("mum", given, "mum-paper", "--preset", "mum-paper")[1]
    assert (paper["topics"], paper["groups"]) == (22, 5) and paper["length_effect"] > mum[1]["length_effect"]
    assert study("citizens", given, "citizens-paper", "--preset", "citizens-paper")[1]["communities"] == 40


def test_the_papers_preset_also_runs_live(posts_file):
    mumd("replay", posts_file, "--preset", "mum-paper", "--warm-up", 2000, "--batch-size", 1000)
    with Profiles() as profiles:
        assert (len(profiles.topics()), profiles.status().epoch) == (22, 1)


@pytest.mark.parametrize("which", ["mum", "citizens"])
def test_the_report_draws_every_chart_and_keeps_text_as_text(page, request, which):  # noqa: F811
    page.goto((request.getfixturevalue(which)[0] / "report.html").as_uri())
    charts = page.locator(".chart").count()
    page.wait_for_function(f"() => document.querySelectorAll('.chart .plot-container').length === {charts}")
    assert charts >= 6 and MARKUP in page.locator("body").text_content()
    assert page.evaluate("window.hit") is None


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("mum", ["--labels", "missing.csv"], "missing.csv"),
        ("mum", ["--min-chars", 9999], "left out (too_short 12,000)"),
        ("citizens", ["--min-words", 10**6], "--min-words"),
    ],
)
def test_a_mistake_gets_one_sentence(given, kind, options, cause):
    done = mumd("study", kind, given / "posts.jsonl", "--out", "out", *options, check=False)
    assert done.returncode == 1 and cause in done.stderr.splitlines()[-1]
