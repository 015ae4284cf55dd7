"""Format 1 to 2: drops the parts of the model that nothing loads any more."""

from mumd.state.redis.client import Shard

_DROPPED = ("labels", "timeline", "hearing", "pace", "trending")


def from_format_1(old: Shard, new: Shard) -> list[str]:
    for field in old.one("HKEYS", old.keys.model):
        if field.partition(b"/")[0].decode() not in _DROPPED:
            new.one("HSET", new.keys.model, field, old.one("HGET", old.keys.model, field))
    new.one("HDEL", new.keys.meta, *(f"{kind}:{part}" for kind in ("version", "pieces") for part in _DROPPED))
    return []
