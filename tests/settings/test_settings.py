import pytest

from mumd.errors import MumdError
from mumd.settings.base import all_groups
from mumd.settings.loop import LoopSettings
from mumd.settings.state import StateSettings


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "mumd.toml"
    path.write_bytes(
        b'\xef\xbb\xbfbatch-size = 1\r\nexpire_days = 1\r\nhalf_life_days = 1\r\nredis = "redis://a"\r\n'
    )
    return path


def test_flags_win_over_variables_and_variables_over_the_file(config, monkeypatch):
    monkeypatch.setenv("MUMD_BATCH_SIZE", "2")
    monkeypatch.setenv("MUMD_EXPIRE_DAYS", "2")
    loaded = LoopSettings.load({"batch_size": "3"}, config)
    assert (loaded.batch_size, loaded.expire_days, loaded.half_life_days) == (3, 2, 1)
    assert StateSettings.load({"state": "here"}, config).redis is None


def test_an_error_names_the_setting_as_it_was_given_but_not_its_value(monkeypatch):
    monkeypatch.setenv("MUMD_REDIS", "http://:hunter2@host")
    with pytest.raises(MumdError, match=r"^Bad setting MUMD_REDIS: it must start with redis://") as caught:
        StateSettings.load({})
    assert "hunter2" not in str(caught.value)


def test_a_misspelt_key_in_the_file_is_refused_with_a_hint(config):
    config.write_text("batch_sise = 5")
    with pytest.raises(MumdError, match="batch_sise; did you mean batch_size"):
        LoopSettings.load({}, config)


def test_every_setting_is_described():
    assert [
        n for group in all_groups() for n, field in group.model_fields.items() if not field.description
    ] == []
