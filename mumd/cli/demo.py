"""mumd demo"""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain, day, print_line, print_table
from mumd.cli.profile import print_profile
from mumd.cli.progress import showing_progress
from mumd.cli.reading import DEMO_PREFIX
from mumd.cli.working import working
from mumd.settings.loop import LoopSettings
from mumd.settings.model import ModelSettings
from mumd.settings.state import StateSettings
from mumd.settings.web import ServeSettings

if TYPE_CHECKING:
    from mumd.query.reader import Profiles

_WARM_UP = 12_000
_BATCH = 2000
_SHOWN_USER = "stargazer_1"


@app.command()
@with_settings
def demo(
    web: ServeSettings,
    posts: Annotated[int, typer.Option(min=1000, max=5_000_000, help="How many to generate.")] = 36_000,
    seed: Annotated[int, typer.Option(min=0, max=10**8)] = 0,
    state: Annotated[Path | None, typer.Option(help="Keep the result in this new folder.")] = None,
    write: Annotated[Path | None, typer.Option(help="Only write the stream, as JSON Lines.")] = None,
) -> None:
    """Replay a generated stream, and show what was found in it."""
    from mumd import synthetic

    stream = synthetic.stream(posts, seed)
    if write:
        with write.open("wb") as file:
            return stream.write_ndjson(file)
    print_line(
        f"This stream is synthetic: {posts:,} generated posts by made-up users, over {synthetic.DAYS} days."
    )
    print_line(f'One of them: "{stream["text"][0]}"')

    from mumd.consumers.files.source import FileSource
    from mumd.daemon.api import run_replay
    from mumd.daemon.job import Job
    from mumd.errors import MumdError
    from mumd.query.reader import Profiles
    from mumd.settings.inputs import InputSettings
    from mumd.state.redis.client import Store
    from mumd.state.redis.meta import Meta

    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix=DEMO_PREFIX)))
        stream.write_ndjson(folder / "posts.jsonl")
        store = resources.enter_context(Store(StateSettings(state=state or folder / "state"), create=True))
        if Meta.read(store).count("read"):
            raise MumdError(
                f"{state} already holds posts, and made-up ones must not join them: give a new folder."
            )
        source = FileSource([folder / "posts.jsonl"], InputSettings(), _BATCH)
        job = Job(
            source,
            store,
            ModelSettings(warm_up=min(_WARM_UP, posts), seed=seed),
            LoopSettings(batch_size=_BATCH),
        )
        with working(job, web):
            with showing_progress(job.metrics):
                if run_replay(job).stopped_early:
                    raise typer.Abort
            with Profiles.of(store) as profiles:
                _show(profiles)
            if web.serve is not None:
                complain(f"Other commands reach the demo's state with --state {store.folder}")
    return None


def _show(profiles: "Profiles") -> None:
    def heading(text: str) -> None:
        print_line()
        print_line(text)

    topics = profiles.topics()
    heading(f"Topics: the largest of {len(topics)}")
    print_table(
        ["id", "label", "%", "words"],
        ([str(t.id), t.label, t.share, " ".join(t.words[:7])] for t in topics[:12]),
    )
    heading("Stories that broke out")
    stories = [story for story in profiles.stories() if story.trended]
    print_table(
        ["story", "posts", "from", "to"],
        ([s.label, s.posts, day(s.started), day(s.latest)] for s in stories[:5]),
    )
    heading("Groups of like-minded users")
    print_table(
        ["users %", "set apart by", "typical member"],
        ([g.share, g.label, *g.members[:1]] for g in profiles.groups()),
    )
    heading("A profile")
    if profile := profiles.get(_SHOWN_USER):
        print_profile(profile, 6)
    heading(
        "Next: `mumd demo --serve 8377` shows the dashboard, and `mumd replay FILE` reads your own posts."
    )
