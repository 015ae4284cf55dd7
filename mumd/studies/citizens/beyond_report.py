"""The parts of the report that the paper leaves for later: soft membership, and change over time."""

import numpy as np
import polars as pl

from mumd.reports.page import Html, paragraph, section
from mumd.studies.drawing import folded, heat_map, short_names, shown
from mumd.studies.results import Results

_SECOND_HOME = 25  # percent
_MOVES_SHOWN = 10


def membership_section(results: Results) -> Html:
    names = short_names(results.tables["communities"]).to_list()
    shares = results.tables["profiles"].select(pl.selectors.starts_with("community_")).to_numpy()
    divided = np.mean(np.sum(shares >= _SECOND_HOME, 1) > 1)
    means = results.tables["overlap"]["membership"].to_numpy().reshape(len(names), -1)
    caption = (
        "Each row is a community's users, and their mean membership of each community. Data: overlap.csv"
    )
    return section(
        "Soft membership",
        paragraph(
            "A user's memberships, in profiles.csv, are the blend of the centres that comes nearest their "
            f"own vector. {divided:.0%} of active users have {_SECOND_HOME}% or more in two communities."
        ),
        heat_map(caption, means, names, names, 18),
    )


def periods_section(results: Results) -> Html:
    unit, title = results.figures["period"], "The communities over time"
    if "periods" not in results.tables:
        return section(
            title, paragraph(f"Fewer than two {unit}s have a user with enough words in dated tweets.")
        )
    periods, moves = results.tables["periods"], results.tables["moves"]
    names = short_names(results.tables["communities"])
    totals = periods.group_by("period", maintain_order=True).agg(pl.col("users").sum())
    shares = np.zeros((len(names), len(totals)))
    shares[periods["community"], periods["period"].rank("dense") - 1] = periods["share"]
    columns = [f"{start} ({users:,})" for start, users in totals.iter_rows()]
    caption = f"Each community's share of the users placed in a {unit} (count in brackets). Data: periods.csv"
    return section(
        title,
        paragraph(
            f"In each {unit}, users with {results.figures['min_words']} known words in it are placed at the "
            f"centre nearest to what they wrote then. {_loyalty(moves, unit)}"
        ),
        heat_map(caption, shares, columns, names.to_list(), 18),
        *_commonest_moves(moves, names),
        folded(
            f"Each community's words, by {unit}", shown(periods.sort("community", "period"), "periods", 1000)
        ),
    )


def _loyalty(moves: pl.DataFrame, unit: str) -> str:
    if moves.is_empty():
        return f"Nobody was placed in two {unit}s running."
    stayed = moves.filter(pl.col("from_community") == pl.col("to_community"))["users"].sum()
    loyal = float(stayed) / float(moves["users"].sum())
    return f"Of those placed in two {unit}s running, {loyal:.0%} stayed where they were."


def _commonest_moves(moves: pl.DataFrame, names: pl.Series) -> list[Html]:
    ends = ["from_community", "to_community"]
    totals = moves.filter(pl.col(ends[0]) != pl.col(ends[1])).group_by(ends).agg(moves=pl.col("users").sum())
    top = totals.sort("moves", *ends, descending=[True, False, False]).head(_MOVES_SHOWN)
    named = top.with_columns(names.gather(top[end]).alias(end) for end in ends)
    return [paragraph("The commonest moves:"), shown(named, "moves")] if len(top) else []
