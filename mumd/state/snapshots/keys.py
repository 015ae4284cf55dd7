"""The keys of snapshots and backups."""

from mumd.state.redis.keys import Key

BACKUPS = Key("backups", "hash")  # the path of each full backup -> 1 if it is in mumd's own folder
