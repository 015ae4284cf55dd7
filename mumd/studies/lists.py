"""Reads the small tables that people keep by hand: users' labels, hashtags' topics and a list of words."""

import csv
import io
import re
from pathlib import Path

from mumd.consumers.columns.names import NAMES, key_of
from mumd.consumers.errors import BadInput
from mumd.consumers.files.inputs import check_readable, read_text
from mumd.errors import MumdError
from mumd.model.text.content_words import is_content
from mumd.model.text.tokeniser import tokenise
from mumd.settings.inputs import InputSettings

_DELIMITERS = ",;\t|"
_USER = ("user", *NAMES["user"].split(), "id")
_HASHTAG = ("hashtag", "hashtags", "tag", "tags")
_LABEL = ("label", "topic", "category", "class", "type", "group")
_WORD = ("word", "words", "term", "terms", "keyword", "keywords")
_TITLE_ROWS = 6  # how far down a header is looked for
_MISSING = ("", "NA", "N/A", "#N/A", "NULL", "null", "NaN", "nan")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)

Row = tuple[int, list[str]]  # a line's number and its cells


def name_key(name: str) -> str:
    """How a user is looked up: without case, the @, or the apostrophe that guards a spreadsheet's cell."""
    return name.strip().lstrip("'@").casefold()


def read_labels(path: Path, settings: InputSettings) -> dict[str, str]:
    """Labels by `name_key`."""
    pairs = _pairs(path, settings, _USER, "user,label")
    for line, user, _ in pairs:
        if _ROUNDED.fullmatch(user):
            raise MumdError(
                f"{path}, line {line}: a spreadsheet has rounded the id {user}; keep ids as text."
            )
    return _mapping(path, [(line, name_key(user), label) for line, user, label in pairs])


def read_hashtags(path: Path, settings: InputSettings) -> dict[str, str]:
    """Topics by hashtag, spelled as the tokeniser does."""
    pairs = _pairs(path, settings, _HASHTAG, "hashtag,topic")
    tags = tokenise([re.sub(r"[#＃]*([^\s,;#＃]+)", r" #\1", cell) for _, cell, _ in pairs]).as_lists()
    each = zip(pairs, tags, strict=True)
    return _mapping(path, [(line, t, topic) for (line, _, topic), some in each for t in some if t[0] == "#"])


def read_words(path: Path, settings: InputSettings) -> list[str]:
    """One a line, or with commas between. A phrase stands for those of its words that bear content."""
    rows = _rows(path, settings)
    header, column = _header(rows, _WORD, 1) or (-1, None)
    cells = [
        c for _, row in rows[header + 1 :] for c in (row if column is None else row[column : column + 1])
    ]
    entries = tokenise(cells).as_lists()
    words = [word for entry in entries for word in entry if len(entry) == 1 or is_content([word])[0]]
    if not words:
        raise MumdError(f"{path} holds no words.")
    return list(dict.fromkeys(words))


def _pairs(
    path: Path, settings: InputSettings, keys: tuple[str, ...], form: str
) -> list[tuple[int, str, str]]:
    """Each line's number, key and value. Two columns need no header."""
    rows = _rows(path, settings)
    header, key = _header(rows, keys, 2) or (-1, None)
    if header >= 0:
        filled = [column for column, name in enumerate(rows[header][1]) if name]
        value = _column(rows[header][1], _LABEL)
    else:
        filled, value = sorted({column for _, row in rows for column, cell in enumerate(row) if cell}), None
    if len(filled) != 2 and value is None:
        raise MumdError(f"{path} needs two columns, or a header that names them as {form}.")
    key = filled[0] if key is None else key
    value = next(column for column in filled if column != key) if value is None else value
    whole = [(line, row[key], row[value]) for line, row in rows[header + 1 :] if len(row) > max(key, value)]
    return [pair for pair in whole if pair[1] and pair[2] not in _MISSING]


def _mapping(path: Path, pairs: list[tuple[int, str, str]]) -> dict[str, str]:
    """Values that differ only in case are one."""
    mapping, spellings = dict[str, str](), dict[str, str]()
    for line, key, spelled in pairs:
        value = spellings.setdefault(spelled.casefold(), spelled)
        if mapping.setdefault(key, value) != value:
            raise MumdError(f"{path}, line {line}: {key} is both {mapping[key]} and {value}; keep one.")
    if not mapping:
        raise MumdError(f"{path} has no row with both columns filled in.")
    return mapping


def _header(rows: list[Row], names: tuple[str, ...], width: int) -> tuple[int, int] | None:
    """The header's place and its column with one of these names. A title may stand above it."""
    for place, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        if sum(map(bool, cells)) >= width and (column := _column(cells, names)) is not None:
            return place, column
    return None


def _column(cells: list[str], names: tuple[str, ...]) -> int | None:
    keys = [key_of(cell) for cell in cells]
    return next((keys.index(name) for name in names if name in keys), None)


def _rows(path: Path, settings: InputSettings) -> list[Row]:
    """The rows that are not empty, cut by the delimiter that divides the most of them."""
    text = _text(path, settings)
    try:
        readings = [_split(text, delimiter) for delimiter in _DELIMITERS]
    except csv.Error as error:
        raise MumdError(f"{path} is not a CSV file: {error}.") from None
    return max(readings, key=lambda rows: sum(len(cells) > 1 for _, cells in rows))


def _split(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _text(path: Path, settings: InputSettings) -> str:
    check_readable(path)
    try:
        return read_text(path, settings).decode()
    except UnicodeDecodeError:
        raise MumdError(f"{path} is not UTF-8 text: save it as CSV UTF-8, or give --encoding.") from None
    except BadInput as error:
        raise MumdError(f"{path} {error}.") from None
