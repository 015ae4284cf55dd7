"""What the readers tell the commit, so that it counts each post once."""

import random
from collections import Counter

import numpy as np
import pytest

from mumd.consumers.files import chunks
from mumd.consumers.files.occurrences import HashCounter
from mumd.errors import MumdError
from tests.consumers import samples
from tests.consumers.reading import CheckpointWriter, lines, notes, read, texts, write


def test_hashes_are_counted_across_any_blocks():
    draw, counter, seen = random.Random(1), HashCounter(), Counter()
    for _ in range(60):
        hashes, expected = [draw.randrange(50) << 58 for _ in range(draw.randrange(30))], []
        for one in hashes:
            expected.append(seen[one])
            seen[one] += 1
        assert counter.add(np.array(hashes, np.uint64)).tolist() == expected


def test_equal_rows_without_ids_are_numbered_through_a_resume_and_afresh_in_each_file(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100)
    writer, rows = CheckpointWriter(), "user,text\n" + "ana,gm\nbo,gm\n" * 20
    assert writer.read(write(rows)).column("occurrence") == [n // 2 for n in range(40)]
    assert writer.read(write(rows + "ana,gn\nana,gm\n")).column("occurrence") == [0, 20]
    assert writer.read(write("user,text\nbo,gm\nana,gm\n", "other")).column("occurrence") == [0, 0]


def test_row_numbers_do_not_identify_a_tables_rows_but_a_platforms_ids_do():
    got = read(f"tweet_id,user,text\n1,ana,gm\n2,ana,gm\n2,ana,gm\n{samples.ID},ana,gm\n")
    assert got.column("id") == ["1", "2", "2", samples.ID]
    assert got.column("occurrence") == [0, 1, 0, None]
    assert got.column("native") == [False, False, False, True]
    plain = read([{"id": 1, "user": "ana", "text": "gm"}, samples.V1])
    assert (plain.column("native"), plain.column("occurrence")) == ([None, True], [None, None])


def test_what_publish_writes_is_read_back():
    extras = {"native": True, "occurrence": 3, "edits": "8 9", "original": "6"}
    (row,) = read([{"id": None, "user": "ana", "text": "gm"} | extras]).rows
    assert {name: row[name] for name in extras} == extras


def test_a_last_row_that_may_be_cut_inside_its_author_waits_for_its_line_break():
    writer, content = CheckpointWriter(), "text,user\nfirst,ana_ruiz\nsecond,ana_ruiz\n"
    got = writer.read(write(content[:-6]))
    assert (got.column("user"), got.rejects) == (["ana_ruiz"], [("unfinished_row", 3)])
    assert [(post["user"], post["text"]) for post in writer.read(write(content)).posts] == [
        ("ana_ruiz", "second")
    ]
    assert read('text,user\nfirst,"ana"').column("user") == ["ana"]


def test_a_filter_that_lets_nothing_through_fails_and_costs_no_post():
    writer = CheckpointWriter()
    with pytest.raises(MumdError, match=r"marks none of its 3 posts with a language.*leave out --lang"):
        writer.read(write(lines(notes(0, 3))), lang=["es"])
    with pytest.raises(MumdError, match="none of its posts got through"):
        writer.read("posts", lang=["es"])
    with pytest.raises(MumdError, match=r"only posts that were left out \(too_short 3\)"):
        writer.read("posts", min_chars=50)
    assert writer.read("posts").texts == texts(0, 3)
    assert writer.read("posts").batches == []


def test_notices_alone_are_a_failure_unless_they_ask_for_something():
    with pytest.raises(MumdError, match=r"holds no posts, only notices \(limit 1, empty_page 1\)"):
        read([{"limit": {}}, {"feed": [], "cursor": "x"}])
    assert CheckpointWriter().read("posts", write(lines(notes(0, 1)), "more")).texts == texts(0, 1)
    assert len(read([{"delete": {"status": {"id": 1}}}]).changes) == 1
