"""Who a name belongs to. Each user's shard indexes every name that they have had, in ASCII lower case."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from mumd.state.profiles.codec import Sums, unpad
from mumd.state.profiles.keys import FORMER_HANDLES, HANDLES, HEADS, HIDDEN, NAMESAKES, PROFILES
from mumd.state.profiles.pages import Pages
from mumd.state.profiles.routing import Routing, rows_of
from mumd.state.redis.client import Store, field_reads

Entry = tuple[int, bytes]  # a user's row, and a name of theirs

_decode_handles = msgspec.json.Decoder(dict[str, int]).decode
_decode_users = msgspec.json.Decoder(list[str]).decode


class Claim(NamedTuple):
    time: float  # of the user's latest post under the name; 0 if none had a date
    user: str
    name: str


def former_handles(value: bytes | None) -> dict[str, int]:
    return _decode_handles(value) if value else {}


def claims_on(store: Store, names: Sequence[bytes]) -> list[list[Claim]]:
    """For each name, everyone who has had it in any case. Hidden users are among them."""
    lowered = [name.lower() for name in names]
    candidates = [{name} for name in lowered]  # an id in lower case needs no index
    for replies in store.ask_all(
        lambda keys: field_reads(keys[HANDLES], lowered) + field_reads(keys[NAMESAKES], lowered)
    ):
        values = [value for page in replies for value in page]
        for users, one, several in zip(candidates, values, values[len(names) :], strict=False):
            users.update(_users(one, several))
    by_name = defaultdict(list)
    for claim in claims_of(Routing.reading(store, list(set().union(*candidates)))):
        by_name[claim.name.encode().lower()].append(claim)
    return [by_name[name] for name in lowered]


def claims_of(routing: Routing) -> list[Claim]:
    """All these users' names. The id of a user who has no handle is their name."""
    shown, hidden, heads, former = routing.read([PROFILES, HIDDEN, HEADS, FORMER_HANDLES], routing.everyone)
    sums = Sums.unpack([one or other for one, other in zip(shown, hidden, strict=True)])
    named = Pages(routing, heads).headers["named"]
    times = np.where(
        named * np.fromiter(map(bool, sums.tails), np.bool_), named, np.nan_to_num(sums.latest)
    ).tolist()
    claims = []
    for row, user in enumerate(user.decode(errors="replace") for user in routing.users):
        claims += [Claim(time, user, name) for name, time in former_handles(former[row]).items()]
        if sums.posts[row]:
            claims.append(Claim(times[row], user, unpad(sums.tails[row]).decode() or user))
    return claims


def owners(name: str, claims: Sequence[Claim]) -> list[Claim]:
    """Those whom a name may mean, latest first: whoever posted last under that spelling, else under each."""
    fitting = [claim for claim in claims if claim.name == name] or claims
    latest: dict[str, float] = {}
    found: dict[str, Claim] = {}
    for claim in sorted(fitting, reverse=True):
        if claim.time == latest.setdefault(claim.name, claim.time):
            found.setdefault(claim.user, claim)
    return list(found.values())


def _users(one: bytes | None, several: bytes | None) -> list[bytes]:
    return [user.encode() for user in _decode_users(several)] if several else [one] if one else []


def index(routing: Routing, removed: Sequence[Entry], added: Sequence[Entry]) -> None:
    """Where several users have had a name, `namesakes` lists them, and `handles` has the last to be added."""
    entries = [(row, name.lower(), False) for row, name in removed]
    entries += [(row, name.lower(), True) for row, name in added]
    if not (entries := [entry for entry in entries if entry[1] != routing.users[entry[0]]]):
        return
    rows, places = rows_of(row for row, _, _ in entries), routing.places.tolist()
    stored = routing.read([HANDLES, NAMESAKES], rows, [name for _, name, _ in entries])
    lists: dict[tuple[int, bytes], tuple[int, bool, list[bytes]]] = {}
    for (row, name, is_added), one, several in zip(entries, *stored, strict=True):
        users = lists.setdefault((places[row], name), (row, bool(several), _users(one, several)))[2]
        if is_added != ((user := routing.users[row]) in users):
            users.append(user) if is_added else users.remove(user)
    values = [users[-1] if users else b"" for _, _, users in lists.values()]
    routing.write(HANDLES, rows_of(row for row, _, _ in lists.values()), values, [name for _, name in lists])
    if shared := [(row, name, users) for (_, name), (row, was, users) in lists.items() if was or users[1:]]:
        values = [
            msgspec.json.encode([u.decode() for u in users]) if users[1:] else b"" for *_, users in shared
        ]
        routing.write(
            NAMESAKES, rows_of(row for row, _, _ in shared), values, [name for _, name, _ in shared]
        )
