"""Loads the functions, and gives every shard what they need from the home shard."""

from importlib import resources

import msgspec

from mumd.state.redis.client import Store
from mumd.state.redis.connection import Connection
from mumd.state.redis.transaction import Transaction, transact

# Libraries are shared by the whole server, so each version has its own.
_FUNCTIONS = {"mumd_v1": "mumd_v1_profile", "mumd_v2": "mumd_v2_profiles"}


class _GroupCentre(msgspec.Struct):
    id: int
    centre: dict[int, float]


def load_functions(primary: Connection) -> None:
    source = resources.files(__package__).joinpath("profiles.lua").read_text()
    for library, name in _FUNCTIONS.items():
        registration = f"function_name = '{name}', callback = {name}, flags = {{'no-writes'}}"
        code = f"#!lua name={library}\n{source}redis.register_function{{{registration}}}"
        primary.ask(("FUNCTION", "LOAD", "REPLACE", code))


def copy_catalogue(store: Store) -> None:
    """Copy the topics, their names, the groups' centres and the epoch to the shards that are out of date."""
    if not (others := store.shards[1:]):
        return
    keys = store.keys
    (epoch, *counters), groups, names, topics = store.ask(
        ("HMGET", keys.meta, "epoch", "uuid", "catalogue"),
        ("HGET", keys.views, "groups"),
        ("HGETALL", keys.names),
        ("HGETALL", keys.topics),
    )
    version = b" ".join(value or b"0" for value in (epoch, *counters))
    copied = store.ask_each({shard: [("HGET", shard.keys.views, "version")] for shard in others})

    def copy(changes: list[Transaction]) -> None:
        centres = msgspec.json.encode(msgspec.json.decode(groups or b"[]", type=list[_GroupCentre]))
        for change in changes:
            if change.meta:
                change.write_fields(
                    change.keys.views, {"version": version, "epoch": epoch or 0, "centres": centres}
                )
                change.write("DEL", change.keys.names)
                change.write_each("HSET", change.keys.names, names)
                change.write_each("HSET", change.keys.topics, topics)

    transact(store, copy, [shard for shard in others if copied[shard] != [version]])
