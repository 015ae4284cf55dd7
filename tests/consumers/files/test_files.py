import bz2
import gzip
import itertools
import json
import lzma
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest
from backports import zstd

from mumd.consumers import limits
from mumd.consumers.files import chunks
from mumd.consumers.files.source import FileSource
from mumd.errors import MumdError
from mumd.settings.inputs import InputSettings
from tests.consumers.reading import CheckpointWriter, Outcome, lines, notes, read, texts, write
from tests.consumers.samples import V1

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def as_csv(records):
    return ("user,text\n" + "".join(f'{post["user"]},"{post["text"]}"\n' for post in records)).encode()


SYNTAXES = [lines, as_csv, lambda records: json.dumps(records, indent=1).encode()]


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_file_renamed_or_recompressed_is_not_read_again(compress):
    writer, content = CheckpointWriter(), lines(notes(0, 60))
    in_two_members = compress(content[:777]) + compress(content[777:])
    assert writer.read(write(in_two_members, "packed"), write(content, "copy")).texts == texts(0, 60)
    assert writer.read(write(content, "renamed")).batches == []


@pytest.mark.parametrize("saved", SYNTAXES)
def test_a_grown_file_is_read_on_and_its_old_copy_is_still_known(saved):
    writer = CheckpointWriter()
    assert writer.read(write(saved(notes(0, 40)), "old")).texts == texts(0, 40)
    assert writer.read(write(saved(notes(0, 90)))).texts == texts(40, 90)
    assert writer.read("old", "posts").batches == []


@pytest.mark.parametrize("saved", SYNTAXES)
def test_a_file_that_opens_alike_but_differs_later_is_new(saved):
    writer = CheckpointWriter()
    writer.read(write(saved(notes(0, 80)), "first"))
    assert writer.read(write(saved(notes(0, 1) + notes(100, 140)))).texts == texts(0, 1) + texts(100, 140)
    assert writer.read(write(saved(notes(0, 1) + notes(100, 150))), "first").texts == texts(140, 150)


@pytest.mark.parametrize("saved", SYNTAXES)
def test_a_resumed_run_cuts_the_same_batches(saved):
    path, writer = write(saved(notes(0, 100))), CheckpointWriter()
    source = FileSource([path], InputSettings(), 30)
    begun = [writer.commit(batch) for batch in itertools.islice(source.batches(writer.positions), 2)]
    got = Outcome(begun + writer.drain(source).batches)
    assert ([len(batch.posts) for batch in got.batches], got.texts) == ([30, 30, 30, 10], texts(0, 100))
    progress = [batch.progress for batch in got.batches]
    assert progress == pytest.approx([0.3, 0.6, 0.9, 1], abs=0.05)


@pytest.mark.parametrize("saved", SYNTAXES)
def test_a_file_read_at_every_stage_of_its_writing_gives_each_post_once(saved):
    writer, content = CheckpointWriter(), saved(notes(0, 3))
    first_whole = content.index(b"note 0") + 10
    stages = [writer.read(write(content[:size])) for size in range(first_whole, len(content) + 1)]
    assert [text for stage in stages for text in stage.texts] == texts(0, 3)
    assert {reason for stage in stages for reason, _ in stage.rejects} - {"no_text"} == {"cut_short"}


def test_a_cut_line_is_reported_once():
    writer = CheckpointWriter()
    assert writer.read(write(lines(notes(0, 3))[:-5])).rejects == [("cut_short", 3)]
    assert writer.read("posts").batches == []


def test_bad_lines_keep_their_numbers_through_a_resume():
    writer, start = CheckpointWriter(), lines(notes(0, 50))
    writer.read(write(start.rstrip()))
    got = writer.read(write(start + b"\n{oops\n" + lines([{"user": "a"}, *notes(50, 60)])))
    assert (got.texts, got.rejects) == (texts(50, 60), [("invalid_json", 52), ("no_text", 53)])
    assert got.batches[0].rejects[0].record == b"{oops\n"


def test_other_filters_on_a_file_already_read_are_refused():
    writer = CheckpointWriter()
    assert writer.read(write(lines(notes(0, 20))), min_chars=7).skipped == {"too_short": 10}
    with pytest.raises(MumdError, match="read before with --min-chars 7"):
        writer.read("posts")
    assert writer.read("posts", min_chars=7).batches == []


def test_an_unusable_file_stays_unconsumed_and_holds_up_no_other():
    writer, got = CheckpointWriter(), []
    paths = [write(lines([{"user": "a", "said": "b"}] * 9), "odd"), write(lines(notes(0, 5)))]
    with pytest.raises(
        MumdError, match="odd has no usable post: line 1, like 8 more, has no text among user, said"
    ):
        got.extend(map(writer.commit, FileSource(paths, InputSettings(), 2).batches(writer.positions)))
    assert Outcome(got).texts == texts(0, 5)
    assert writer.read("odd", field=["text=said"]).texts == ["b"] * 9


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"[]", "holds no posts"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01", "neither JSON nor a table"),
        (b"PK\x03\x04 and no more", "damaged zip"),
        (b"PAR1 and no more", "damaged Parquet"),
        (b"\x1f\x8b\x08 and no more, nor anything like it", "cut short|damaged"),
        (b'[{"user": "a", "text": "b},\n{"user": "c"}]', "unmatched quote"),
    ],
)
def test_a_file_that_is_not_posts_says_what_it_is(content, cause):
    with pytest.raises(MumdError, match=cause):
        read(content)


