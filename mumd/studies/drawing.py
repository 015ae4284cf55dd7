"""The pieces that both reports use."""

from typing import Any

import numpy as np
import polars as pl

from mumd.arrays import Floats
from mumd.reports.page import Html, chart, element, paragraph, table
from mumd.studies.tweets import listed

MOST_ROWS = 150  # of a table or heat map in the page; the file has them all
_LONGEST_NAME = 30
_COLUMN_PIXELS = 14  # the least at which slanted names do not overprint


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


def heat_map(caption: str, percentages: Floats, columns: list[str], rows: list[str], row_pixels: int) -> Html:
    """Colour follows the square root, so that small shares show beside large ones. A wide map scrolls."""
    shares, top = percentages.astype(np.float64).round(1), max(float(percentages.max()), 1)
    levels = [*(level for level in (0, 1, 5, 10, 25, 50) if level < 0.7 * top), top]
    bar = {"tickvals": np.sqrt(levels), "ticktext": [f"{level:.0f}%" for level in levels]}
    trace = {
        "type": "heatmap",
        "z": np.sqrt(shares).round(2),
        "customdata": shares,
        "zmin": 0,
        "zmax": top**0.5,
    }
    trace["colorbar"] = bar | {"lenmode": "pixels", "len": 180, "y": 1, "yanchor": "top"}
    trace["hovertemplate"] = "%{y}<br>%{x}: %{customdata}%<extra></extra>"

    def named(names: list[str], pixels: int) -> dict[str, Any]:
        """Places go by number, since two may have the same name."""
        font = {"size": min(pixels - 2, 12)}
        return {"tickvals": list(range(len(names))), "ticktext": names, "tickfont": font, "showgrid": False}

    drawn = chart(
        caption,
        [trace],
        height=200 + row_pixels * max(len(rows), 8),
        xaxis=named(columns, _COLUMN_PIXELS) | {"tickangle": -60, "side": "top"},
        yaxis=named(rows, row_pixels) | {"autorange": "reversed"},
    )
    wide = element("div", drawn, style=f"min-width: {300 + _COLUMN_PIXELS * len(columns)}px")
    return element("div", wide, style="overflow-x: auto")
