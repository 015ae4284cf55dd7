"""The pieces that both reports use."""

from typing import Any

import numpy as np
import polars as pl

from mumd.arrays import Floats
from mumd.reports.page import Html, chart, element, paragraph, table
from mumd.studies.tweets import listed

MOST_ROWS = 150  # of a table or heat map in the page; the file has them all
_LONGEST_NAME = 30


def titled(text: str, **settings: object) -> dict[str, object]:
    """An axis."""
    return {"title": {"text": text}, **settings}


def marks(places: dict[str, int]) -> dict[str, Any]:
    """Layout for labelled upright lines. Those at one place share a label."""
    texts = {x: " and ".join(name for name in places if places[name] == x) for x in places.values()}
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "color": "#d9486a"}}
    note = {"yref": "paper", "showarrow": False, "xanchor": "left"}
    return {
        "shapes": [line | {"x0": x, "x1": x} for x in texts],
        "annotations": [
            note | {"x": x, "y": 0.55 - 0.1 * row, "text": f"{text}: {x}"}
            for row, (x, text) in enumerate(texts.items())
        ],
    }


def shown(frame: pl.DataFrame, file: str, most: int = MOST_ROWS) -> Html:
    """A table, with the name of the file that has all of it."""
    headers = [name[0].upper() + name[1:].replace("_", " ") for name in frame.columns]
    cut = f"The first {most:,} of {len(frame):,} rows. " if len(frame) > most else ""
    note = element("p", f"{cut}Data: {file}.csv", class_="note")
    return element("div", table(headers, frame.head(most).iter_rows()), note)


def folded(title: str, *children: str) -> Html:
    return element("details", element("summary", title), *children)


def provenance(figures: dict[str, Any]) -> Html:
    settings = (
        f"the published settings ({figures['preset']})" if figures["preset"] else "mumd's default settings"
    )
    skipped = f"; left out: {listed(figures['skipped'])}" if figures["skipped"] else ", and none left out"
    return paragraph(
        f"{figures['read']:,} records were read{skipped}. "
        f"The study used {settings} and seed {figures['seed']}, "
        f"with vectors for {figures['vocabulary']:,} words. Shares, precision and recall are percentages."
    )


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def short_names(clusters: pl.DataFrame) -> pl.Series:
    """The number in the first column, and the label's first two words."""
    words = pl.col("label").str.split(", ").list.head(2).list.join(", ")
    return clusters.select(name=pl.format("{} {}", pl.first(), words.str.head(_LONGEST_NAME))).to_series()


def heat_map(
    caption: str,
    percentages: Floats,
    columns: list[str],
    rows: list[str],
    row_pixels: int,
    darkest: float | None = None,
) -> Html:
    """Rows go by number, since two may have the same name."""
    scale = {"zmin": 0, "zmax": darkest or float(percentages.max())}
    bar = {"lenmode": "pixels", "len": 140, "ticksuffix": "%", "y": 1, "yanchor": "top"}
    trace = {"type": "heatmap", "z": percentages.astype(np.float64).round(1), "x": columns, "colorbar": bar}
    ticks = {
        "tickvals": list(range(len(rows))),
        "ticktext": rows,
        "tickfont": {"size": min(row_pixels - 2, 12)},
    }
    return chart(
        caption,
        [trace | scale | {"hovertemplate": "%{y}<br>%{x}: %{z}%<extra></extra>"}],
        height=170 + row_pixels * max(len(rows), 8),
        xaxis={"type": "category", "tickangle": -50, "showgrid": False, "side": "top"},
        yaxis=ticks | {"autorange": "reversed", "showgrid": False},
    )
