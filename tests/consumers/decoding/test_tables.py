import csv
import io
from datetime import UTC, datetime

import polars as pl
import pytest

from mumd.consumers.frames import FrameSource
from mumd.errors import MumdError
from mumd.settings.inputs import InputSettings
from tests.consumers.reading import CheckpointWriter, messages, read
from tests.consumers.samples import ESCAPED, HANDLE, ID, ISO, POST, TIME, USER, V1

TEXTS = ['she said "no", twice;\nthen left', "año\tnuevo | 🎉", '"quoted"']
ROWS = [["id", "user", "time", "text"], *([f"{n}", f"user{n}", ISO, text] for n, text in enumerate(TEXTS))]
CLEAN = [
    {"id": f"{n}", "user": f"user{n}", "handle": None, "time": TIME, "text": t} for n, t in enumerate(TEXTS)
]


def table(rows=ROWS, **style):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | style).writerows(rows)
    return text.getvalue()


SAVED = {
    "semicolons": table(delimiter=";"),
    "tabs in UTF-16": table(delimiter="\t").encode("utf-16"),
    "bars, all quoted": table(delimiter="|", quoting=csv.QUOTE_ALL),
    "BOM and CRLF": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "bare returns": table().replace("\n", "\r"),
    "no last line end": table().rstrip("\n"),
    "title and notes": 'Tweets of "March\nsep=;\n\n' + table(delimiter=";"),
    "empty rows": table([ROWS[0], [], ROWS[1], [""] * 4, *ROWS[2:], []]),
    "joined files": table([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "other names": table(
        [["^.*$", " ID", "Screen Name", "Created At", "FULL_TEXT"], *([7, *row] for row in ROWS[1:])]
    ),
    "spaces": "".join(", ".join(table([[cell]]).strip() for cell in row) + "\n" for row in ROWS),
    "backslashes": table(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_posts_however_it_was_saved(name):
    got = read(SAVED[name])
    assert (got.posts, got.rejects) == (CLEAN, [])


def test_quotation_marks_in_unquoted_text_swallow_no_rows():
    said = ['"Hello', 'a 5" nail', '"Yes" he said', "plain", 'goodbye"', '"never closed', "last"]
    assert read("user\ttext\n" + "".join(f"ana\t{text}\n" for text in said)).texts == said


def test_a_row_with_too_many_cells_is_rejected_with_its_line_rather_than_cut():
    got = read('user,text\nana,"two\nlines"\nbo,rain, then sun\ncy,fine\n')
    assert (got.texts, got.rejects) == (["two\nlines", "fine"], [("bad_row", 4)])


TOOLS = {
    "twarc-csv": {
        "id": "7", "conversation_id": "7", "author_id": USER, "author.username": HANDLE, "created_at": ISO,
        "author.created_at": "2009-01-01", "text": ESCAPED, "edit_history_tweet_ids": f'["{ID}", "7"]',
    },
    "twint": {
        "id": ID, "created_at": "2022-03-05 11:37:08 IST", "date": "2022-03-05", "time": "11:37:08",
        "timezone": "+0530", "user_id": USER, "username": HANDLE, "name": "Ana", "tweet": ESCAPED,
    },
    "rtweet": {
        "user_id": f"x{USER}", "status_id": f"x{ID}", "created_at": "2022-03-05 06:07:08",
        "screen_name": HANDLE, "text": "cut", "retweet_text": ESCAPED,
    },
    "mongoexport": {
        "_id": "ObjectId(1)", "id_str": ID, "user.id_str": USER, "user.screen_name": HANDLE,
        "created_at": ISO, "text": "cut", "extended_tweet.full_text": ESCAPED,
    },
    "pandas with a column of dicts": {
        "id_str": ID, "created_at": ISO, "text": "cut", "user": repr(V1["user"]),
        "retweeted_status": repr(V1),
    },
}  # fmt: skip


@pytest.mark.parametrize("name", TOOLS)
def test_each_tools_table_gives_the_post(name):
    assert read(table([TOOLS[name].keys(), TOOLS[name].values()])).posts == [POST]


def test_sentiment140_needs_no_header_and_other_tables_can_be_numbered():
    row = b'"0","7","Fri Mar 04 22:07:08 PST 2022","NO_QUERY","ana","&quot;caf\xe9"\n'
    assert (
        read(row * 2).posts
        == [{"id": "7", "user": "ana", "handle": None, "time": TIME, "text": '"caf\ufffd'}] * 2
    )
    assert read("1,ana,one\n2,bo,two\n", field=["user=2", "text=3"]).texts == ["one", "two"]
    with pytest.raises(MumdError, match="number the columns") as error:
        read("1,ana,a secret\n")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("ruined", [["9.06E+17"] * 3, [f"9060000000000{n}0000" for n in range(3)]])
def test_ids_ruined_by_a_spreadsheet_merge_nobody(ruined):
    rows = [[number, number, name, "hi"] for number, name in zip(ruined, ["ana", "bo", ""], strict=True)]
    got = read(table([["id", "user_id", "username", "text"], *rows, ["12.0", '="13"', "cy", "hi"]]))
    assert [(post["id"], post["user"]) for post in got.posts] == [(None, "ana"), (None, "bo"), ("12", "13")]
    assert got.rejects == [("ruined_id", 4)]


def test_a_missing_column_is_named_with_the_flag_that_mends_it():
    writer, content = CheckpointWriter(), "Export\nwho,said,when\nana,hello,\n"
    with pytest.raises(MumdError, match=r"line 2 has no text among who, said, when.*--field text=NAME"):
        read(content)
    with pytest.raises(MumdError, match="--field user=NAME, or give one with --user"):
        writer.read("posts", field=["text=said"])
    assert writer.read("posts", field=["text=said", "user=who"]).texts == ["hello"]


def test_another_encoding_is_asked_for_but_one_damaged_row_is_only_rejected():
    content = "user,text\nana,año\nbo,niño\ncy,más\n"
    with pytest.raises(MumdError, match=r"not UTF-8 at line 2.*--encoding"):
        read(content.encode("cp1252"))
    assert read(content.encode("cp1252"), encoding="cp1252").texts == ["año", "niño", "más"]
    assert read(content.encode() + b"di,\xff\n").rejects == [("bad_encoding", 5)]


def dated(*times):
    return table([["user", "text", "date"], *(["ana", "hi", time] for time in times)])


def test_times_are_read_in_every_common_spelling():
    spellings = [
        "2022-03-15T18:07:00Z", "2022-03-15 13:07:00 -0500", "2022-03-15 23:37:00.000+05:30",
        "2022/03/15 18:07", "Tue Mar 15 18:07:00 +0000 2022", "Tue Mar 15 11:07:00 PDT 2022",
        "Tue, 15 Mar 2022 18:07:00 GMT", "March 15th, 2022 at 6:07 p.m.", "6:07 PM - 15 Mar 2022",
        "Mar 15, 2022 · 6:07 PM UTC", "15-Mar-22 18:07", "15.03.2022 18:07:00", "15/3/22 18:07",
        "20220315T180700Z", "1647367620", "1647367620000.0", "1647367620000000", "44635.754861",
        "Tue Mar 15 2022 19:07:00 GMT+0100 (Central European Standard Time)",
    ]  # fmt: skip
    got = read(dated(*spellings)).column("time")
    assert dict(zip(spellings, got, strict=True)) == dict.fromkeys(
        spellings, datetime(2022, 3, 15, 18, 7, tzinfo=UTC)
    )


def test_a_time_that_cannot_be_known_is_null_and_costs_no_post():
    unknown = ["", "soon", "2022-02-30", "2022-03-15 25:00", "2022-03-15 18:07 IST", "1.65E+12", "0", "18:07"]
    assert read(dated(*unknown)).column("time") == [None] * len(unknown)


def test_a_date_and_a_time_in_two_columns_are_joined():
    assert read("user,text,Date,Time\nana,hi,2022-03-05,06:07:08\n").column("time") == [TIME]


def test_day_and_month_are_never_guessed():
    def months(content, **settings):
        return [time.month for time in read(content, **settings).column("time")]

    with pytest.raises(MumdError, match=r"01/02/2024 on line 2.*--date-order"):
        read(dated("01/02/2024"))
    assert months(dated("01/02/2024"), date_order="dmy") == [2]
    assert months(dated("01/02/2024", "01/13/2024")) == [1, 1]
    assert months(dated("01/02/2024", "13/02/2024")) == [2, 2]
    assert messages([{"user": "a", "text": "b", "time": "01/02/2024"}]).column("time") == [None]


FRAME = pl.DataFrame([POST | {"id": int(ID), "label": [1]}] * 3)


def test_parquet_is_read_with_its_types_and_known_however_it_is_compressed():
    writer = CheckpointWriter()
    FRAME.write_parquet("a")
    FRAME.write_parquet("b", compression="gzip", row_group_size=1)
    assert writer.read("a", "b").posts == [POST] * 3


@pytest.mark.parametrize("data", [lambda: FRAME, lambda: iter(FRAME.to_dicts()), lambda: [V1] * 3])
def test_frames_and_dicts_are_read_once(data):
    writer = CheckpointWriter()
    for expected in ([POST] * 3, []):
        source = FrameSource(data(), InputSettings(), 2)
        assert writer.drain(source).posts == expected
        source.close()
