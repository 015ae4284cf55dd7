"""Names that users give to topics. They are kept apart from the labels, which the learner rewrites."""

from mumd.errors import MumdError
from mumd.query.catalogue import Catalogue
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import transaction

LONGEST_NAME = 200


def rename_topic(store: Store, topic: int, name: str) -> str:
    """Returns what the topic is called from now on."""
    name = name.strip().encode(errors="replace").decode()
    if len(name) > LONGEST_NAME:
        raise MumdError(f"A topic's name can have at most {LONGEST_NAME} characters.")
    with transaction(store) as change:
        catalogue = Catalogue.read(store)
        if topic not in catalogue.register:
            raise MumdError(f"There is no topic {topic}: `mumd topics` lists them.")
        if (survivor := catalogue.survivor(topic)) != topic:
            raise MumdError(f"Topic {topic} has merged into topic {survivor}: rename that one.")
        change.write(
            *(("HSET", change.keys.names, topic, name) if name else ("HDEL", change.keys.names, topic))
        )
        change.add("catalogue")
    return name or catalogue.register[topic].label
