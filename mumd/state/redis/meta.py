"""A shard's identity and counters."""

from collections import Counter
from collections.abc import Sequence

from mumd.errors import MumdError
from mumd.state.redis.client import Shard, Store, as_dict
from mumd.state.redis.keys import FORMAT

SALT_BYTES = 16
IDENTITY = ("format", "uuid", "salts", "half_life")  # the fields that all shards share


class Meta:
    """The meta hash as read at one moment."""

    def __init__(self, reply: Sequence[bytes], store: Store | Shard) -> None:
        self.fields = {name.decode(): value for name, value in as_dict(reply).items()}
        if self.fields and self.fields.get("format") != b"%d" % FORMAT:
            found = self.text("format") or "unknown"
            raise MumdError(
                f"The namespace {store.keys.namespace} of {store.name} has format {found}, and this mumd "
                f"reads format {FORMAT}: upgrade mumd, or choose another --namespace."
            )

    @classmethod
    def read(cls, target: Store | Shard) -> "Meta":
        shard = target.home if isinstance(target, Store) else target
        if not (reply := shard.one("HGETALL", shard.keys.meta)):
            shard.store.forget_shards()
        return cls(reply, shard)

    @classmethod
    def read_all(cls, store: Store) -> list["Meta"]:
        replies = store.ask_all(lambda keys: [("HGETALL", keys.meta)])
        if not replies[0][0]:
            store.forget_shards()
        return [cls(reply, store) for [reply] in replies]

    def __bool__(self) -> bool:
        return bool(self.fields)

    def text(self, name: str) -> str:
        return self.fields.get(name, b"").decode(errors="replace")

    def count(self, name: str) -> int:
        return int(self.fields.get(name, 0))

    def number(self, name: str) -> float | None:
        return float(self.fields[name]) if name in self.fields else None

    def counts(self, family: str) -> Counter[str]:
        """The counters named family:something."""
        prefix = family + ":"
        names = sorted(name for name in self.fields if name.startswith(prefix))
        return Counter({name.removeprefix(prefix): self.count(name) for name in names})

    @property
    def salts(self) -> list[bytes]:
        """The keys of the tombstones' hash. Restoring another deployment's backup adds one."""
        joined = self.fields.get("salts", b"")
        return [joined[at : at + SALT_BYTES] for at in range(0, len(joined), SALT_BYTES)]
