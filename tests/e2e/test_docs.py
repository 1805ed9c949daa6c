"""The manual against the binary and the tree: its blocks run, its links lead somewhere, and it leaves nothing out."""

import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from PIL import Image

from conftest import BINARY, ROOT
from manual import PAGES, Block, Reader
from manual_data import PHOTOS, furnish
from networks import session_for

every_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
OPTION = r"(?<![\w=-])--[a-z][a-z-]*"


@cache
def printed(*args):
    return subprocess.check_output([BINARY, *args], text=True)


def subcommands():
    return re.findall(r"^  ([a-z]+)  ", printed("--help").partition("Subcommands:")[2], re.MULTILINE)


def options_of(*subcommand):
    return set(re.findall(OPTION, printed(*subcommand, "--help")))


def check_readme(folder):
    with Image.open(folder / "triroute-out/photos/results/small/b.png") as image:
        assert image.width == 256


def check_examples(folder):
    results = folder / "triroute-out/classify/results"
    albums = json.loads((results / "albums.json").read_text())
    best = {line["item"]: line["top"][0]["label"] for line in map(json.loads, (results / "labels.jsonl").open())}
    assert {photo: label for label, photos in albums.items() for photo in photos} == best
    assert set(best) == set(PHOTOS)

    ids, mask = np.load(folder / "ids.npy"), np.load(folder / "mask.npy")
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    (tokens,) = session_for(folder / "encoder.onnx").run(None, inputs)
    means = [vectors[kept == 1].mean(axis=0) for vectors, kept in zip(tokens, mask, strict=True)]
    np.testing.assert_allclose(np.load(folder / "triroute-out/embed/results/embeddings.npy"), means, atol=1e-5)

    checks = json.loads((folder / "head-report/report.json").read_text())["checks"]
    assert next(check for check in checks if check["name"] == "regression")["status"] != "skipped"


def check_kernels(folder):
    assert np.load(folder / "triroute-out/m/results/depth.npy").tolist() == [[0, 1, 2, -1]]


RESULTS = {"README.md": check_readme, "docs/examples.md": check_examples, "docs/kernels.md": check_kernels}


@every_page
def test_its_blocks_run(triroute, page):
    assert len(page.blocks) == page.html.count("<pre"), "a block is not fenced with three backticks"
    if any(block.language == "diff" for block in page.blocks) and not shutil.which("git"):
        pytest.skip("git is absent")
    furnish(triroute)
    Reader(triroute).follow(page.blocks)
    if page.name in RESULTS:
        RESULTS[page.name](triroute.folder)


@pytest.mark.parametrize(
    ("info", "text"),
    [
        ("sh", "triroute run absent.json\ntrue"),
        ("sh", "triroute init # exit 3"),
        ("sh", "triroute init m.json\ntriroute run m.json --force --deadline 0.001ms"),
        ("json", '{"id": "a", "kind": "command", "argv": ["false"]}'),
        ("json", '{"cpu": {}}'),
        ("json unused.json", "{}"),
        ("text output", "never printed"),
        ("python", "pass"),
        ("", "triroute probe"),
    ],
)
def test_a_wrong_block_is_caught(triroute, info, text):
    language, _, name = info.partition(" ")
    with pytest.raises(AssertionError, match="here:1"):
        Reader(triroute).follow([Block("here:1", language, name, text, None, None)])


@every_page
def test_a_block_that_is_left_to_another_test_is_in_it(page):
    for block in (block for block in page.blocks if block.note == "tested by"):
        tester = ROOT / block.detail
        for command in block.commands:
            program = Path(command.removeprefix("sudo ").split()[0]).name
            assert program == tester.name or program in tester.read_text(), f"{block.place}: {command}"


@every_page
def test_its_manifests_fit_the_schema(page):
    validator = Draft202012Validator(json.loads(printed("schema")))
    for block in page.blocks:
        if block.language == "json" and "jobs" in block.manifest:
            validator.validate(block.manifest)


@every_page
def test_the_commands_and_options_that_it_names_exist(page):
    for command in page.spans + [command for block in page.blocks for command in block.commands]:
        for subcommand, rest in re.findall(r"(?:^|[\s/])triroute ([a-z]+)([^|&;]*)", command):
            assert subcommand in subcommands(), command
            assert set(re.findall(OPTION, rest)) <= options_of(subcommand), command
    scripts = "".join(
        path.read_text() for path in ROOT.glob("scripts/**/*") if path.is_file() and path.suffix != ".pyc"
    )
    known = options_of().union(*map(options_of, subcommands()), re.findall(OPTION, scripts))
    assert {option for span in page.spans for option in re.findall("^" + OPTION, span)} <= known


@every_page
def test_its_links_and_paths_lead_somewhere(page):
    for link in page.find(r'(?:href|src)="(?!https?:)(.*?)"'):
        path, _, anchor = link.partition("#")
        target = (page.path.parent / path).resolve() if path else page.path
        assert target.exists(), link
        assert not anchor or anchor in PAGES[str(target.relative_to(ROOT))].anchors, link
    for span in page.spans:
        path = re.match(r"(app|cmake|fixtures|lib|manifests|opencl|packaging|scripts|tests)/[a-z0-9_./*-]*", span)
        assert not path or any(ROOT.glob(path[0])), span


@pytest.mark.parametrize("name", ["docs/architecture.md", "docs/extending.md"])
def test_the_names_that_it_takes_from_the_code_are_there(name):
    files = (path for folder in ("lib", "cmake", "opencl", "tests") for path in (ROOT / folder).rglob("*.*"))
    code = set(
        re.findall(
            r"\w+", " ".join(path.name + " " + path.read_text(errors="ignore") for path in files if path.is_file())
        )
    )
    patches = set(re.findall(r"\w+", "".join(block.text for block in PAGES[name].blocks)))
    names = {word for span in PAGES[name].spans if re.fullmatch(r"[\w:]+", span) for word in span.split("::")}
    assert names - code - patches == set()


def test_the_readme_links_every_page():
    links = {link.partition("#")[0] for link in PAGES["README.md"].find(r'href="(.*?)"')}
    assert set(PAGES) - links == {"README.md"}


def keys_in(schema):
    """Its keys, at any depth."""
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from keys_in(part)


def test_every_command_option_and_key_is_documented(triroute):
    code = " ".join(span for page in PAGES.values() for span in page.spans)
    assert [name for name in subcommands() if f"triroute {name}" not in code] == []
    assert options_of().union(*map(options_of, subcommands())) - set(re.findall(OPTION, code)) == set()

    keys = {key for kind in ("manifest", "machine") for key in keys_in(json.loads(printed("schema", kind)))}
    keys |= set(json.loads(printed("schema", "fixture"))["properties"])
    # The schema of a report describes its deeper keys itself.
    keys |= set(triroute.run(printed("init")).expect(0).report)
    code += " ".join(block.text for page in PAGES.values() for block in page.blocks)
    assert keys - set(re.findall(r"[$\w]+", code)) == set()
