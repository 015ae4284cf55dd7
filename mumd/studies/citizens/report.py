"""The report on communities."""

import polars as pl

from mumd.reports.page import Html, chart, columns, document, figures, paragraph, section
from mumd.studies.citizens.beyond_report import membership_section, periods_section
from mumd.studies.citizens.communities import REPRESENTATIVES
from mumd.studies.citizens.subjects import FEWEST_VOICES, ONE_SUBJECT
from mumd.studies.drawing import folded, marks, provenance, short_names, shown, titled
from mumd.studies.results import Results
from mumd.studies.tweets import display_names

_WHY = {
    "flag": "as --communities asked",
    "preset": "the published number",
    "peak": "the fewest whose gap is within one error bar of the highest",
    "corner": "where the curve turns a sharp corner",
    "bend": "where the curve bends: it keeps rising, so the communities shade into each other",
}
_KINDS = ("one subject", "generic", "too few users")
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "cross")
_COLOURS = 20  # in the page's palette
_LABELLED = 25  # points on a map; more would hide each other


def citizens_report(results: Results) -> str:
    facts = results.figures
    names = {
        "tweets": "Tweets",
        "users": "Users",
        "active_users": "Active users",
        "communities": "Communities",
    }
    return document(
        "Communities of users who write alike",
        figures(
            {title: facts[name] for name, title in names.items()} | {"With one subject": facts["one_subject"]}
        ),
        section(
            "About this study",
            paragraph(
                'It follows "Characterization of citizens using word2vec and latent topic analysis in a '
                f"large set of tweets\". All of a user's tweets of {facts['min_chars']} characters or more "
                f"are one document, and one vector. Active users, with {facts['min_words']} known words or "
                "more, are clustered by k-means."
            ),
            provenance(facts),
        ),
        _communities(results),
        columns(_gap(results), _focus(results)),
        _maps(results),
        _centres(results),
        membership_section(results),
        periods_section(results),
        _lengths(results),
    )


def _communities(results: Results) -> Html:
    table, nearest = results.tables["communities"], results.tables["representatives"]
    brief = table.sort("focus", descending=True, maintain_order=True).select(
        "community",
        "users",
        "kind",
        pl.col("focus", "mean_length").round().cast(int),
        "telling_words",
        "frequent_words",
    )
    users = nearest.with_columns(display_names(nearest)).group_by("community", maintain_order=True)
    return section(
        "The communities",
        paragraph(
            "Telling words are those that its users write much more than others do. Frequent words and the "
            f"mean length of a tweet, in characters, are those of its {REPRESENTATIVES} most central users."
        ),
        shown(brief, "communities", len(brief)),
        folded(
            "The users nearest each centre",
            shown(users.agg(users=pl.col("user").str.join(", ")), "representatives", len(brief)),
        ),
    )


def _gap(results: Results) -> Html:
    gap, facts = results.tables["gap"], results.figures
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": gap["communities"].to_numpy(),
        "y": gap["gap"].to_numpy(),
    }
    return section(
        "How many communities",
        paragraph(f"The study uses {facts['communities']}, {_WHY[facts['communities_chosen_by']]}."),
        chart(
            "How much tighter the clusters are than those of uniform noise, ± one error. Data: gap.csv",
            [trace | {"marker": {"size": 4}, "error_y": {"array": gap["error"].to_numpy(), "thickness": 1}}],
            xaxis=titled("Communities"),
            yaxis=titled("Gap"),
            **marks({"gap statistic": facts["gap_choice"], "used": facts["communities"]}),
        ),
    )


def _by_kind(table: pl.DataFrame, x: str, y: str) -> list[dict[str, object]]:
    """A point for each community, as large as it is."""
    sized = table.with_columns(
        size=8 + 18 * (pl.col("users") / pl.col("users").max()).sqrt(), name=short_names(table)
    )
    return [
        {
            "type": "scatter",
            "mode": "markers+text",
            "name": kind,
            "x": own[x].to_numpy(),
            "y": own[y].to_numpy(),
        }
        | {
            "text": own["community"].to_list(),
            "textposition": "top center",
            "hovertext": own["name"].to_list(),
        }
        | {"marker": {"size": own["size"].to_numpy()}, "cliponaxis": False}
        for kind in _KINDS
        for own in [sized.filter(kind=kind)]
    ]


