"""Names that users give to topics. They are kept apart from the labels, which the learner rewrites."""

from mumd.errors import MumdError
from mumd.state.functions.library import copy_catalogue
from mumd.state.models.views import read_registry
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import transaction

LONGEST_NAME = 200


def rename_topic(store: Store, topic: int, name: str) -> str:
    """Returns what the topic is called from now on."""
    name = name.strip().encode(errors="replace").decode()
    if len(name) > LONGEST_NAME:
        raise MumdError(f"A topic's name can have at most {LONGEST_NAME} characters.")
    with transaction(store) as change:
        entry = next((entry for entry in read_registry(store).topics if entry.id == topic), None)
        if not entry:
            raise MumdError(f"There is no topic {topic}: `mumd topics` lists them.")
        if entry.merged_into is not None:
            raise MumdError(f"Topic {topic} has merged into topic {entry.merged_into}: rename that one.")
        change.write(
            *(("HSET", change.keys.names, topic, name) if name else ("HDEL", change.keys.names, topic))
        )
        change.add("catalogue")
    copy_catalogue(store)
    return name or entry.label
