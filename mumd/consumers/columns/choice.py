"""Chooses a column for each role: names propose, and a sample of the values decides."""

from collections.abc import Mapping, Sequence

from mumd.consumers.columns import names
from mumd.consumers.columns.authors import AuthorColumns
from mumd.consumers.columns.sample import NEARLY_ALL, Column, distinct, joined
from mumd.consumers.columns.texts import choose_text
from mumd.consumers.columns.times import choose_time
from mumd.consumers.errors import Ambiguous, BadRecord
from mumd.settings.inputs import InputSettings

_SHOWN_COLUMNS = 40
_SMALL_NUMBER = r"^\d{1,9}$"


def choose_columns(
    columns: Mapping[str, Column], fields: Mapping[str, str], settings: InputSettings
) -> dict[str, Column]:
    """`fields` are the roles that are settled already. Raises BadRecord, naming flags, rather than guess."""
    roles = {role: _given(role, field, columns) for role, field in fields.items()}
    seen = listed(list(columns))
    if not (text := roles["text"] if "text" in roles else choose_text(columns)):
        raise BadRecord("no_text", f"has no text among {seen}; name it with --field text=NAME")
    authors = AuthorColumns(columns, text, usual_only=bool(settings.user))
    user = roles["user"] if "user" in roles else authors.user()
    if not (user or settings.user):
        flags = "name it with --field user=NAME, or give one with --user"
        raise BadRecord("no_author", f"has no author among {seen}; {flags}")
    if user and "text" not in roles and not names.ranked("text", columns):
        users, _, pairs = distinct(user.values, text.values)
        if users == pairs:  # as in a list of accounts, where the prose is about each
            raise BadRecord(
                "no_text", f"has no text among {seen}, unless it is {Ambiguous.flag('text', text.name)}"
            )
    post_id = roles["id"] if "id" in roles else _choose_id(columns, text, user)
    if "time" not in roles:
        roles["time"] = choose_time(columns, text, user, authors.in_status_url("id") or post_id)
    chosen = {"id": post_id, "user": user, "handle": authors.handle(user), "text": text}
    for role in ("lang", "place", "retweet"):
        chosen[role] = next(
            (columns[name].unwrapped() for name in names.ranked(role, columns, text.name)), None
        )
    return {role: column for role, column in (chosen | roles).items() if column}


def _given(role: str, field: str, columns: Mapping[str, Column]) -> Column | None:
    found = [columns[name] for name in names.resolve(field, list(columns))] if field else []
    if field and not found:
        raise BadRecord(
            "no_such_field", f"has no {field}, which --field names, among {listed(list(columns))}"
        )
    if len(found) > 1:
        return joined(found, {"text": "\n\n", "time": " "}.get(role, "/"))
    return next((column if role == "text" else column.unwrapped() for column in found), None)


def _choose_id(columns: Mapping[str, Column], text: Column, user: Column | None) -> Column | None:
    """A post's id is nearly unique; the rest may be edits. A platform's is preferred to a mere number."""
    ranks = {columns[name].unwrapped(): rank for name, rank in names.ranked("id", columns, text.name).items()}
    for column in sorted(
        ranks, key=lambda one: (one.share(_SMALL_NUMBER) > 0.5 or not one.filled, ranks[one].unusual)
    ):
        ids, _, pairs = distinct(column.ids, text.values)
        certain = names.key_of(column.name) in (*names.TWEET_IDS, "uri")
        if (certain or ids >= NEARLY_ALL * pairs) and not (user and user.name == column.name):
            chat = columns.get("wrapper.id")  # a chat's messages are numbered from 1
            return joined([chat, column], "/") if chat and column.share(_SMALL_NUMBER) == 1 else column
    return None


def listed(columns: Sequence[str]) -> str:
    shown = ", ".join(name[:40] for name in columns[:_SHOWN_COLUMNS])
    return (shown or "no fields") + (", ..." if len(columns) > _SHOWN_COLUMNS else "")
