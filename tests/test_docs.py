"""The README's examples run, and the other pages agree with the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mumd.settings.base import all_groups, flag_of
from tests.helpers import open_store

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(section, language):
    text = README.split(f"## {section}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script.replace("uv run ", "")]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_says_that_it_is_synthetic_shows_a_profile_and_leaves_nothing(tmp_path):
    shown = shell(re.search(r"^uv run mumd demo +#.*", README, re.MULTILINE)[0])
    assert "synthetic" in shown.splitlines()[0] and not list(tmp_path.iterdir())
    assert "rocket" in shown.partition("stargazer_1:")[2]


@pytest.mark.skipif(not shutil.which("redis-cli"), reason="redis-cli is not installed.")
def test_the_examples_run():
    commands, from_redis = examples("Use it", "sh")
    assert "stargazer_1: " in shell(commands) and Path("report.html").exists()
    (program,) = examples("Use it", "python")
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "rocket" in printed.stdout
    with open_store({}):
        assert '"user":"stargazer_1"' in shell(from_redis)


def settings_rows():
    """The rows of the tables in docs/settings.md."""
    fields = {name: field for group in all_groups() for name, field in group.model_fields.items()}
    for name, field in fields.items():
        default = "" if field.is_required() or field.default in (None, []) else f"`{field.default}`"
        yield name, f"| `{flag_of(name)}` | {default.lower() if field.annotation is bool else default} |"


def test_every_setting_is_listed_with_its_default():
    page, rows = (ROOT / "docs/settings.md").read_text(), dict(settings_rows())
    assert [row for row in rows.values() if row not in page] == []
    assert set(re.findall(r"^\| `(--[\w-]+)` \|", page, re.MULTILINE)) == set(map(flag_of, rows))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
