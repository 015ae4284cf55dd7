"""The keys that a commit writes beside the profiles."""

import msgspec

from mumd.state.redis.keys import Key, Placement


class StoredPosition(msgspec.Struct, frozen=True, array_like=True):
    """How far a shard has taken a file or partition. Only its source can read `value`."""

    records: int
    posts: int
    value: str
    # These do not go back when the source is read again for another shard's sake.
    most_records: int = 0
    most_posts: int = 0


decode_position = msgspec.json.Decoder(StoredPosition).decode


def lowest(values: list[bytes | None]) -> bytes | None:
    return min(values, key=lambda value: decode_position(value).records if value else -1)


def _author(_: bytes, post: bytes) -> bytes:
    return str(msgspec.msgpack.decode(post)[2]).encode()


POSITIONS = Key("positions", "hash", Placement.EVERY, merge=lowest)
WAITING = Key("waiting", "hash", Placement.BY_OWNER, _author)
SAMPLE = Key("sample", "hash", Placement.BY_OWNER, _author)
REJECTS = Key("rejects", "list")
SEEN = Key("seen", "list")  # format 1's window of post ids, which no longer changes
OUTBOX = Key("outbox", "hash", Placement.ANY)
SINKS = Key("sinks", "hash", Placement.EVERY, merge=lambda values: max(filter(None, values), key=int))
