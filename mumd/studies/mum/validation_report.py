"""The parts of the report that rest on the researcher's own lists."""

from collections.abc import Iterator

import polars as pl

from mumd.reports.page import Html, chart, columns, paragraph, section
from mumd.studies.drawing import folded, shown, titled
from mumd.studies.mum.examples import HELD_OUT
from mumd.studies.mum.labelled import main_groups
from mumd.studies.mum.relevance import CUT_OFFS
from mumd.studies.results import Results

_LABELS_DRAWN, _LINES_DRAWN = 30, 12


def validation_sections(results: Results) -> Iterator[Html]:
    makers = {
        "label_spread": _labels,
        "word_scores": _word_list,
        "classifiers": _baseline,
        "methods": _methods,
    }
    return (make(results) for name, make in makers.items() if name in results.tables)


def _labels(results: Results) -> Html:
    cells, facts = results.tables["label_spread"], results.figures
    main = main_groups(cells)
    drawn = main["label"].head(_LABELS_DRAWN).to_list()
    bars = [
        {"type": "bar", "orientation": "h", "name": f"group {group}", "y": own["label"].to_list()}
        | {"x": own["users"].to_numpy()}
        for (group,), own in cells.filter(pl.col("label").is_in(drawn))
        .sort("group")
        .group_by("group", maintain_order=True)
    ]
    absent = f" {facts['unmatched_labels']:,} of the file's users have no tweet here." * bool(
        facts["unmatched_labels"]
    )
    return section(
        "Where each label lands",
        paragraph(
            "Recall is the share of a label's users who are in its main group. Precision is the share of "
            "that group who bear the label, unlabelled users included. Over all labels, agreement with the "
            f"groups is {facts['label_agreement']:.2f} (adjusted mutual information: 0 is chance, 1 is "
            f"perfect).{absent}"
        ),
        columns(
            chart(
                "Each label's users, by group. Data: label_spread.csv",
                bars,
                barmode="stack",
                height=110 + 30 * len(drawn),
                legend={"traceorder": "normal"},
                xaxis=titled("Users"),
                yaxis={"type": "category", "categoryarray": drawn[::-1]},
            ),
            shown(main.rename({"group": "main_group", "users": "in_both"}), "label_spread"),
        ),
    )


def _word_list(results: Results) -> Html:
    by = "label" if "word_scores_by_label" in results.tables else "group"
    means = results.tables[f"word_scores_by_{by}"]
    lines = means.sort("users", descending=True, maintain_order=True).partition_by(by)[:_LINES_DRAWN]

    def plotted(measure: str) -> Html:
        traces = [
            {"type": "scatter", "name": f"group {own[by][0]}" if by == "group" else own[by][0]}
            | {"x": own["words"].to_numpy(), "y": own[measure].to_numpy()}
            for own in lines
        ]
        xaxis = titled("Most relevant words taken", tickvals=CUT_OFFS)
        caption = f"Mean {measure}, by {by}. Data: word_scores_by_{by}.csv"
        return chart(
            caption, traces, xaxis=xaxis, yaxis=titled(f"{measure.capitalize()}, %"), showlegend=True
        )

    return section(
        "The list of words",
        paragraph(
            "Precision is the share of a user's most relevant words that are on the list; "
            "recall is the share "
            "of the list found among them. word_scores.csv has both for every user."
        ),
        folded("The list, as it was read", paragraph(", ".join(results.figures["listed_words"]))),
        columns(plotted("precision"), plotted("recall")),
    )


def _baseline(results: Results) -> Html:
    tests, topics = results.tables["classifiers"], results.tables["hashtag_topics"]
    measures = tests.drop("method", "held_out")
    bars = [
        {
            "type": "bar",
            "name": method,
            "x": [name.replace("_", " ") for name in measures.columns],
            "y": scores,
        }
        for method, scores in zip(tests["method"], measures.iter_rows(), strict=True)
    ]
    return section(
        "The supervised baseline",
        paragraph(
            f"The hashtags label {topics['tweets'].sum():,} different tweets, of which one in {HELD_OUT} is "
            "held out. The classifiers never see the listed hashtags, which would give the answers away. "
            "Micro scores count every tweet alike, macro scores every topic."
        ),
        columns(
            chart("On held-out tweets. Data: classifiers.csv", bars, yaxis=titled("%", range=[0, 100])),
            shown(tests, "classifiers"),
        ),
        folded(f"Tweets in each of the {len(topics)} topics", shown(topics, "hashtag_topics")),
    )


def _methods(results: Results) -> Html:
    pieces = [shown(results.tables["methods"], "methods")]
    if "method_label_spread" in results.tables:
        main = results.tables["method_label_spread"].unique(
            ["method", "label"], keep="first", maintain_order=True
        )
        both = pl.format("{} / {}", *(pl.col(name).round().cast(int) for name in ("recall", "precision")))
        wide = main.with_columns(both=both).pivot("method", index="label", values="both")
        pieces += [
            paragraph("Recall / precision of each label's main group:"),
            shown(wide, "method_label_spread"),
        ]
    return section(
        "The MUM beside other methods",
        paragraph(
            "Each method gives every tweet a weight for each of its topics. Those are summed into profiles "
            "(profiles_METHOD.csv) and grouped in the same way, into as many groups."
        ),
        *pieces,
        folded("LDA's topics", shown(results.tables["lda_topics"], "lda_topics")),
    )