def _focus(results: Results) -> Html:
    bar = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": ONE_SUBJECT, "y1": ONE_SUBJECT}
    return section(
        "One subject, or the generic mass",
        paragraph(
            "Focus is the percentage of a community's tweets that have one of its ten telling words, less "
            f"the same percentage of everyone else's. From {ONE_SUBJECT} up, with {FEWEST_VOICES} users or "
            "more, it has one subject. The words are chosen on half of the tweets and counted on the rest."
        ),
        chart(
            "The paper found that communities with one subject write longer tweets. Data: communities.csv",
            _by_kind(results.tables["communities"], "mean_length", "focus"),
            xaxis=titled("Mean tweet length"),
            yaxis=titled("Focus"),
            shapes=[bar | {"line": {"dash": "dot", "color": "#d9486a"}}],
            showlegend=True,
        ),
    )


def _maps(results: Results) -> Html:
    nearest, names = results.tables["representatives"], short_names(results.tables["communities"])

    def drawn(method: str, caption: str) -> Html:
        x, y = f"{method}_x", f"{method}_y"
        traces = [
            {"type": "scatter", "mode": "markers", "name": names[number], "hoverinfo": "text+name"}
            | {"x": own[x].to_numpy(), "y": own[y].to_numpy(), "text": display_names(own).to_list()}
            | {"marker": {"size": 7, "opacity": 0.8, "symbol": _SYMBOLS[number // _COLOURS % len(_SYMBOLS)]}}
            for number, own in enumerate(nearest.partition_by("community"))
        ]
        middles = nearest.group_by("community", maintain_order=True).agg(pl.col(x, y).median())
        notes = [
            {"x": a, "y": b, "text": str(n), "showarrow": False, "yshift": 13}
            for n, a, b in middles.iter_rows()
        ]
        bare = {"showticklabels": False}
        return chart(caption, traces, height=480, showlegend=False, annotations=notes, xaxis=bare, yaxis=bare)

    return section(
        "The users nearest each centre",
        columns(
            drawn("pca", "By PCA, with each community's number. Data: representatives.csv"),
            drawn("tsne", "By t-SNE, which keeps neighbours together but not distances."),
        ),
    )


def _centres(results: Results) -> Html:
    table = results.tables["communities"]
    traces, names = _by_kind(table, "pca_x", "pca_y"), short_names(table)
    if len(table) <= _LABELLED:
        traces = [trace | {"text": trace["hovertext"]} for trace in traces]
    elif table["kind"].eq(_KINDS[0]).sum() <= _LABELLED:
        traces[0]["text"] = names.filter(table["kind"] == _KINDS[0]).to_list()
    axes = {"xaxis": titled("First component"), "yaxis": titled("Second component")}
    caption = "By PCA; a larger point has more users. Data: communities.csv"
    return section("The centres", chart(caption, traces, height=520, showlegend=True, **axes))


def _lengths(results: Results) -> Html:
    def drawn(name: str, mean: float, unit: str) -> Html:
        bins = results.tables[name]
        spans = [str(low) if low == high else f"{low}–{high}" for low, high, _ in bins.iter_rows()]
        return chart(
            f"{name.replace('_', ' ').capitalize()}: the mean is {mean:,.0f} {unit}. Data: {name}.csv",
            [{"type": "bar", "x": spans, "y": bins[:, 2].to_numpy()}],
            bargap=0.05,
            xaxis=titled(unit.capitalize(), type="category", nticks=12),
            yaxis=titled(bins.columns[2].capitalize()),
        )

    facts = results.figures
    return section(
        "Lengths",
        columns(
            drawn("tweet_lengths", facts["mean_characters"], "characters"),
            drawn("document_lengths", facts["mean_document_words"], "words"),
        ),
    )
