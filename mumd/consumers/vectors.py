"""Reads a user's own word vectors, in word2vec's text or binary format."""

import re
import zlib
from pathlib import Path

import numpy as np

from mumd.arrays import Floats
from mumd.errors import MumdError
from mumd.model.embedding.word_vectors import WordVectors
from mumd.model.hashing import distinct
from mumd.model.text.tokeniser import tokenise

MOST_WORDS = 100_000  # the vectors are stored in Redis with the model; files list the commonest first
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def read_vectors(path: Path) -> WordVectors:
    """Words are folded as posts are. Of those that fold alike the first is kept, and phrases are dropped."""
    try:
        words, vectors = _read(str(path.resolve()))
    except OSError as error:
        raise MumdError(f"Cannot read the vectors in {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zlib.error, MemoryError):
        raise MumdError(
            f"{path} is cut short or is not in word2vec's format, which gensim's save_word2vec_format writes."
        ) from None
    tokens = tokenise([word or "" for word in words])  # gensim leaves None for a word listed twice
    rows = np.flatnonzero((tokens.lengths == 1) & np.isfinite(vectors).all(1))
    rows = rows[distinct(tokens.keys[tokens.bounds[rows]])[0]]
    if len(rows) < 2:
        raise MumdError(f"{path} has vectors for fewer than two single words.")
    # The format has no counts, but it lists words by frequency, which Zipf's law turns into counts.
    counts = (1 / (rows + 3)).astype(np.float32)
    scaled = vectors[rows] / max(np.abs(vectors[rows]).max() / 1000, 1)  # within half precision's range
    return WordVectors(
        tokens.spell(tokens.bounds[rows]), counts, scaled.astype("f2"), np.empty((len(rows), 0), "f2")
    )


def _read(path: str) -> tuple[list[str], Floats]:
    from gensim import utils
    from gensim.models import KeyedVectors

    with utils.open(path, "rb") as file:
        binary = _NOT_TEXT.search(file.read(4096)) is not None
    vectors = KeyedVectors.load_word2vec_format(
        path, binary=binary, limit=MOST_WORDS, unicode_errors="replace"
    )
    return vectors.index_to_key, vectors.vectors
