"""The order of lib's folders: what the sources include, and what the build would let them."""

import json
import re
import shlex
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def order(root):
    """The folders, as the architecture's table lists them."""
    section = (root / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    folders = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    assert sorted(folders) == sorted(path.name for path in (root / "lib").iterdir() if path.is_dir())
    return folders


def out_of_reach(folder, order):
    below = set(order[order.index(folder) + 1 :])
    special = {"exec": {"backends"}, "report": {"backends"}, "plan": set(order) - {"core", "plan"}}
    return below | special.get(folder, set())


def test_a_folder_includes_only_those_above_it(root, order):
    for path in (root / "lib").rglob("*.[ch]pp"):
        # A relative path would get round the build's own barrier.
        barred = out_of_reach(path.relative_to(root / "lib").parts[0], order) | {".."}
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
            assert header.split("/")[0] not in barred, f"{path} includes {header}"


def test_the_compiler_cannot_find_the_headers_of_a_folder_below(triroute, order):
    commands = triroute.binary.parent / "compile_commands.json"
    if not commands.exists():
        pytest.skip("the binary is not in its build folder")
    checked = set()
    for entry in json.loads(commands.read_text()):
        if target := re.search(r" -o lib/(\w+)/", entry["command"]):
            searched = [Path(word[2:]) for word in shlex.split(entry["command"]) if word.startswith("-I")]
            visible = {folder for folder in order if any((path / folder).is_dir() for path in searched)}
            assert target[1] in visible
            assert not visible & out_of_reach(target[1], order), entry["file"]
            checked.add(target[1])
    assert checked == set(order)
