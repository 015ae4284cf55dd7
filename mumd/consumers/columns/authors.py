"""Chooses the columns that say who wrote a post."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mumd.consumers.columns import names
from mumd.consumers.columns.sample import NEARLY_ALL, Column, distinct, mostly
from mumd.consumers.errors import Ambiguous

_STATUS_URL = r"^(?:https?://[^/\s]+)?/(\w+)/status(?:es)?/(\d+)"
_POST_KEY = re.compile(r"\S*/(?:status|statuses|posts?|video|app\.bsky\.feed\.post)/([^/?#\s]+)")
_VAGUE = ("user", "author", "account")  # may hold an id, a handle or a display name


class AuthorDoubts(NamedTuple):
    """What speaks against a column, weightiest first."""

    sparse: bool
    searched_for: bool
    unconfirmed: bool  # by an @ or by the post's link
    display_name: bool
    rank: names.Rank


class AuthorColumns:
    def __init__(self, columns: Mapping[str, Column], text: Column, usual_only: bool) -> None:
        self._columns, self._text, self._usual_only = columns, text, usual_only
        words = {name: names.words_of(name).replace("link", "url") for name in columns}
        self._urls = [
            columns[name]
            for name in columns
            if re.search(r"ur[il]\b", words[name]) and not names.OTHER.search(words[name])
        ]
        self._ids, handles = self._named("user_id"), self._named("handle")
        if not all(map(_is_venue, [*self._ids, *handles])):
            self._ids = {column: rank for column, rank in self._ids.items() if not _is_venue(column)}
            handles = {column: rank for column, rank in handles.items() if not _is_venue(column)}
        if not (usual_only or any(column.filled and not column.is_display_name for column in handles)):
            handles |= dict.fromkeys(self._unnamed(), names.Rank(True, 0, 0))
        # Where another handle varies, one that does not is the account that was searched for.
        varies = any(
            len(set(one.filled)) > 1 and not (rank.unusual or one.is_display_name)
            for one, rank in handles.items()
        )
        self._doubts = {
            column: AuthorDoubts(
                sparse=2 * len(column.filled) <= len(text.filled),
                searched_for=varies and len(set(column.filled)) == 1 and not in_urls,
                unconfirmed=not (in_urls or column.share("^@") > NEARLY_ALL),
                display_name=column.is_display_name and not in_urls,
                rank=rank,
            )
            for column, rank in handles.items()
            for in_urls in [self._is_in_urls(column)]
        }
        self._handles = sorted(handles, key=self._doubts.__getitem__)

    def user(self) -> Column | None:
        """The lasting id if there is one, else the handle, else the display name."""
        ids = [column for column in self._ids if self._is_author_id(column)]
        ranks: Mapping[Column, object] = self._ids if ids else self._doubts
        candidates = ids or self._handles
        best = next(iter(candidates), None)
        for other in candidates[1:]:
            # Two columns that pair off one to one tell the same story.
            if best and ranks[other] == ranks[best] and len(set(distinct(best.values, other.values))) > 1:
                raise Ambiguous("user", best.name, other.name)
        if best and best.name != "user" and best.share("^@"):
            return best.derived(best.expression.str.strip_prefix("@"))
        return best

    def handle(self, user: Column | None) -> Column | None:
        """Unless the user's column is the handle already."""
        named = user and any(column.name == user.name for column in self._handles)
        if user and named and names.key_of(user.name) not in _VAGUE and user.share(r"^\d+$") < 1:
            return None
        others = (column for column in self._handles if not user or column.name != user.name)
        fitting = (one for one in others if self._is_handle(one))
        return next(fitting, None)

    def _is_handle(self, column: Column) -> bool:
        """A display name must not find a profile, since many people share one."""
        key = names.key_of(column.name)
        if not key.endswith(("handle", "screenname", "username")):
            return key != "name" and not self._doubts[column].display_name
        return key == "handle" or column.share(r"\s") < 0.05

    def in_status_url(self, part: str) -> Column | None:
        """The "handle" or the "id" in each post's own link to X."""
        for url in self._urls:
            anonymous = part == "handle" and url.share("/(i|web|twitter)/")
            if url.share(_STATUS_URL) > NEARLY_ALL and self._is_own(url) and not anonymous:
                return url.derived(
                    url.expression.str.extract(_STATUS_URL, 1 + (part == "id")), f"the {part} in {url.name}"
                )
        return None

    def _named(self, role: str) -> dict[Column, names.Rank]:
        ranks = names.ranked(role, self._columns, self._text.name)
        found = {self._columns[name].unwrapped(): rank for name, rank in ranks.items()}
        return {
            column: rank
            for column, rank in found.items()
            if not rank.unusual or (column.filled and not self._usual_only and not _is_flag_or_page(column))
        }

    def _unnamed(self) -> list[Column]:
        if in_url := self.in_status_url("handle"):
            return [in_url]
        return [
            column
            for name, column in self._columns.items()
            if len(column.filled) == len(column.values) and column.share(r"^(@[\w.@-]+|did:\w+:\S+)$") == 1
            if name != self._text.name and not names.OTHER.search(names.words_of(name))
        ]

    def _is_in_urls(self, column: Column) -> bool:
        segments = [f"/{name.lstrip('@').lower()}/" for name in column.values]
        return any(
            mostly(
                segment in f"{url.lower()}/".replace("@", "")
                for segment, url in zip(segments, urls.values, strict=True)
            )
            for urls in self._urls
            if self._is_own(urls)
        )

    def _is_own(self, urls: Column) -> bool:
        """Each post has its own link, unlike a link to the post that it answers."""
        links, _, pairs = distinct(urls.values, self._text.values)
        return links >= NEARLY_ALL * pairs and len(urls.filled) >= 0.5 * len(urls.values)

    def _is_author_id(self, column: Column) -> bool:
        """An author's id is not the post's key, repeats where their handle does, and has few handles."""
        for urls in self._urls:
            keys = zip(map(_POST_KEY.match, urls.values), column.values, strict=True)
            if mostly(bool(key and key[1] == own) for key, own in keys):
                return False
        handles = [one for one in self._handles[:1] if one.filled and not self._doubts[one].display_name]
        if not column.filled or any(
            _count(handle, column) > 3 * _count(column, handle) for handle in handles
        ):
            return not column.filled and bool(self.handle(column))  # it may be filled further on
        rivals: Iterable[Column] = [*handles, *(one for one in self._ids if len(set(one.filled)) > 1)]
        unique = len(set(column.ids) - {""}) == len(column.filled) > 2
        return not (unique and any(_count(one, column) < NEARLY_ALL * _count(column, one) for one in rivals))


def _count(column: Column, beside: Column) -> int:
    return distinct(column.ids, beside.ids)[0]


def _is_venue(column: Column) -> bool:
    words = names.words_of(column.name)
    return bool(names.VENUE.search(words) and not names.PERSON.search(words))


def _is_flag_or_page(column: Column) -> bool:
    return column.share(r"^(?i:true|false|yes|no)$") == 1 or (
        column.name.lower() == "page" and column.share(r"^\d+$") == 1
    )
