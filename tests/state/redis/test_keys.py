from pathlib import Path

from mumd.state.redis.keys import declared_keys


def test_every_key_is_documented():
    page = (Path(__file__).parents[3] / "docs/layout.md").read_text()
    assert "records" in declared_keys()
    assert [name for name in declared_keys() if f"`{name}`" not in page] == []
