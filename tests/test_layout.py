"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "mumd"
MODULES = [path for path in SOURCE.rglob("*.py") if path.name != "__init__.py"]


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text()) for path in SOURCE.rglob("*.py"))
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    names = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in names.items() if count > 1] == []


def test_a_folder_holds_about_a_dozen_modules_at_most():
    sizes = Counter(path.parent for path in MODULES if path.parent.name not in ("cli", "formats"))
    assert {str(folder): size for folder, size in sizes.items() if size > 14} == {}


def test_only_the_state_package_sends_redis_commands():
    command = re.compile(r"\.keys\.\w|\.(one|ask)\(\(?\"[A-Z]+\"|\"(H[A-Z]*(GET|SET|LEN|DEL|VALS)|MULTI)\"")
    outside = (path for path in MODULES if SOURCE / "state" not in path.parents)
    assert [str(path) for path in outside if command.search(path.read_text())] == []
