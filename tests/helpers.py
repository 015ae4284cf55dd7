"""Small tools that many tests share."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from mumd.query.reader import Profiles
from mumd.settings.state import StateSettings
from mumd.state.redis.client import Store
from mumd.state.snapshots.archive import open_archive
from mumd.state.snapshots.restore import restore_model

MUMD = [sys.executable, "-m", "mumd"]


def mumd(*arguments, check=True, **options):
    """Run the command as a user would."""
    done = subprocess.run([*MUMD, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def flags(place):
    return [word for name, value in place.items() for word in (f"--{name}", str(value))]


def open_store(place):
    return Store(StateSettings(**place), create=True)


def post_counts(place):
    with Profiles(**place) as profiles:
        return {profile.user: profile.posts for profile in profiles}


def status_of(place):
    with Profiles(**place) as profiles:
        return profiles.status()


def counts_in(posts):
    return dict(posts.group_by("user").len().iter_rows())


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


@contextmanager
def redis_server(binary, folder, *options):
    """A server of one's own, on a Unix socket. Yields its URL."""
    url = f"unix://{folder}/r.sock"
    settings = ["--port", "0", "--unixsocket", f"{folder}/r.sock", "--save", "", "--appendonly", "yes"]
    server = subprocess.Popen([binary, *settings, *options], cwd=folder, stdout=subprocess.DEVNULL)

    def answers():
        with suppress(redis.ConnectionError), redis.Redis.from_url(url, retry=None) as client:
            try:
                return client.ping()
            except redis.AuthenticationError:
                return True

    try:
        wait_until(answers)
        yield url
    finally:
        server.kill()
        server.wait()


def restore(place, snapshot):
    with open_archive(Path(snapshot)) as archive, open_store(place) as store:
        restore_model(store, archive)
