"""Chooses the column that holds the post's own words."""

from collections.abc import Mapping

import polars as pl

from mumd.consumers.columns import names
from mumd.consumers.columns.sample import Column, joined, mostly
from mumd.consumers.decoding.ids import MISSING
from mumd.consumers.errors import Ambiguous

# Words a row that make a column prose: under a name that suggests a text, and under any other.
_NAMED_PROSE, _UNNAMED_PROSE = 1.5, 4
_BANNER_WORDS = 8


def choose_text(columns: Mapping[str, Column]) -> Column | None:
    ranks = {columns[name]: rank for name, rank in names.ranked("text", columns).items()}
    banners = [column for column in ranks if _is_banner(column, columns)]
    named = [column for column in ranks if column not in banners]
    usual = [column for column in named if not ranks[column].unusual]
    prose = [column for column in named if _is_prose(column, _NAMED_PROSE)]
    # Posts may be single words, so a usual name is doubted only if its values are plainly something else.
    sound = [column for column in usual if column.filled and column.share(r"^(\d+|\w+://\S+)$") < 0.9]
    if sound and (sound[0].is_varied or not prose):
        return _whole(sound[0], {column: ranks[column] for column in named})
    if prose:
        best, *others = prose
        if tied := [one.name for one in others if ranks[one] == ranks[best] and one.values != best.values]:
            raise Ambiguous("text", best.name, *tied)
        return _whole(best, {column: ranks[column] for column in named})
    unnamed = [
        column
        for name, column in columns.items()
        if column not in ranks and not names.NOT_A_POST.search(names.words_of(name))
        if len(column.filled) >= 3 and _is_prose(column, _UNNAMED_PROSE)
    ]
    if unnamed and len(unnamed + usual) > 1:
        raise Ambiguous("text", *(column.name for column in unnamed + usual))
    return next(iter(unnamed or usual or [column for column in banners if not column.share("·")]), None)


def _is_prose(column: Column, words: float) -> bool:
    return column.words_a_row >= words and column.is_varied and column.share(r"^[\[{]['\"{]") < 0.5


def _is_banner(column: Column, columns: Mapping[str, Column]) -> bool:
    """A page's heading over a post: little more than the author's name or handle."""
    if column.words_a_row > _BANNER_WORDS or column.share(r"^(RT )?@\w+:? \w") > 0.5:
        return False
    authors = (columns[name].values for name in names.ranked("handle", columns, column.name))
    return any(
        mostly(len(name) > 2 and name in text for name, text in zip(own, column.values, strict=True))
        for own in authors
    )


def _whole(text: Column, ranks: Mapping[Column, names.Rank]) -> Column:
    """With its longer forms, which are filled only for long posts, or with the title that it lacks."""
    level = [column for column, rank in ranks.items() if rank.distance == ranks[text].distance]
    words = {column: names.words_of(names.relative(column.name, text.name)[0]) for column in level}
    longer = [one for one in level if names.LONGER.search(words[one]) and not one.share(r"^\S*$") > 0.9]
    forms = list(dict.fromkeys([*longer, text, *(one for one in level if words[one] == "text")]))
    if longer and len(forms) > 1:
        filled = (pl.when(~form.expression.is_in(MISSING)).then(form.expression) for form in forms)
        return min(forms, key=lambda form: len(form.name)).derived(pl.coalesce(*filled, text.expression))
    title = next((one for one in level if words[one] == "title" and _is_prose(one, _NAMED_PROSE)), None)
    body = next((one for one in level if one.is_varied and not names.DERIVED.search(words[one])), None)
    if not (title and body and text in (title, body)):
        return text
    needed = ranks[body].unusual or len(body.filled) < 0.8 * len(title.filled)
    return joined([title, body], "\n\n") if needed else text
