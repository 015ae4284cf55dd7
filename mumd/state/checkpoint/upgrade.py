"""Format 1 to 2. Profiles, handles and tombstones stay as they are, and so does the window of post ids."""

from collections.abc import Iterable

import msgspec
import numpy as np
import polars as pl

from mumd.state.checkpoint import buffers
from mumd.state.checkpoint.keys import POSITIONS, SAMPLE, SINKS, WAITING, StoredPosition
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.identity import identified
from mumd.state.profiles.keys import PROFILES, UNSWEPT
from mumd.state.profiles.notices import NAMES_MARK
from mumd.state.redis.client import STEP, Shard, as_dict, in_turn
from mumd.state.redis.keys import Key

_ADDED_COLUMNS = [None] * 4


def from_format_1(old: Shard, new: Shard) -> Iterable[str]:
    def read(key: Key) -> dict[bytes, bytes]:
        return {field: value for page in old.scan(old.keys[key]) for field, value in as_dict(page).items()}

    def write(key: Key, fields: dict[bytes, bytes] | dict[int, bytes]) -> None:
        words = in_turn(list(fields), list(fields.values()))
        for at in range(0, len(words), STEP):
            new.one("HSET", new.keys[key], *words[at : at + STEP])

    positions = read(POSITIONS)
    write(SINKS, {key: positions.pop(key) for key in list(positions) if key.startswith(b"assignments:")})
    write(
        POSITIONS,
        {key: msgspec.json.encode(StoredPosition(0, 0, at.decode())) for key, at in positions.items()},
    )
    write(SAMPLE, {slot: _widened(post) for slot, post in read(SAMPLE).items()})
    waiting = buffers.unpack(map(_widened, read(WAITING).values())).sort("order")
    equals = pl.int_range(pl.len()).over("id", "user", "time", "text")
    waiting = identified(waiting.with_columns(occurrence=pl.when(pl.col("id").is_null()).then(equals)))
    write(WAITING, dict(zip(waiting["exact"], buffers.pack(waiting), strict=True)))
    # Format 1 indexed only one user under each name.
    new.one("SADD", new.keys[UNSWEPT], NAMES_MARK, *old.one("SMEMBERS", old.keys[UNSWEPT]))
    scored, seen = old.one("HMGET", old.keys.meta, "scored", "seen_keys")
    new.one("HSET", new.keys.meta, "unseen", max(int(scored or 0) - int(seen or 0), 0))
    latests = [np.fmax.reduce(Sums.unpack(page[1::2]).latest) for page in old.scan(old.keys[PROFILES])]
    if (latest := np.fmax.reduce(latests, initial=0.0)) > 0:
        new.one("HSET", new.keys.meta, "history_from", float(latest))
    return [POSITIONS.name] if not positions else []


def _widened(post: bytes) -> bytes:
    return msgspec.msgpack.encode(msgspec.msgpack.decode(post) + _ADDED_COLUMNS)
