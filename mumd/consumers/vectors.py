"""Reads a user's own word vectors, in word2vec's text or binary format."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from mumd.errors import MumdError
from mumd.model.keys import distinct
from mumd.model.tokens import tokenise
from mumd.model.word2vec import WordVectors

MOST_WORDS = 100_000  # the vectors are stored in Redis with the model; files list the commonest first
_GZIP = b"\x1f\x8b"
_LONGEST_LINE = 1 << 16


def read_vectors(path: Path) -> WordVectors:
    """Words are folded as posts are. Of those that fold alike the first is kept, and phrases are dropped."""
    try:
        words, vectors = _read(path)
    except OSError as error:
        raise MumdError(f"Cannot read the vectors in {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zlib.error, MemoryError):
        raise MumdError(
            f"{path} is cut short or is not in word2vec's format; gensim writes that with save_word2vec_format."
        ) from None
    tokens = tokenise(words)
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


def _read(path: Path) -> tuple[list[str], np.ndarray]:
    from gensim.models import KeyedVectors

    with path.open("rb") as raw:
        with gzip.open(raw) if raw.peek(2).startswith(_GZIP) else raw as file:
            file.readline(_LONGEST_LINE)
            second = file.readline(_LONGEST_LINE)
    binary = bool(second.partition(b" ")[2].translate(None, b"0123456789+-.eE \r\n"))
    vectors = KeyedVectors.load_word2vec_format(
        str(path.resolve()), binary=binary, limit=MOST_WORDS, unicode_errors="replace"
    )
    return vectors.index_to_key, vectors.vectors