def test_a_missing_file_is_refused_before_anything_is_read():
    with pytest.raises(MumdError, match="absent: no such file"):
        FileSource([write(lines(notes(0, 1))), Path("absent")], InputSettings())


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_download_cut_short_says_so_and_is_read_on_once_whole(compress):
    writer, got = CheckpointWriter(), []
    packed = compress(lines(notes(0, 50))) + compress(lines(notes(50, 100)))
    with pytest.raises(MumdError, match="cut short"):
        source = FileSource([write(packed[:-40])], InputSettings())
        got.extend(map(writer.commit, source.batches(writer.positions)))
    assert len(Outcome(got).texts) >= 50
    assert Outcome(got).texts + writer.read(write(packed)).texts == texts(0, 100)


def test_folders_and_zips_are_read_in_order_past_what_is_not_posts():
    files = {"part10.jsonl": lines(notes(2, 3)), "part2.gz": gzip.compress(as_csv(notes(1, 2)))}
    files |= {"a/first": lines(notes(0, 1)), "README": b"About these.\n", ".hidden": lines(notes(8, 9))}
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name, content in files.items():
            archive.write(write(content, f"all/{name}"))
    assert CheckpointWriter().read("all").texts == CheckpointWriter().read("all.zip").texts == texts(0, 3)


@pytest.mark.parametrize("saved", [lines, as_csv])
def test_a_huge_line_is_one_bad_record(saved, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 5000)
    writer, huge = CheckpointWriter(), {"user": "a", "text": "x" * 30_000}
    got = writer.read(write(saved([*notes(0, 2), huge, *notes(2, 4)])))
    assert (got.texts, got.rejects) == (texts(0, 4), [("too_large", 3 + (saved is as_csv))])
    assert writer.read("posts").batches == []


def test_long_values_and_deep_nesting_are_bad_records(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2**22)
    long = [{"user": "a", "text": "x" * (limits.TEXT_BYTES + 1)}, {"user": "a" * 513, "text": "x"}]
    deep = b'{"user": "a", "text": "b", "c": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n"
    got = read(lines(notes(0, 1) + long) + deep)
    assert (got.texts, got.rejects) == (texts(0, 1), [("too_large", 2), ("too_large", 3), ("too_deep", 4)])


def test_a_file_that_expands_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_GRACE_BYTES", 10_000)
    with pytest.raises(MumdError, match="expands more than 500 times"):
        read(bz2.compress(lines(notes(0, 1)) + b"\n" * 10**6))


@pytest.fixture
def pipe(monkeypatch):
    """Makes standard input a new pipe, and returns the end to write to."""
    ends = []

    def connect():
        reading, writing = os.pipe()
        ends.extend([os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0)])
        monkeypatch.setattr(sys, "stdin", ends[-2])
        return ends[-1]

    monkeypatch.setattr(chunks, "PIPE_WAIT_S", 0.05)
    yield connect
    for end in ends:
        end.close()


def test_standard_input_is_known_by_its_content_too(pipe):
    writer = CheckpointWriter()
    writer.read(write(lines(notes(0, 80))))
    for records, new in [
        (notes(0, 90), texts(80, 90)),
        (notes(0, 1) + notes(200, 299), texts(0, 1) + texts(200, 299)),
    ]:
        with pipe() as end:
            end.write(gzip.compress(lines(records)))
        assert writer.read("-").texts == new


@pytest.mark.parametrize("saved", [lines, as_csv])
def test_a_slow_pipe_hands_over_its_posts_while_it_is_open(pipe, saved):
    writer, content = pipe(), saved(notes(0, 2))
    writer.write(content[:7])
    threading.Timer(0.1, writer.write, [content[7:]]).start()
    batches = FileSource([Path("-")], InputSettings()).batches(lambda prefix: {})
    assert next(batches).posts["text"].to_list() == texts(0, 2)


def test_after_a_refused_commit_a_pipe_yields_again_what_was_not_stored(pipe):
    with pipe() as writer:
        writer.write(lines(notes(0, 50)))
    writer, source = CheckpointWriter(), FileSource([Path("-")], InputSettings(), 10)
    drawn = list(itertools.islice(source.batches(writer.positions), 4))
    source.committed(writer.commit(drawn[0]).offsets)
    writer.commit(drawn[1])  # stored, but its answer was lost
    assert writer.drain(source).texts == texts(20, 50)


def test_inspect_prints_posts_safely_and_is_quiet_on_a_closed_pipe():
    write(lines([V1, {"user": "a", "text": "\x1b[2J\x9b\u202e"}, {"limit": {}}]) + b"oops\n")
    command = [sys.executable, "-m", "mumd", "inspect"]
    done = subprocess.run([*command, "posts"], capture_output=True, text=True, check=True)
    first, second = done.stdout.splitlines()
    assert json.loads(first)["handle"] == "ana"
    assert second == r'{"id":null,"user":"a","time":null,"text":"\u001b[2J\u009b\u202e"}'
    for remark in ("twitter-v1, plain", "posts: 2, 1 without an id", "limit 1", "invalid_json 1; line 4"):
        assert remark in done.stderr
    assert os.listdir() == ["posts"]  # noqa: PTH208
    with subprocess.Popen([*command, "posts"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as closed:
        closed.stdout.close()
        assert (closed.stderr.read(), closed.wait()) == (b"", 0)


@pytest.mark.parametrize(("authors", "largest"), [(50, 8000), (60_000, 2000)])
def test_a_batch_is_smaller_where_every_post_has_another_author(tmp_path, monkeypatch, authors, largest):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50_000)
    path = tmp_path / "posts.csv"
    path.write_text("user,text\n" + "".join(f"u{row % authors},hello\n" for row in range(60_000)))
    batches = FileSource([path], InputSettings(), 8000).batches(lambda prefix: {})
    sizes = [len(batch.posts) for batch in batches]
    assert (sum(sizes), max(sizes)) == (60_000, largest)
