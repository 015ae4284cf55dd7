"""Finds the rows in JSON of no known format: the record itself, or the members of a list inside it."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from mumd.consumers import limits
from mumd.consumers.columns import names
from mumd.consumers.errors import TOO_DEEP, BadRecord

Path = tuple[str, ...]
_PROSE_WORDS = 4
_INHERITED = 40  # of a wrapper's fields, since every member gets a copy


class Row(NamedTuple):
    values: dict[Path, Any]
    guess: names.Guess

    @property
    def likeness(self) -> int:
        """2 with a name for the text and one for the author, 1 with only the first, else 0."""
        return bool(self.guess.text) * (1 + bool(self.guess.user))

    @property
    def is_post(self) -> bool:
        """A page's title, or its "message": "ok", does not make it one."""
        text = self.guess.text
        return not names.is_unusual("text", text) and (text != "message" or bool(self.guess.user))


class RowFinder:
    def __init__(self, fields: dict[str, str]) -> None:
        self._guess = functools.lru_cache(256)(lambda paths: names.guess([*map(".".join, paths)], fields))

    def row(self, value: dict[str, Any], context: dict[Path, Any] | None = None) -> Row:
        values = dict(_leaves(value, ())) | (context or {})
        return Row(values, self._guess(tuple(values)))

    def rows(
        self, value: dict[str, Any], context: dict[Path, Any] | None = None, depth: int = 0
    ) -> list[Row]:
        """A member also has its wrapper's own fields, as wrapper.NAME. An empty page has no rows."""
        if depth > limits.NESTING:
            raise BadRecord(*TOO_DEEP)
        lists = list(_lists(value, ()))
        own = self.row({} if lists and not lists[0][0] else value, context)
        if not lists or (own.is_post and own.guess.user):
            return [own]
        found = [
            [row for one in members for row in self.rows(one, outer, depth + 1)]
            for members, outer in ((members, as_wrapper(own, key)) for key, members in lists)
        ]
        likeness = [max((row.likeness for row in rows), default=0) for rows in found]
        if best := max(likeness):
            inner = [row for rows, each in zip(found, likeness, strict=True) if each == best for row in rows]
            usual = not own.is_post and any(row.is_post for row in inner)
            return inner if best > own.likeness or (best == own.likeness and usual) else [own]
        has_prose = any(len(str(leaf).split()) >= _PROSE_WORDS for leaf in own.values.values())
        return (
            [own]
            if own.guess.text or has_prose or (own.guess.user and not any(found))
            else max(found, key=len)
        )


def as_wrapper(row: Row, key: str) -> dict[Path, Any]:
    """What a record's members inherit. Its own fields hide those of a wrapper further out."""
    outer = {path: leaf for path, leaf in row.values.items() if path[0] == "wrapper"}
    own = {("wrapper", *path): leaf for path, leaf in row.values.items() if path not in outer}
    return outer | dict(itertools.islice(own.items(), _INHERITED)) | {("wrapper", "key"): key}


def _is_keyed(value: dict[str, Any]) -> bool:
    """Objects under their ids or row numbers, which is a list by other means."""
    return bool(value) and all(
        isinstance(one, dict) and any(map(str.isdigit, key)) for key, one in value.items()
    )


def _lists(value: dict[str, Any], path: Path) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if len(path) >= limits.NESTING:
        raise BadRecord(*TOO_DEEP)
    if _is_keyed(value):
        yield "".join(path[-1:]), list(value.values())
        return
    for key, inner in value.items():
        if isinstance(inner, dict | list) and not names.OTHER.search(names.words_of(key)):
            if isinstance(inner, dict):
                yield from _lists(inner, (*path, key))
            elif all(isinstance(one, dict) for one in inner) and not _is_rich_text(key, inner):
                yield key, inner


def _is_rich_text(key: str, parts: list[Any]) -> bool:
    """A text in parts, of which some have a style."""
    return key.startswith("text") and any(isinstance(part, dict) and "text" in part for part in parts)


def _leaves(value: dict[str, Any], path: Path) -> Iterator[tuple[Path, Any]]:
    if len(path) >= limits.NESTING:
        raise BadRecord(*TOO_DEEP)
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from () if _is_keyed(inner) else _leaves(inner, (*path, key))
        elif not isinstance(inner, list):
            yield (*path, key), inner
        elif _is_rich_text(key, inner):
            yield (*path, key), "".join(str(p.get("text", "") if isinstance(p, dict) else p) for p in inner)
