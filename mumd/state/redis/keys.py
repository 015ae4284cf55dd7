"""The Redis layout, format 1. docs/layout.md describes it for other languages."""

FORMAT = 1
DAY = 86_400


class Layout:
    """The keys of one namespace."""

    def __init__(self, namespace: str) -> None:
        self.namespace = namespace
        self.types: dict[str, str] = {}  # of the lasting keys
        self.meta = self._key("meta", "hash")  # identity and counters; every transaction changes it
        self.profiles = self._key("profiles", "hash")  # user id -> packed sums
        self.handles = self._key("handles", "hash")  # lower-case name -> user id
        self.regulars = self._key("regulars", "zset")  # the sample on which groups are fitted
        self.positions = self._key("positions", "hash")
        self.seen = self._key("seen", "list")  # keys of recent post ids, a chunk for each commit
        self.waiting = self._key("waiting", "hash")  # posts held for the first model
        self.sample = self._key("sample", "hash")  # posts held for retraining
        self.rejects = self._key("rejects", "list")
        self.model = self._key("model", "hash")  # part name -> arrays
        self.topics = self._key("topics", "hash")  # the register: id -> JSON
        self.names = self._key("names", "hash")  # topic id -> the name that a user gave it
        self.views = self._key("views", "hash")  # stories, trending, timeline, groups -> JSON
        self.examples = self._key("examples", "hash")  # post id -> its story and author
        self.events = self._key("events", "stream")
        self.tombstones = self._key("tombstones", "set")
        self.unswept = self._key("unswept", "set")  # forgotten users whose held text is still to clear
        # These only coordinate the workers that are running.
        self.lock = f"{namespace}:lock"
        self.lease = f"{namespace}:lease"
        self.lessons = f"{namespace}:lessons"  # other workers' posts, on their way to the learner
        self.workers = f"{namespace}:workers"

    def _key(self, name: str, kind: str) -> str:
        key = f"{self.namespace}:{name}"
        self.types[key] = kind
        return key
