"""The keys that hold users. A field is a user's id, unless its line says otherwise."""

from mumd.state.redis.keys import Key, Placement

PROFILES = Key("profiles", "hash", Placement.BY_OWNER)
HIDDEN = Key("hidden", "hash", Placement.BY_OWNER)  # the profiles that no reader may see
ACCOUNTS = Key("accounts", "hash", Placement.BY_OWNER)  # the statuses that hide them
REGULARS = Key("regulars", "zset", Placement.BY_OWNER)  # the sample on which groups are fitted

HEADS = Key("records", "hash", Placement.BY_OWNER)
DIRECTORIES = Key("record_directories", "hash", Placement.BY_OWNER)
PAGES = Key(
    "record_pages", "hash", Placement.BY_OWNER, owner=lambda field, _: field[:-8]
)  # id and lowest number

HANDLES = Key("handles", "hash", Placement.DERIVED)  # lower-case name -> id
NAMESAKES = Key("namesakes", "hash", Placement.DERIVED)  # lower-case name -> ids, where there are several
FORMER_HANDLES = Key("former_handles", "hash", Placement.BY_OWNER)

TOMBSTONES = Key("tombstones", "set", Placement.EVERY)  # keyed hashes of forgotten ids and names
CLOSED = Key("closed", "hash", Placement.EVERY)  # the hash of a deleted account's id -> its latest notice
DELETED = Key("deleted", "set", Placement.EVERY)  # the numbers of posts deleted by notices without an author
UNSWEPT = Key("unswept", "set", Placement.EVERY)  # what the next sweep has to do
