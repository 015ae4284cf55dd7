"""Stores a user's codebook, and gives every stored topic its theme by it."""

from pathlib import Path

from mumd.errors import MumdError
from mumd.model.parts import Publication
from mumd.model.text.lexicon import Lexicon
from mumd.model.themes.codebook import Codebook, check_topics, parse_codebook
from mumd.model.themes.hierarchy import THEMES_PART, ThemeHierarchy
from mumd.model.topics.topic_model import stored_embedding
from mumd.state.functions.library import copy_catalogue
from mumd.state.models.storage import decode_topic, publish, read_model, read_part
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import transaction


def read_codebook_file(path: Path) -> Codebook:
    try:
        return parse_codebook(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MumdError(f"Cannot read the codebook {path}: {error}.") from None


def read_codebook(store: Store) -> Codebook:
    part = read_part(store, THEMES_PART)
    return ThemeHierarchy.load({THEMES_PART: part} if part else {}).codebook


def adopt_codebook(store: Store, path: Path) -> None:
    """For a worker that starts: it disturbs no other if the state already has this codebook."""
    if (codebook := read_codebook_file(path)) != read_codebook(store):
        set_codebook(store, codebook)


def set_codebook(store: Store, codebook: Codebook) -> list[str]:
    """An empty one brings back the automatic themes. Returns the seeds that the model has no vector for."""
    themes, stored = ThemeHierarchy(codebook), read_model(store)
    check_topics(codebook, stored.register)
    if not stored.epoch:
        with transaction(store) as change:
            if not change.meta.count("epoch"):
                publish(change, Publication(themes.save()))
                return []
        return set_codebook(store, codebook)
    embed = stored_embedding(stored.parts, Lexicon()).embed_texts
    with transaction(store) as change:
        registry = list(map(decode_topic, change.read("HVALS", change.keys.topics)))
        registry = themes.describe(registry, embed)
        # A new epoch makes running workers reload, or the learner would put its old themes back.
        publish(change, Publication(themes.save(), registry, new_epoch=True))
    copy_catalogue(store)
    return [word for entry in codebook.values() for word in entry.words if not embed([word]).any()]
