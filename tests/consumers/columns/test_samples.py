"""Invented files in the shapes of real tools, each with its number of posts and its first one."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from tests.consumers.reading import CheckpointWriter

FOLDER = Path(__file__).parent / "samples"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_tools_file_is_read_rightly(name):
    expected = EXPECTED[name]
    got = CheckpointWriter().read(FOLDER / name, field=expected.get("field", []))
    first = got.posts[0]
    assert (len(got.posts), got.rejects) == (expected["posts"], [])
    assert [first["id"], first["user"], first["text"]] == [expected[key] for key in ("id", "user", "text")]
    assert first["time"] == datetime.fromisoformat(expected["time"])
