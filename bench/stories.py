"""Checks the stories of a real replay against its --assignments and the raw posts.

python -m bench.stories CORPUS FOLDER [--words sicknick ukraine border] [--newest-first]

FOLDER keeps the state and the assignments, so a second run only measures.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import mumd
from bench.tools import MUMD, measure, report
from mumd.state.redis.keys import Key
from mumd.state.stories import keys
from mumd.state.stories.registry import read_survivors

SLIDE_POSTS, SLIDE_COSINE = 100, 0.4
DAY = pl.col("time").dt.date()


def replayed(corpus, folder, name):
    state, assignments = folder / name, folder / f"{name}.csv"
    if not assignments.exists():
        measure(*MUMD, "replay", corpus, "--json", "--frozen", "--state", state, "--assignments", assignments)
    return state, pl.read_csv(
        assignments, columns=["id", "story"], schema_overrides={"id": pl.String, "story": pl.Int64}
    )


def resolves(profiles, id):
    try:
        return profiles.story(id).posts > 0
    except mumd.MumdError:
        return False


def slides(posts):
    """The share of large stories whose first and last quarters have few words in common, by tf-idf."""
    posts = posts.filter(pl.len().over("story") >= SLIDE_POSTS)
    quarter = 4 * pl.int_range(pl.len()).over("story") // pl.len().over("story")
    ends = (
        posts.with_columns(quarter=quarter).filter(pl.col("quarter").is_in([0, 3])).sort("story", "quarter")
    )
    texts = ends["text"].str.replace_all(r"https?://\S+|@\w+", " ")
    words = TfidfVectorizer(binary=True, norm=None, stop_words="english", min_df=1e-4).fit_transform(texts)
    bounds = np.append(0, ends.group_by("story", "quarter", maintain_order=True).len()["len"].cum_sum())
    sums = np.vstack([np.asarray(words[start:end].sum(0)) for start, end in pairwise(bounds)])
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return float(np.mean((sums[::2] * sums[1::2]).sum(1) < SLIDE_COSINE))


def check(profiles, posts, sample):
    given = posts["story"].unique().sample(fraction=1, shuffle=True, seed=0)[:sample].to_list()
    in_events = list({event.story for event in profiles.events(10_000) if event.story is not None})[:sample]
    posts = posts.with_columns(pl.col("story").replace(read_survivors(profiles.lookup.store)))
    sizes, listed = (
        dict(posts.group_by("story").len().iter_rows()),
        {one.id: one for one in profiles.stories()},
    )
    days = posts.group_by("story", DAY).len()
    busiest = set(days.filter(pl.col("len") == pl.col("len").max().over("story")).drop("len").iter_rows())
    authors = dict(posts.group_by("story").agg(pl.col("user").n_unique()).iter_rows())
    large = [one for one in listed.values() if one.posts >= 20]
    report(
        "stories",
        all=len(sizes),
        listed=len(listed),
        of_20_posts_unlisted=sum(size >= 20 and id not in listed for id, size in sizes.items()),
        assigned_ids_unresolved=sum(not resolves(profiles, id) for id in given),
        event_ids_unresolved=sum(not resolves(profiles, id) for id in in_events),
        ids_tried=len(given) + len(in_events),
        largest_size_error=max(abs(one.posts / sizes[one.id] - 1) for one in large),
        largest_authors_error=max(abs(one.authors / authors[one.id] - 1) for one in large),
        peak_not_on_busiest_day=sum((one.id, one.peaked.date()) not in busiest for one in large),
        without_examples=sum(not one.examples for one in large),
        slid=slides(posts),
    )
    return posts


def show(profiles, posts, word):
    """The story that has most of the posts with this word, beside what those posts say."""
    has_word = pl.col("text").str.to_lowercase().str.contains(word, literal=True)
    matching = posts.filter(has_word)
    story = profiles.story(matching["story"].mode().min())
    report(
        word,
        label=story.label,
        posts=story.posts,
        with_the_word=len(matching.filter(story=story.id)),
        all_with_the_word=len(matching),
        started=str(story.started),
        word_first_used=str(matching["time"].min()),
        peaked=str(story.peaked),
        word_most_used=str(matching.select(DAY.mode().min()).item()),
        examples=[example.text for example in story.examples],
    )


def costs(profiles, posts):
    id, store = profiles.stories(limit=1)[0].id, profiles.lookup.store
    questions = {
        "page": lambda: profiles.stories(limit=25),
        "page_by_peak": lambda: profiles.stories(sort="peaked", limit=25),
        "search": lambda: profiles.stories(word="the", limit=25),
        "story": lambda: profiles.story(id),
        "trending": profiles.trending,
        "story_timeline": lambda: profiles.timeline("story", [id]),
    }
    spent = {}
    for name, question in questions.items():
        question()
        started = time.process_time()
        question()
        spent[name] = round(1000 * (time.process_time() - started))
    report("cpu_ms", **spent)
    used = {
        key.name: sum(
            size or 0
            for (size,) in store.ask_all(lambda own, key=key: [("MEMORY", "USAGE", own[key], "SAMPLES", 0)])
        )
        for key in vars(keys).values()
        if isinstance(key, Key)
    }
    report(
        "bytes_a_post", all=sum(used.values()) / posts, **{name: size / posts for name, size in used.items()}
    )


def compare_orders(profiles, other):
    """Story ids differ between runs, so trends are compared by their first words."""
    tops = [
        [trend.label for trend in each.trending() if trend.kind == "story"][:10] for each in (profiles, other)
    ]
    shared = sum(any(len(set(a.split(", ")) & set(b.split(", "))) >= 2 for b in tops[1]) for a in tops[0])
    clocks = [str(each.status().clock) for each in (profiles, other)]
    report("newest_first", clocks=clocks, of_top_trends=len(tops[0]), shared=shared, labels=tops)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--words", nargs="*", default=[])
    parser.add_argument("--newest-first", action="store_true", help="Also replay the posts in reverse.")
    parser.add_argument("--sample", type=int, default=100, help="How many ids of each kind to look up.")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    raw = pl.read_ndjson(args.corpus, schema=dict.fromkeys(["id", "user", "time", "text"], pl.String))
    state, assigned = replayed(args.corpus, args.folder, "sorted")
    posts = raw.join(assigned.drop_nulls(), on="id", maintain_order="left")
    posts = posts.with_columns(pl.col("time").str.to_datetime(time_zone="UTC"))
    with mumd.Profiles(state=state) as profiles:
        report("clock", clock=str(profiles.status().clock), last_post=raw["time"].max())
        posts = check(profiles, posts, args.sample)
        for word in args.words:
            show(profiles, posts, word)
        costs(profiles, len(assigned))
        if args.newest_first:
            raw.reverse().write_ndjson(reversed_corpus := args.folder / "reversed.jsonl")
            with mumd.Profiles(state=replayed(reversed_corpus, args.folder, "reversed")[0]) as other:
                compare_orders(profiles, other)


if __name__ == "__main__":
    main()
