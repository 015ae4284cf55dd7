"""How fast the reader, the dashboard and the export are, with a million users stored and ingest running.

    python -m bench.reading CORPUS.jsonl.zst FOLDER

Each made-up user posts texts of one of the corpus's authors; most post once or twice, a few often.
FOLDER keeps the filled state, so that a second run starts at once.
"""

import argparse
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

import mumd
from bench.tools import MUMD, Imitations, report
from mumd.settings.state import StateSettings
from mumd.state.redis.client import Store
from tests.helpers import wait_until
from tests.web.browser import chromium, visit

FIRST_ID = 10**9
MOST_POSTS = 300
CHUNK = 500_000
REPEAT = "import sys\nwhile True: sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
dice = np.random.default_rng(0)


def fill(corpus, folder, users):
    """Replays the users' posts, and writes more of the same to live.jsonl."""
    crowd = Imitations(pl.read_ndjson(corpus))
    models = dice.choice(len(crowd.sizes), users, p=crowd.sizes / crowd.sizes.sum())
    authors = dice.permutation(np.repeat(np.arange(users), np.minimum(dice.zipf(2, users), MOST_POSTS)))

    def posts_by(who):
        return crowd.posts(who + FIRST_ID, models[who], dice)

    for start in range(0, len(authors), CHUNK):
        mumd.replay(posts_by(authors[start : start + CHUNK]), state=folder / "state", frozen=True)
    posts_by(dice.choice(authors, 4 * CHUNK)).write_ndjson(folder / "live.jsonl")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def ingesting(folder, place):
    """Flat out, for as long as it is needed."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        running(sys.executable, "-c", REPEAT, folder / "live.jsonl", stdout=subprocess.PIPE) as feed,
        running(*MUMD, "replay", "-", "--frozen", *place, stdin=feed.stdout, **quiet) as worker,
    ):
        yield worker


def timed(profiles, name, action, arguments, pause=0.0):
    read, began, milliseconds = profiles.status().posts.read, time.perf_counter(), []
    for argument in arguments:
        started = time.perf_counter()
        action(argument)
        milliseconds.append(1000 * (time.perf_counter() - started))
        time.sleep(pause)
    rate = (profiles.status().posts.read - read) / (time.perf_counter() - began)
    median, p99 = np.percentile(milliseconds, [50, 99])
    report(name, median_ms=median, p99_ms=p99, times=len(milliseconds), ingest_posts_per_s=round(rate))


def recall(profiles, lookup, worker, groups):
    """Ingest is frozen in mid-stream, the users are asked about at once, and then everyone is compared."""
    worker.send_signal(signal.SIGSTOP)
    users = [user for group in groups.values() for user in group]
    found = [[other.similarity for other in profiles.similar(user)] for user in users]
    asked, catalogue = lookup.exactly(users)
    best = np.zeros((len(users), 0))
    for table in lookup.walk(catalogue):
        best = np.sort(np.hstack([best, np.sqrt(asked.lifetime) @ np.sqrt(table.lifetime).T]))[:, -11:]
    worker.send_signal(signal.SIGCONT)
    # The best of the eleven is the user. Whoever ties with the tenth is as true a neighbour.
    hits = [
        np.count_nonzero(np.array(own) >= row[0] - 1e-6) / 10 for own, row in zip(found, best, strict=True)
    ]
    report("similar_recall", **dict(zip(groups, np.reshape(hits, (len(groups), -1)).mean(1), strict=True)))


def dashboard(place, user, since, topic, story, group):
    views = ["topics", f"topics/{topic}", "stories", f"stories/{story}", "groups", f"groups/{group}", "users"]
    with (
        running(*MUMD, "serve", "--port", 0, *place, stderr=subprocess.PIPE, text=True) as server,
        chromium() as browser,
    ):
        url, page = server.stderr.readline().split(" is at ")[1].split()[0], browser.new_page()
        visit(page, url, "#/groups")  # the server builds its index as it starts
        page = browser.new_page()  # with an empty cache
        page.add_init_script(FIRST_LOAD)
        visit(page, url, "#/")
        report(
            "dashboard_first_load", charts_ms=page.wait_for_function("() => window.firstLoad").json_value()
        )
        views += [
            f"users/{user}",
            f"users/{user}?since={since}",
            "users?q=77&sort=name",
            f"groups/{group}?page=400",
        ]
        for view in ["", *views]:
            away = "#/compare"
            seconds = [(visit(page, url, away), page.evaluate(TIME_VIEW, f"#/{view}"))[1] for _ in range(5)]
            report(f"dashboard #/{view}", median_ms=float(np.median(seconds)), most_ms=float(max(seconds)))


# From the start of the navigation to the frame after the first view, charts included, is drawn.
FIRST_LOAD = """new MutationObserver(() => {
  requestAnimationFrame(() => setTimeout(() => (window.firstLoad ??= performance.now())));
}).observe(document, { subtree: true, attributeFilter: ["data-shown"] })"""
# From the click to the frame after the view is drawn.
TIME_VIEW = """view => new Promise(done => {
  const started = performance.now(), main = document.querySelector("main");
  const finish = () => done(performance.now() - started);
  const check = () => main.dataset.shown === view ? setTimeout(finish) : requestAnimationFrame(check);
  location.hash = view;
  check();
})"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=1_000_000)
    options = parser.parse_args()
    folder = options.folder
    if not (folder / "live.jsonl").exists():
        fill(options.corpus, folder, options.users)

    def anyone(*shape):
        return (dice.integers(options.users, size=shape) + FIRST_ID).astype(str).tolist()

    def known(count):
        """A few users have no profile, since none of their posts had a word."""
        return [user for user in anyone(2 * count) if user in profiles][:count]

    def command(*words):
        subprocess.run([*MUMD, *words, *place], check=True, capture_output=True)

    with Store(StateSettings(state=folder / "state")) as store, mumd.Profiles.of(store) as profiles:
        place, before = ["--redis", f"unix://{store.server.socket}"], profiles.status()
        report("stored", users=before.users, posts=before.posts.scored, topics=before.topics)
        regulars = profiles.lookup.sample(1000)[0].users
        since = f"{before.clock - timedelta(days=180):%Y-%m-%d}"
        with ingesting(folder, place) as worker:
            wait_until(lambda: profiles.status().posts.read > before.posts.read)
            timed(profiles, "profile", profiles.get, anyone(5000), pause=0.001)
            for name, users in [("period_profile", anyone(2000)), ("period_profile_of_regulars", regulars)]:
                timed(profiles, name, lambda user: profiles.get(user, since), users, pause=0.001)
            timed(profiles, "history_of_regulars", profiles.history, regulars[:200], pause=0.001)
            timed(profiles, "1000_profiles", profiles.get_many, anyone(100, 1000), pause=0.01)
            timed(profiles, "profile_command", lambda user: command("profile", user), known(10))
            timed(profiles, "first_index", lambda _: profiles.build_index(), [None])
            timed(profiles, "similar", profiles.similar, known(200), pause=0.02)
            timed(profiles, "similar_of_regulars", profiles.similar, regulars[:200], pause=0.02)
            timed(profiles, "audience", profiles.audience, [topic.id for topic in profiles.topics()])
            timed(profiles, "search", profiles.search, [user[-4:] for user in anyone(50)], pause=0.02)
            timed(profiles, "members", lambda group: profiles.members(group.id, 25), profiles.groups())
            timed(profiles, "profile_while_refreshing", profiles.get, anyone(5000), pause=0.001)
            recall(profiles, profiles.lookup, worker, {"anyone": known(40), "regulars": regulars[:40]})
            largest = [found[0].id for found in (profiles.topics(), profiles.stories(), profiles.groups())]
            profiles.close()  # its index would go on refreshing beside the server's
            for table, name in [
                ("profiles", "out.parquet"),
                ("profiles", "out.csv"),
                ("history", "out.parquet"),
            ]:
                timed(
                    profiles,
                    f"export {table} {name}",
                    lambda words: command("export", *words),
                    [(table, folder / name)],
                )
            dashboard(place, regulars[0], since, *largest)


if __name__ == "__main__":
    main()
