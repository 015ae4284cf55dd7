"""When two posts of one author are the same post. All these hashes are part of the stored format.

A post's number comes from its id, and rises with the id wherever that ends in a counter. Without a usable
id it comes from the time, the text and the count of equal rows before it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from mumd.arrays import Bytes, Ints, Keys, Mask, bounds_of
from mumd.model.hashing import keys_of, mix, utf8_of
from mumd.model.jit import kernel
from mumd.records import OPTIONAL_SCHEMA
from mumd.state.profiles.pages import DATED, DELETED_MARK, EDIT_MARK, RECORD, Pages, Records
from mumd.state.redis.keys import DAY

NEW, REPEAT, DELETED_BEFORE = 0, 1, 2

_PRIME = np.uint64(0x100000001B3)
_DIGITS = 19  # they always fit in 64 bits
_TID = 13  # characters of base 32 in the key of a Bluesky record, which is a time
_ROW_NUMBERS = 1 << 32
_BLOCK = 256  # bytes of text that are hashed as one sum of products


def identified(posts: pl.DataFrame) -> pl.DataFrame:
    """Adds any optional column that is missing, and these. The times are in seconds.

    `author` and `key` are hashes of the author, and of the author with the id. `number`, `stamp` and `check`
    go into the post's record. `exact` is a hash of all that tells the post from others.
    """
    size = len(posts)
    missing = (pl.Series(name, [None], kind) for name, kind in OPTIONAL_SCHEMA.items() if name not in posts)
    posts = posts.hstack([column.new_from_index(0, size) for column in missing])
    authors, numbers, texts = keys_of(posts["user"]), numbers_of(posts["id"]), _text_hashes(posts["text"])
    seconds = posts["time"].to_numpy()
    dated = ~np.isnan(seconds)
    stamps = np.where(dated, seconds, (texts >> np.uint64(16)) % np.uint64(DATED)).astype(np.uint32)
    # A row that its reader has numbered among its equals has no id that can be relied on.
    if (by_content := ~present(posts["id"]) | present(posts["occurrence"])).any():
        milliseconds = np.rint(np.nan_to_num(seconds) * 1000).astype(np.uint64)
        hashes = combined(combined(texts, milliseconds), posts["occurrence"].fill_null(0).to_numpy())
        in_time = (stamps.astype(np.uint64) << np.uint64(32)) | (hashes >> np.uint64(32))
        numbers = np.where(by_content, np.where(dated, in_time, hashes), numbers)
    native, keys = posts["native"].to_numpy().astype(np.bool_) & ~by_content, combined(authors, numbers)
    exact = np.where(native, keys, combined(keys, texts + stamps))
    columns: dict[str, Keys | Ints | Mask] = {
        "author": authors,
        "key": keys,
        "number": numbers,
        "stamp": stamps,
        "exact": exact,
    }
    columns |= {"check": texts.astype(np.uint16), "native": native}
    return pl.DataFrame(posts.to_dict() | {name: pl.Series(name, values) for name, values in columns.items()})


def present(column: pl.Series) -> Mask:
    """Which values are not null. Most columns have all or none, and then polars need not be asked."""
    nulls = column.null_count()
    return column.is_not_null().to_numpy() if 0 < nulls < len(column) else np.full(len(column), not nulls)


def records_of(posts: pl.DataFrame) -> Records:
    """They have no topics yet."""
    records = np.zeros(len(posts), RECORD)
    for name, column in (("number", "number"), ("time", "stamp"), ("check", "check")):
        records[name] = posts[column].to_numpy()
    return records


def numbers_of(ids: pl.Series | Sequence[str]) -> Keys:
    data, bounds = utf8_of(pl.Series(ids, dtype=pl.String))
    numbers = np.empty(len(ids), np.uint64)
    _number_ids(data, bounds, numbers)
    return numbers


def combined(first: Keys, second: Keys | Ints) -> Keys:
    hashes = np.empty(len(first), np.uint64)
    _combine(first.astype(np.uint64), second.astype(np.uint64), hashes)
    return hashes


def _text_hashes(texts: pl.Series) -> Keys:
    """Saving a file with other line endings does not change them."""
    data, bounds = utf8_of(texts)
    hashes = np.empty(len(texts), np.uint64)
    _hash_texts(data, bounds, np.empty(_BLOCK, np.uint64), hashes)
    return hashes


def find(pages: Pages, located: Ints, numbers: Keys) -> tuple[Ints, Ints]:
    """Where the records with each number start in its page, or would start, and how many there are."""
    starts, counts = np.empty(len(numbers), np.int64), np.empty(len(numbers), np.int64)
    _search(pages.records["number"].copy(), bounds_of(pages.sizes), located, numbers.copy(), starts, counts)
    return starts, counts


def judge(pages: Pages, located: Ints, records: Records, native: Mask, kept: Mask) -> tuple[Ints, Ints]:
    """Whether each post is NEW, a REPEAT or DELETED_BEFORE, and its place among the stored records.

    The posts are sorted by page, number and arrival. One that is not `kept` makes no later one a repeat.
    """
    places, counts = find(pages, located, records["number"])
    verdicts = np.empty(len(records), np.int8)
    _judge(pages.records.copy(), places, counts, located, records, native, kept, verdicts)
    return verdicts, places


@kernel
def _judge(
    stored: Records,
    places: Ints,
    counts: Ints,
    pages: Ints,
    new: Records,
    native: Mask,
    kept: Mask,
    out: Ints,
) -> None:
    for row in range(len(new)):
        out[row] = NEW
        for at in range(places[row], places[row] + counts[row]):
            mark = stored[at]["weights"][0]
            if mark == DELETED_MARK:
                out[row] = DELETED_BEFORE
            elif out[row] == NEW and (native[row] or mark == EDIT_MARK or _agree(stored[at], new[row])):
                out[row] = REPEAT
        at = row - 1
        while (
            out[row] == NEW
            and at >= 0
            and pages[at] == pages[row]
            and new[at]["number"] == new[row]["number"]
        ):
            if kept[at] and out[at] == NEW and (native[row] or _agree(new[at], new[row])):
                out[row] = REPEAT
            at -= 1


@kernel
def _agree(one: Records, other: Records) -> bool:
    """Whether the times or the texts are equal. A row number and a bare date say too little."""
    same_time, same_text = one["time"] == other["time"], one["check"] == other["check"]
    if max(one["time"], other["time"]) < DATED:
        return bool(same_time and same_text)
    return bool(same_text or (same_time and (one["time"] % DAY != 0 or one["number"] >= _ROW_NUMBERS)))


@kernel
def _search(stored: Keys, bounds: Ints, pages: Ints, numbers: Keys, starts: Ints, counts: Ints) -> None:
    for row in range(len(numbers)):
        low, end = bounds[pages[row]], bounds[pages[row] + 1]
        high = end
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if stored[middle] < numbers[row] else (low, middle)
        while high < end and stored[high] == numbers[row]:
            high += 1
        starts[row], counts[row] = low, high - low


@kernel
def _number_ids(data: Bytes, bounds: Ints, numbers: Keys) -> None:
    """The counter at the end of each id, plus a hash of whatever comes before it."""
    for row in range(len(numbers)):
        start, end = bounds[row], bounds[row + 1]
        split, number = end - _TID, np.uint64(0)
        is_tid = split > start and data[split - 1] == ord("/") and data[split] <= ord("b")
        for at in range(split, end if is_tid else split):
            is_digit = ord("2") <= data[at] <= ord("7")
            is_tid &= is_digit or ord("a") <= data[at] <= ord("z")
            number = number * np.uint64(32) + np.uint64(data[at] - (ord("2") if is_digit else ord("a") - 6))
        if not is_tid:
            split, number = end, np.uint64(0)
            while split > max(start, end - _DIGITS) and ord("0") <= data[split - 1] <= ord("9"):
                split -= 1
            while split < end and data[split] == ord("0"):
                split += 1
            for at in range(split, end):
                number = number * np.uint64(10) + np.uint64(data[at] - ord("0"))
        prefix = np.uint64(is_tid)
        for at in range(start, split):
            prefix = (prefix ^ np.uint64(data[at])) * _PRIME
        numbers[row] = mix(prefix) + number


@kernel
def _hash_texts(data: Bytes, bounds: Ints, factors: Keys, hashes: Keys) -> None:
    for at in range(_BLOCK):
        factors[at] = mix(np.uint64(at + 1))
    for row in range(len(hashes)):
        total, place = np.uint64(0), 0
        for byte in data[bounds[row] : bounds[row + 1]]:
            if byte != ord("\r"):
                total += factors[place] * np.uint64(byte)
                place += 1
                if place == _BLOCK:
                    total, place = mix(total), 0
        hashes[row] = mix(total)


@kernel
def _combine(first: Keys, second: Keys, hashes: Keys) -> None:
    for row in range(len(hashes)):
        hashes[row] = mix(mix(first[row] + _PRIME) + second[row])
