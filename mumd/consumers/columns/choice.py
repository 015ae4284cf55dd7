"""Chooses a column for each role: names propose, and a sample of the values decides."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from mumd.consumers.columns import names
from mumd.consumers.columns.sample import Column, distinct, mostly
from mumd.consumers.columns.times import choose_time
from mumd.consumers.decoding.ids import MISSING, PLACEHOLDER
from mumd.consumers.errors import Ambiguous, BadRecord
from mumd.settings.inputs import InputSettings

_SHOWN_COLUMNS = 40
_STATUS_URL = r"^(?:https?://[^/\s]+)?/(\w+)/status(?:es)?/(\d+)"
_POST_URL = r"^\S*/(?:status|statuses|posts?|video|app\.bsky\.feed\.post)/([^/?#\s]+)"
_NAMED_PROSE, _UNNAMED_PROSE = 1.5, 4  # words a row, under a name that suggests text and under any other
_DISTINCT_IDS = 0.9  # of the distinct texts; the rest may be edits


class Chooser:
    def __init__(self, columns: Mapping[str, Column], settings: InputSettings) -> None:
        self._columns, self._settings = columns, settings
        self._urls = [
            column
            for name, column in columns.items()
            if re.search(r"url|uri|link", name, re.IGNORECASE)
            and not names.OTHER.search(names.words_of(name).replace("link", ""))
        ]

    def roles(self) -> dict[str, Column]:
        """Raises BadRecord, naming the flags that would help, rather than guess."""
        given = {role: self._given(role, field) for role, field in self._settings.fields.items()}
        text = given["text"] if "text" in given else self._text()
        if not text:
            raise BadRecord("no_text", self._advice("text", "name it with --field text=NAME"))
        self._text_name, self._texts = text.name.partition("+")[0], text
        user, handle = self._author(given)
        if not (user or self._settings.user):
            flags = "name it with --field user=NAME, or give one with --user"
            raise BadRecord("no_author", self._advice("author", flags))
        chosen = {"id": given["id"] if "id" in given else self._id(user), "user": user, "handle": handle}
        if "time" not in given:
            tweet_id = self._in_status_url(2, "id") or chosen["id"]
            chosen["time"] = choose_time(self._columns, text, user, tweet_id)
        chosen["text"] = text
        for role in ("lang", "place", "retweet"):
            chosen[role] = next(iter(self._ranked(role)), None)
        return {role: column for role, column in (chosen | given).items() if column}

    def _given(self, role: str, field: str) -> Column | None:
        found = [self._columns[name] for name in names.resolve(field, list(self._columns))] if field else []
        if field and not found:
            cause = f"has no {field}, which --field names, among {listed(list(self._columns))}"
            raise BadRecord("no_such_field", cause)
        if len(found) > 1:
            return _joined(found, {"text": "\n\n", "time": " "}.get(role, "/"))
        return next((column if role == "text" else column.unwrapped() for column in found), None)

    def _advice(self, role: str, flags: str) -> str:
        return f"has no {role} among {listed(list(self._columns))}; {flags}"

    def _ranked(self, role: str) -> dict[Column, names.Rank]:
        ranks = names.ranked(role, self._columns, self._text_name)
        return {self._columns[name].unwrapped(): rank for name, rank in ranks.items()}

    def _text(self) -> Column | None:
        ranks = {self._columns[name]: rank for name, rank in names.ranked("text", self._columns).items()}
        usual = [column for column, rank in ranks.items() if not rank.unusual]
        banners = [column for column in ranks if self._is_banner(column)]
        prose = [column for column in ranks if column not in banners and _is_prose(column, _NAMED_PROSE)]
        # Posts may be single words, so a usual name is doubted only for what its values are instead.
        sound = [
            column
            for column in usual
            if column not in banners and column.filled and not column.share(r"^(\d+|\w+://\S+)$") > 0.9
        ]
        if sound and (sound[0].is_varied or not prose):
            return self._whole(sound[0], ranks)
        if prose:
            _check_no_tie("text", prose, ranks)
            return self._whole(prose[0], ranks)
        unnamed = [
            column
            for name, column in self._columns.items()
            if column not in ranks
            and len(column.filled) >= 3
            and not names.NOT_A_POST.search(names.words_of(name))
            if _is_prose(column, _UNNAMED_PROSE)
        ]
        if len(unnamed) > 1 or (unnamed and usual and not banners):
            raise Ambiguous("text", *(column.name for column in [*unnamed, *usual]))
        return next(iter(unnamed or [column for column in usual if column not in banners]), None)

    def _is_banner(self, column: Column) -> bool:
        """A page's heading over a post: the author's name and handle, and a date."""
        if column.words_a_row > 8 or column.share("@") < 0.5:
            return False
        handles = (self._columns[name].values for name in names.ranked("handle", self._columns, column.name))
        return any(
            mostly(
                bool(name) and f"@{name.lstrip('@')}" in text
                for name, text in zip(own, column.values, strict=True)
            )
            for own in handles
        )

    def _whole(self, text: Column, ranks: Mapping[Column, names.Rank]) -> Column:
        """With the forms that stand in for it where it is empty, or with the title that it lacks."""
        level = {column: rank for column, rank in ranks.items() if rank.distance == ranks[text].distance}
        forms = [c for c, rank in level.items() if not rank.unusual and rank.place < len(names.LONG_TEXTS)]
        if text in forms and len(forms) > 1:
            parts = (pl.when(~form.expression.is_in(MISSING)).then(form.expression) for form in forms)
            return forms[-1].derived(pl.coalesce(*parts, forms[-1].expression))
        title = next((c for c in level if names.words_of(c.name.rpartition(".")[2]) == "title"), None)
        body = next((c for c in level if c is not title and not names.DERIVED.search(c.name)), None)
        if not (title and body and text in (title, body) and _is_prose(title, _NAMED_PROSE)):
            return text
        needed = level[body].unusual or len(body.filled) < 0.8 * len(title.filled)
        return _joined([title, body], "\n\n") if needed else text

    def _author(self, given: Mapping[str, Column | None]) -> tuple[Column | None, Column | None]:
        """The lasting id if there is one, else the handle; and the handle if that is another column."""
        ids, handles = self._people("user_id"), self._people("handle")
        if any(not names.VENUE.search(names.words_of(column.name)) for column in [*ids, *handles]):
            ids, handles = ({c: r for c, r in pool.items() if not _is_venue(c)} for pool in (ids, handles))
        if not any(column.filled and not column.is_display_name for column in handles):
            handles |= dict.fromkeys(self._unnamed_handles(), names.Rank(True, 0, 0))
        varying = any(len(set(column.filled)) > 1 for column in handles)
        doubts = {
            column: (
                not column.filled,
                not self._is_in_urls(column) and column.is_display_name,
                varying and len(set(column.filled)) == 1 and column.name != "user",
                rank,
            )
            for column, rank in handles.items()
        }
        ordered = sorted(handles, key=doubts.__getitem__)
        proper = [
            c for c in ordered if c.name == "handle" or not (doubts[c][1] or names.key_of(c.name) == "name")
        ]
        if "user" in given:
            user = given["user"]
        else:
            lasting = [column for column in ids if self._is_author_id(column, [*ids, *proper[:1]])]
            _check_no_tie("user", lasting or ordered, ids if lasting else doubts)
            user = next(iter(lasting or ordered), None)
            if user in handles and user.name != "user":
                # Beside a handle, another name is a display name. Beside "user", it is the handle.
                vague = names.key_of(user.name) in ("user", "author", "account") or user.share(r"^\d+$") == 1
                proper = proper if vague else []
                user = user.derived(user.expression.str.strip_prefix("@")) if user.share("^@") else user
        return user, next((column for column in proper if not user or column.name != user.name), None)

    def _people(self, role: str) -> dict[Column, names.Rank]:
        """With --user, only a usual name overrules it."""
        return {
            column: rank
            for column, rank in self._ranked(role).items()
            if not rank.unusual
            or (column.filled and not self._settings.user and column.share(r"^(?i:true|false)$") < 1)
        }

    def _unnamed_handles(self) -> list[Column]:
        if self._settings.user:
            return []
        if in_url := self._in_status_url(1, "handle"):
            return [in_url]
        return [
            column
            for name, column in self._columns.items()
            if len(column.filled) == len(column.values) and column.share(r"^(@[\w.@-]+|did:\w+:\S+)$") == 1
            if not names.OTHER.search(names.words_of(name))
        ]

    def _in_status_url(self, group: int, part: str) -> Column | None:
        for url in self._urls:
            if url.share(_STATUS_URL) > 0.9 > url.share("/(i|web|twitter)/status") and _is_own(
                url, self._texts
            ):
                return url.derived(
                    url.expression.str.extract(_STATUS_URL, group), f"the {part} in {url.name}"
                )
        return None

    def _is_in_urls(self, column: Column) -> bool:
        return any(
            mostly(
                bool(name) and f"/{name.lstrip('@')}/".lower() in f"{url}/".lower().replace("@", "")
                for name, url in zip(column.values, urls.values, strict=True)
            )
            for urls in self._urls
        )

    def _is_author_id(self, column: Column, rivals: Iterable[Column]) -> bool:
        """An author's id is not the post's key, and goes with one handle at a time."""
        for urls in self._urls:
            keys = (re.match(_POST_URL, url) for url in urls.values)
            if mostly(bool(key and key[1] == own) for key, own in zip(keys, column.values, strict=True)):
                return False
        for rival in rivals:
            own, others, _ = distinct(column.ids, rival.ids)
            if others > 3 * own or (own == len(column.filled) > others and own > 2 and others > 1):
                return False
        return True

    def _id(self, user: Column | None) -> Column | None:
        """A post's id is nearly unique. A platform's is preferred to a mere number."""
        ranks = self._ranked("id")
        for column in sorted(
            ranks, key=lambda c: (ranks[c].unusual, c.share(r"^\d{1,9}$") > 0.5 or not c.filled)
        ):
            ids, _, pairs = distinct(column.ids, self._texts.values)
            certain = names.key_of(column.name) in (*names.TWEET_IDS, "uri") or self.is_plain
            if (certain or ids >= _DISTINCT_IDS * pairs) and not (user and user.name == column.name):
                chat = self._columns.get("wrapper.id")
                return _joined([chat, column], "/") if chat and column.share(r"^\d{1,9}$") == 1 else column
        return None

    @property
    def is_plain(self) -> bool:
        """It has mumd's own names, and no others for the id, author and time."""
        guessed = names.guess(list(self._columns), {})
        return bool(guessed.user) and all(name in (role, None) for role, name in guessed._asdict().items())


