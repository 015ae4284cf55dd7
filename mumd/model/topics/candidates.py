"""Finds subjects that last and that no topic explains."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Keys
from mumd.model.clustering.kmeans import sums_by, unit

TRIALS = 24
STEPS = 4
FEWEST_POSTS = 8  # in each half of the mini-batch
FEWEST_AUTHORS = 3  # where the stream has that many
LEAST_GAIN_A_POST = 0.12  # in cosine; cutting a sound topic in two gains less


@dataclass(frozen=True)
class Candidate:
    mean: Floats
    share: float  # of the later posts
    gain: float  # how much it would raise the later posts' mean cosine with their topic


def find_candidates(
    points: Floats, authors: Keys, means: Floats, random: np.random.Generator
) -> list[Candidate]:
    """The best first. `points` are of unit length, in order of arrival.

    Candidates are fitted to the earlier half and judged on the later, which neither a passing burst nor
    an accident of the sample survives.
    """
    half = len(points) // 2
    if half < FEWEST_POSTS:
        return []
    explained = (unit(means).astype(np.float32) @ points.T).max(0)
    centres = _fitted(points[:half], explained[:half], random)
    if not len(centres):
        return []
    later = points[half:]
    winners, gains = _contest(later, explained[half:], centres)
    fewest_authors = min(FEWEST_AUTHORS, len(np.unique(authors)))
    candidates = []
    for centre in np.flatnonzero(np.bincount(winners)[: len(centres)] >= FEWEST_POSTS):
        won = np.flatnonzero(winners == centre)
        if (
            gains[won].mean() >= LEAST_GAIN_A_POST
            and _effective_authors(authors[half:][won]) >= fewest_authors - 0.5
        ):
            length = (later[won] @ centres[centre]).mean()
            mean = length * unit(centres[centre] + unit(later[won].mean(0)))
            candidates.append(Candidate(mean, len(won) / len(later), float(gains[won].sum()) / len(later)))
    return sorted(candidates, key=lambda candidate: -candidate.gain)


def _fitted(points: Floats, explained: Floats, random: np.random.Generator) -> Floats:
    """k-means beside the topics, which stay where they are, from posts that they explain badly."""
    odds = np.square(1.001 - explained.astype(np.float64))
    centres = points[random.choice(len(points), TRIALS, p=odds / odds.sum())]
    for step in range(STEPS):
        # At first a centre is one noisy post, so it is given a start over the topics.
        winners, _ = _contest(points, explained * (0.7 if step == 0 else 1), centres)
        fewest = FEWEST_POSTS if step == STEPS - 1 else 2
        kept = np.flatnonzero(np.bincount(winners)[: len(centres)] >= fewest)
        centres = unit(sums_by(winners, points, len(centres) + 1)[kept])
        centres = centres[~np.tril(centres @ centres.T > 0.7, -1).any(1)]
        if not len(centres):
            break
    return centres


def _contest(points: Floats, explained: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """The centre that wins each point, or len(centres) if its topic keeps it, and by how much."""
    cosines = points @ centres.T
    winners = cosines.argmax(1)
    gains = cosines[np.arange(len(points)), winners] - explained
    return np.where(gains > 0, winners, len(centres)), gains


def _effective_authors(authors: Keys) -> float:
    """The number of equally active authors that these amount to."""
    counts = np.unique(authors, return_counts=True)[1]
    return float(counts.sum() ** 2 / np.square(counts).sum())
