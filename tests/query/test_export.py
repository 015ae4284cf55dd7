import polars as pl
import pytest

import mumd
from mumd.errors import MumdError
from mumd.query.export import TABLES, export
from tests.helpers import open_store


@pytest.mark.parametrize("table", TABLES)
def test_every_table_is_exported_alike_in_every_format(profiles, tmp_path, table):
    readers = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
    rows = {export(profiles.frames(table), tmp_path / f"out.{suffix}") for suffix in readers}
    found = [read(f"out.{suffix}") for suffix, read in readers.items()]
    assert rows == {len(frame) for frame in found} != {0}
    assert found[0].columns == found[2].columns and set(found[0].columns) == set(found[1].columns)
    if table == "profiles":
        assert found[0].select(pl.selectors.starts_with("topic_")).sum_horizontal().round(3).eq(100).all()
    if table in ("interests", "themes"):
        assert found[0].group_by("user").agg(pl.sum("share"))["share"].round(3).eq(100).all()


def test_an_empty_state_exports_its_headers(place, tmp_path):
    with open_store(place) as store:
        rows = {export(mumd.Profiles.of(store).frames(table), tmp_path / f"{table}.csv") for table in TABLES}
    assert rows == {0}
    assert (tmp_path / "groups.csv").read_text() == "user,group\n"
    assert (tmp_path / "history.csv").read_text() == "user,period,posts,topic,label,share\n"


def test_a_table_of_all_time_refuses_a_period(profiles):
    with pytest.raises(MumdError, match="covers all time"):
        profiles.frame("profiles", since="2025-04")