def _is_prose(column: Column, words: float) -> bool:
    return column.words_a_row >= words and column.is_varied and column.share(r"^[\[{]['\"{]") < 0.5


def _is_venue(column: Column) -> bool:
    words = names.words_of(column.name)
    return bool(names.VENUE.search(words) and not names.PERSON.search(words))


def _is_own(url: Column, text: Column) -> bool:
    """Each post has its own link, unlike a link to the post that it answers."""
    urls, _, pairs = distinct(url.values, text.values)
    return urls >= _DISTINCT_IDS * pairs and len(url.filled) >= _DISTINCT_IDS * len(url.values)


def _check_no_tie(role: str, columns: Sequence[Column], ranks: Mapping[Column, object]) -> None:
    """Stop if the best column has an equal whose values tell another story."""
    for other in columns[1:]:
        counts = distinct(columns[0].values, other.values)
        same = columns[0].values == other.values if role == "text" else min(counts) == max(counts)
        if ranks[other] == ranks[columns[0]] and not same:
            raise Ambiguous(role, columns[0].name, other.name)


def _joined(columns: Sequence[Column], separator: str) -> Column:
    cells = [column.expression for column in columns]
    parts = [pl.when(~cell.is_in(MISSING), ~cell.str.contains(PLACEHOLDER)).then(cell) for cell in cells]
    joined = pl.concat_str(parts, separator=separator, ignore_nulls=True)
    whole = pl.when(joined != "").then(joined).otherwise(pl.coalesce(cells))
    return columns[0].derived(whole, "+".join(column.name for column in columns))


def listed(columns: Sequence[str]) -> str:
    shown = ", ".join(name[:40] for name in columns[:_SHOWN_COLUMNS])
    return (shown or "no fields") + (", ..." if len(columns) > _SHOWN_COLUMNS else "")
