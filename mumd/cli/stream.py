"""Commands about the stream as a whole: status, groups, events and rejects."""

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.query.replies import Status, moment
from mumd.settings.state import StateSettings


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def print_status(status: Status) -> None:
    posts = status.posts
    waiting = f", {posts.waiting:,} waiting for the first model" if posts.waiting else ""
    skipped = f", {sum(posts.skipped.values()):,} skipped ({_listed(posts.skipped)})" if posts.skipped else ""
    print_line(f"Posts:   {posts.read:,} read, {posts.scored:,} scored{waiting}{skipped}")
    if status.notices:
        print_line(f"Notices: {_listed(status.notices)}")
    print_line(f"Users:   {status.users:,}" + (f" in {status.groups} groups" if status.groups > 1 else ""))
    print_line(f"Topics:  {status.topics}")
    if status.clock:
        print_line(f"Clock:   {status.clock:%Y-%m-%d %H:%M} UTC")
    if status.history_since:
        print_line(f"History: from {status.history_since:%Y-%m-%d %H:%M} UTC")
    for worker in status.workers:
        role = "learner" if worker.learner else "follower"
        lag = "" if worker.lag is None else f", {worker.lag:,} behind"
        print_line(f"Worker:  {worker.id}, {role}, {worker.posts_per_s:,.0f} posts a second{lag}")


@app.command()
@with_settings
def status(state: StateSettings, as_json: AsJson = False) -> None:
    """How many posts were read, scored and skipped, and who is working."""
    with reading(state) as profiles:
        (print_json if as_json else print_status)(profiles.status())


@app.command()
@with_settings
def groups(state: StateSettings, as_json: AsJson = False) -> None:
    """Groups of like-minded users, and what sets each apart."""
    with reading(state) as profiles:
        found = profiles.groups()
    if as_json:
        return print_json(found)
    return print_table(
        ["id", "users", "%", "set apart by", "typical members"],
        (
            [str(group.id), group.users, group.share, group.label, ", ".join(group.members[:5])]
            for group in found
        ),
    )


@app.command()
@with_settings
def events(state: StateSettings, limit: Limit = None, as_json: AsJson = False) -> None:
    """The latest births, merges, drift alarms and model swaps."""
    with reading(state) as profiles:
        found = profiles.events(limit or 50)
    if as_json:
        return print_json(found)
    return print_table(["when", "kind", "what"], ([day(moment(e.time)), e.kind, e.detail] for e in found))


@app.command()
@with_settings
def rejects(state: StateSettings, limit: Limit = None, as_json: AsJson = False) -> None:
    """The latest records that could not be read, each with its file and line."""
    from mumd.state.checkpoint.dead_letters import decode, stored
    from mumd.state.redis.client import Store

    with Store(state) as store:
        found = [decode(letter) for letter in stored(store)][-(limit or (0 if as_json else 50)) :]
    if as_json:
        return print_json(
            [r._asdict() | {"record": r.record.decode(errors="backslashreplace")} for r in found]
        )
    return print_table(
        ["source", "line", "reason", "cause", "record"],
        ([r.source, r.line, r.reason, r.detail, r.record[:60].decode(errors="replace")] for r in found),
    )
