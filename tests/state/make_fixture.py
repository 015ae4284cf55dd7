"""Stores a state, a backup and a snapshot of the present format: python -m tests.state.make_fixture

Run it once, when a new format is final. The state has two shards. It holds a generated stream after
`--warm-up 1000`, with topic 0 renamed and wonk_2 forgotten, and the events below.
"""

import json
import shutil
import tempfile
from pathlib import Path

import mumd
from mumd.state.models.topic_names import rename_topic
from mumd.state.profiles.erasure import forget
from mumd.state.redis.embedded import LOG_FOLDER
from mumd.state.redis.keys import FORMAT
from mumd.state.snapshots.backup import write_backup
from mumd.state.snapshots.model_snapshots import manifest_of, save_model
from tests.helpers import open_store
from tests.state.test_formats import FORMAT_1, POSTS, POSTS_FILE, answers_of


def tweet(number, user, handle):
    author, time = {"id_str": user, "screen_name": handle}, f"Mon Mar 31 10:{number % 60:02}:00 +0000 2025"
    return {"id_str": str(1000 + number), "user": author, "created_at": time, "text": POSTS["text"][number]}


# Several pages of records, a new handle, a handle that passes on, a deletion and a hidden account.
EVENTS = [
    *(tweet(number, "11", "Heavy") for number in range(10, 250)),
    *(tweet(*facts) for facts in [(1, "12", "Old"), (2, "12", "New"), (3, "13", "old"), (4, "14", "Shy")]),
    {"delete": {"status": {"id_str": "1010", "user_id_str": "11"}}},
    {"user_protect": {"id": 14, "timestamp_ms": "1743500000000"}},
]


def main():
    folder = FORMAT_1.with_name(f"format-{FORMAT}")
    folder.mkdir()
    with tempfile.TemporaryDirectory() as state:
        place = {"state": state, "snapshot_every": 0}
        mumd.replay(POSTS_FILE, warm_up=1000, shards=2, **place)
        mumd.replay(EVENTS, **place)
        with open_store({"state": state}) as store:
            rename_topic(store, 0, "Named by a user")
            forget(store, ["wonk_2"])
            write_backup(store, folder / "full.mumd", manifest_of(store, "full"))
            save_model(store, folder / "model.mumd")
            (folder / "answers.json").write_text(json.dumps(answers_of(mumd.Profiles.of(store))))
        shutil.copytree(Path(state, LOG_FOLDER), folder / "state" / LOG_FOLDER)


if __name__ == "__main__":
    main()
