"""Undoes what Python, R and web pages did to values on their way into a table."""

import ast
import contextlib
import html
import re
import warnings
from collections.abc import Callable, Iterator

import polars as pl

from mumd.consumers.formats.base import ESCAPES, html_text

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
LITERAL = rf"^[bu]{_STRING}$"  # Python's printed bytes, or Python 2's printed text
_BACKSLASHED = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5})|(.))")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_R_CHARACTER = r"<U\+(?:000[0-9A-F])?[0-9A-F]{4}>"
_R_BYTES = r"<(?:[c-e][0-9a-f]|f0)>(?:<[89a-f][0-9a-f]>|<U\+00[89AB][0-9A-F]>)+"
_HTML = r"(?s)^<p[ >].*</p>$"
_ENTITIES = ESCAPES | {
    name: html.unescape(name) for name in ("&quot;", "&apos;", "&#39;", "&#x27;", "&#x2F;")
}
# One character, string or inner dict of a printed dict, to a depth that tweets do not pass.
_PART = _FLAT = rf"""[^{{}}'"]|{_STRING}"""
for _ in range(6):
    _PART = rf"{_FLAT}|\{{(?:{_PART})*\}}"
TWEEPY_JSON = rf"^\w+\(_api=[^{{]*_json=(\{{(?:{_PART})*\}})"  # the dict in one of Tweepy's printed objects


def _changed(values: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    """Only the values that match go through Python."""
    rows = values.str.contains(pattern).arg_true()
    return values.clone().scatter(rows, list(map(change, values.gather(rows)))) if len(rows) else values


def _whole_characters(text: str) -> str:
    """Joins surrogate pairs, and replaces lone halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unquoted(literal: str) -> str:
    def character(match: re.Match[str]) -> str:
        return _CONTROLS.get(match[4], match[4]) if match[4] else chr(int(match[0][2:], 16))

    text = _BACKSLASHED.sub(character, literal.lstrip("bu")[1:-1])
    if literal.startswith("b") and literal.isascii():
        return text.encode("latin-1", "replace").decode(errors="replace")
    return _whole_characters(text)


def _from_r(text: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        with contextlib.suppress(UnicodeDecodeError):
            return bytes.fromhex("".join(re.findall(r"(..)>", match[0]))).decode(errors="surrogatepass")
        return "\ufffd"

    text = re.sub(_R_BYTES, decoded, text)
    return _whole_characters(re.sub(_R_CHARACTER, lambda match: chr(int(match[0][3:-1], 16)), text))


def repaired_text(texts: pl.Series, printed: bool, escaped: bool | None) -> pl.Series:
    """`escaped` is None where Twitter's &amp; is only likely: a text with a bare & is then left alone."""
    if printed:
        texts = _changed(texts, LITERAL, _unquoted)
    marked_up = texts.str.contains("<", literal=True).any()
    if marked_up:
        texts = _changed(texts, f"{_R_CHARACTER}|{_R_BYTES}", _from_r)
    if escaped is not False:
        plain = texts.str.replace_many(list(_ENTITIES), list(_ENTITIES.values()))
        if escaped is None and len(rows := (plain != texts).arg_true()):
            rows = rows.filter(has_bare_marks(texts.gather(rows)))
            plain = plain.scatter(rows, texts.gather(rows))
        texts = plain.zip_with(~texts.str.contains(_HTML), texts) if marked_up else plain
    return _changed(texts, _HTML, html_text) if marked_up else texts


def has_bare_marks(texts: pl.Series) -> pl.Series:
    """Which texts hold a character that Twitter would have escaped. Scrapers add links unescaped."""
    escapes = rf"&#?\w{{2,4}};|https?://\S+|{_R_CHARACTER}|{_R_BYTES}"
    return texts.str.replace_all(escapes, "").str.contains("[&<>]")


def printed_paths(cell: str) -> list[tuple[str, ...]]:
    """The keys to each plain value of JSON or a printed dict, which may hold calls such as datetime()."""

    def paths(node: ast.expr, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str) and key.value.isprintable():
                    yield from paths(value, (*path, key.value))
        elif path and isinstance(node, ast.Constant):
            yield path

    faults = contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError)
    with faults, warnings.catch_warnings(action="ignore"):  # Python warns of JSON's \/
        return list(paths(ast.parse(cell, mode="eval").body, ()))
    return []


def printed_value(cells: pl.Expr, path: tuple[str, ...]) -> pl.Expr:
    """By a pattern, since `ast` takes a millisecond for a printed tweet."""
    keys = "".join(rf"""\{{(?:{_PART})*?['"]{pl.escape_regex(key)}['"]: ?""" for key in path)
    value = cells.str.extract(rf"^{keys}u?({_STRING}|-?\d[\d.eE+]*)")
    return value.map_batches(
        lambda values: _changed(values, r"\\", lambda literal: f"'{_unquoted(literal)}'"), pl.String
    ).str.replace(r"""(?s)^['"](.*)['"]$""", "$1")
