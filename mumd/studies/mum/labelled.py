"""Sets users' known labels against their groups."""

from pathlib import Path

import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from mumd.errors import MumdError
from mumd.studies.lists import name_key


def labels_of(users: pl.DataFrame, labels: dict[str, str], path: Path) -> tuple[pl.Series, int]:
    """Each user's label, found by id or handle, and how many of the file's users match nobody."""
    names = _keys(users)
    found = [next((labels[key] for key in keys if key in labels), None) for keys in names]
    if not any(found):
        raise MumdError(
            f"No user in {path} wrote any of these tweets: it names users like {next(iter(labels))}, "
            f"and the tweets like {users['user'][0]}."
        )
    return pl.Series("label", found, pl.String), len(labels.keys() - {key for keys in names for key in keys})


def find_user(users: pl.DataFrame, name: str) -> int:
    for row, keys in enumerate(_keys(users)):
        if name_key(name) in keys:
            return row
    raise MumdError(f"Bad setting --example-user: {name} wrote none of these tweets.")


def _keys(users: pl.DataFrame) -> list[list[str]]:
    return [[name_key(name) for name in row if name] for row in users.select("user", "handle").iter_rows()]


def spread(people: pl.DataFrame) -> pl.DataFrame:
    """For each label and group that share a user. As in the paper, a group's size counts unlabelled users."""
    sized = people.with_columns(label_size=pl.len().over("label"), group_size=pl.len().over("group"))
    cells = sized.drop_nulls(["label", "group"]).group_by("label", "group", "label_size", "group_size")
    return (
        cells.agg(users=pl.len())
        .with_columns(
            recall=100 * pl.col("users") / pl.col("label_size"),
            precision=100 * pl.col("users") / pl.col("group_size"),
        )
        .sort("label_size", "label", "users", "group", descending=[True, False, True, False])
    )


def main_groups(cells: pl.DataFrame) -> pl.DataFrame:
    """The row of `spread` that holds the most of each label."""
    return cells.unique("label", keep="first", maintain_order=True)


def agreement(people: pl.DataFrame) -> float:
    known = people.drop_nulls(["label", "group"])
    return float(adjusted_mutual_info_score(known["label"].to_list(), known["group"].to_list()))
