import bz2
import gzip
import io
import json
import resource
import subprocess
import sys
import tarfile
import zipfile
from datetime import datetime

import fastavro
import numpy as np
import polars as pl
import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet

from mumd.consumers import limits
from mumd.consumers.files import chunks
from mumd.consumers.files.source import FileSource
from mumd.errors import MumdError
from mumd.settings.inputs import InputSettings
from tests.consumers.reading import CheckpointWriter, Outcome, lines, notes, read, texts, write
from tests.consumers.samples import POST, TIME, V1


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


PARTS = {"./b/10.bz2": bz2.compress(lines(notes(5, 9))), "./b/9": lines(notes(0, 5)), "README": b"About.\n"}


@pytest.mark.parametrize(
    "packed",
    [
        tar_of(PARTS),
        gzip.compress(tar_of(PARTS)),
        zip_of({"inner.tar": tar_of(PARTS)}),
        tar_of({"inner.zip": zip_of(PARTS)}),
    ],
    ids=["tar", "tar.gz", "tar in zip", "zip in tar"],
)
def test_a_tars_members_are_read_in_order_and_known_outside_it(packed):
    writer = CheckpointWriter()
    got = writer.read(write(packed))
    assert got.texts == texts(0, 9)
    assert got.batches[-1].progress > 0.9
    assert writer.read(write(lines(notes(5, 9)), "loose")).batches == []


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_tar_cut_short_gives_what_it_has_and_says_so(pack):
    whole, writer, got = (
        pack(tar_of({"a": lines(notes(0, 5)), "b": lines(notes(5, 2000))})),
        CheckpointWriter(),
        [],
    )
    with pytest.raises(MumdError, match="cut short"):
        source = FileSource([write(whole[: len(whole) // 2])], InputSettings())
        got.extend(map(writer.commit, source.batches(writer.positions)))
    assert Outcome(got).texts[:5] == texts(0, 5)
    assert Outcome(got).texts + writer.read(write(whole)).texts == texts(0, 2000)


def test_a_workbook_is_read_sheet_by_sheet_below_its_titles():
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Notes").write("A1", "Collected in March")
        book.add_worksheet("Blank")
        sheet = book.add_worksheet("Posts")
        sheet.write("B1", "Tweets")
        sheet.write_row("B3", ["tweet_id", "user_id", "date", "text"])
        sheet.write_row("B4", ["1500000000000000123", 4101, datetime(2022, 3, 5, 6, 7, 8), 'a, "b"\nc'])
        sheet.write_row("B5", [1500000000000000123, 4101, datetime(2022, 3, 5, 6, 7, 8), 7])
    writer = CheckpointWriter()
    got = [(post["id"], post["user"], post["time"], post["text"]) for post in writer.read("book.xlsx").posts]
    assert got == [("1500000000000000123", "4101", TIME, 'a, "b"\nc'), (None, "4101", TIME, "7")]
    assert writer.read("book.xlsx").batches == []


def test_a_workbook_that_would_not_fit_in_memory_or_a_document_is_refused():
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(MumdError, match="nearly all empty cells"):
        CheckpointWriter().read("far.xlsx")
    with pytest.raises(MumdError, match="is a document"):
        read(zip_of({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}))


def test_an_avro_file_is_read():
    schema = {
        "type": "record",
        "name": "post",
        "fields": [{"name": n, "type": "string"} for n in ("user", "text")],
    }
    packed = io.BytesIO()
    fastavro.writer(packed, schema, notes(0, 5), codec="deflate")
    assert read(packed.getvalue()).texts == texts(0, 5)


@pytest.mark.parametrize("rows", [100_000, 2 * 10**7], ids=["one text, repeated", "countless rows"])
def test_a_small_parquet_file_that_would_fill_memory_is_refused_under_a_cap(rows):
    text = "x" * (400_000 if rows < 10**6 else 1)
    _bomb(text, rows)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    done = subprocess.run(
        [sys.executable, "-m", "mumd", "inspect", "bomb"], capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "expands more than 500 times" in done.stderr


def _bomb(text, rows):
    part = min(rows, 10**6)
    column = pyarrow.DictionaryArray.from_arrays(np.zeros(part, np.int8), [text])
    table = pyarrow.table({"user": column, "text": column})
    with parquet.ParquetWriter(
        "bomb",
        table.schema,
        compression="zstd",
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=2**24,
    ) as file:
        for _ in range(rows // part):
            file.write_table(table)


def test_a_category_counts_for_every_row_that_has_it():
    text = "x" * 100_000
    pl.DataFrame({"text": pl.repeat(text, 5000, dtype=pl.Enum([text]), eager=True)}).write_parquet("posts")
    with pytest.raises(MumdError, match="expands more than 500 times"):
        CheckpointWriter().read("posts", user="ana")


def test_parquet_with_nested_tweets_is_read_as_their_format():
    pl.DataFrame([V1] * 2).write_parquet("posts")
    assert CheckpointWriter().read("posts").posts == [POST] * 2


def test_an_archive_from_before_2019_gives_each_post_once():
    month = "Grailbird.data.tweets_2022_03 = \n" + json.dumps([V1], indent=1)
    files = {"data/js/tweets/2022_03.js": month, "tweets.csv": "user,text\nme,the same again\n"}
    assert read(zip_of(files)).posts == [POST]


def test_an_archives_private_messages_are_refused_even_by_name():
    message = {"messageCreate": {"senderId": "1", "text": "a secret word or two"}}
    with pytest.raises(MumdError, match="no public posts"):
        read(
            "window.YTD.direct_messages.part0 = " + json.dumps([{"dmConversation": {"messages": [message]}}])
        )


@pytest.mark.parametrize("indent", [None, 1])
def test_a_wrapper_too_large_for_a_record_is_read_member_by_member(monkeypatch, indent):
    rows = [
        {"id": n, "from": "ana", "text": f"note {n}", "pad": "x" * 2000, "to": {"a": 1}} for n in range(1200)
    ]
    content = json.dumps({"name": "chat", "id": 9, "messages": rows, "end": True}, indent=indent)
    whole = read(content).posts
    monkeypatch.setattr(limits, "RECORD_BYTES", 3 * limits.MIB // 2)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 11 * limits.MIB // 10)
    assert read(content).posts == whole
    assert [post["text"] for post in whole] == texts(0, 1200)


def test_a_folder_is_read_without_the_state_and_snapshots_inside_it():
    write(lines(notes(0, 2)))
    for name in ("state/appendonlydir/log", "state/valkey.log", "saved/one.mumd"):
        write(lines(notes(7, 8)), name)
    assert CheckpointWriter().read(".").texts == texts(0, 2)
