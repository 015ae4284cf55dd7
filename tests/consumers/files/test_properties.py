import contextlib
import csv
import io
import json
import re
from unittest import mock

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mumd.consumers.files import chunks
from mumd.errors import MumdError
from mumd.records import OPTIONAL_SCHEMA, POST_SCHEMA
from tests.consumers import samples
from tests.consumers.reading import lines, messages, read

quick = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
AWKWARD = st.sampled_from([*'",;\t\n\\{}[] ', "\u2028", "\ud83d", "\ude00", "&amp;", "😀"])
TEXTS = st.lists(AWKWARD | st.characters(exclude_characters="\r\x1a"), max_size=12).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "text", "*", ""]), inner)
    ),
    max_leaves=4,
)
RECORDS = [*samples.POSTS.values(), samples.jetstream_v1(1), samples.jetstream_v2(1), samples.toot("a")]


def whole(text):
    """Halves of an emoji are joined where they meet, and replaced where they do not."""
    return re.sub("[\ud800-\udfff]", "\ufffd", json.loads(json.dumps(text)))


def as_csv(posts):
    text = io.StringIO()
    csv.writer(text).writerows([["user", "text"], *([post["user"], whole(post["text"])] for post in posts)])
    return text.getvalue()


@quick
@given(
    st.lists(TEXTS, min_size=1, max_size=6),
    st.sampled_from([lines, json.dumps, as_csv]),
    st.integers(16, 200),
)
def test_any_text_comes_back_whole_wherever_the_chunks_end(texts, saved, chunk_bytes):
    texts = [text + "." for text in texts]
    with mock.patch.object(chunks, "CHUNK_BYTES", chunk_bytes):
        got = read(saved([{"user": "ana", "text": text} for text in texts]))
    assert (got.texts, got.rejects) == ([whole(text) for text in texts], [])


@st.composite
def spoiled(draw):
    record = inner = json.loads(json.dumps(draw(st.sampled_from(RECORDS))))
    key = draw(st.sampled_from(list(inner)))
    while isinstance(inner[key], dict) and inner[key] and draw(st.booleans()):
        inner = inner[key]
        key = draw(st.sampled_from(list(inner)))
    inner[key] = draw(VALUES)
    return record


@quick
@given(st.lists(spoiled() | VALUES | st.binary(max_size=20), max_size=6), st.sampled_from([1, 40]))
def test_no_message_raises_or_spoils_its_neighbours(others, count):
    sound = samples.PLAIN | {"text": "sound"}
    got = messages([sound, *others, *[sound] * count])
    assert got.batches[0].posts.drop("record").schema == POST_SCHEMA | OPTIONAL_SCHEMA
    assert [post for post in got.posts if post["text"] == "sound"] == [samples.POST | {"text": "sound"}] * (
        count + 1
    )
    assert all(post["user"] and post["text"] is not None for post in got.posts)


@quick
@given(
    st.sampled_from([lines, json.dumps, as_csv]),
    st.integers(0, 120),
    st.binary(max_size=4) | st.sampled_from([b'"', b"\r", b"}"]),
)
def test_a_damaged_file_gives_sound_posts_or_one_sentence(saved, place, damage):
    content = saved([{"user": "ana", "text": 'one, "two"\nthree'}] * 4)
    content = content if isinstance(content, bytes) else content.encode()
    with contextlib.suppress(MumdError):
        got = read(content[:place] + damage + content[place + 1 :])
        assert all(post["user"] and post["text"] is not None for post in got.posts)
        assert len(got.posts) == 4 or got.rejects or len("".join(got.texts)) > 4 * 16
