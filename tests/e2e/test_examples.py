"""What a newcomer meets first: the README's manifest, the examples, and a terminal."""

import json
import os
import pty
import re
import subprocess

import jsonschema
import numpy as np
import pytest
from PIL import Image


def json_blocks(path):
    return [json.loads(block) for block in re.findall(r"```json\n(\{.*?)```", path.read_text(), re.DOTALL)]


@pytest.fixture
def photos(triroute):
    for name, size in [("a.jpg", (300, 400)), ("b.png", (500, 260))]:
        pixels = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(triroute.write(f"photos/{name}", ""))
    return triroute.folder / "photos"


@pytest.mark.usefixtures("photos")
def test_the_readmes_manifest_plans_and_runs(triroute, root):
    triroute.write("photos.json", json_blocks(root / "README.md")[0])
    triroute("plan", "photos.json", "--deadline=1h").expect(0)
    triroute("run", "photos.json", "--deadline=1h").expect(0)
    with Image.open(triroute.folder / "triroute-out/photos/results/small/b.png") as image:
        assert image.width == 256


def test_the_photos_example_runs(triroute, root, photos):
    run = triroute("run", root / "manifests/photos.json", "--set", f"src={photos}", "--out", "out", "--deadline=1h")
    assert sorted(path.name for path in (run.expect(0).results / "thumbnails").iterdir()) == ["a.jpg", "b.png"]


def test_the_manuals_jobs_fit_the_schema(triroute, root):
    validator = jsonschema.Draft202012Validator(triroute("schema").json)
    blocks = [block for page in root.glob("docs/*.md") for block in json_blocks(page)]
    manifests = [block if "jobs" in block else {"jobs": [block]} for block in blocks if {"jobs", "kind"} & set(block)]
    assert len(manifests) >= 5
    for manifest in manifests:
        validator.validate(manifest)


def test_progress_is_drawn_on_a_terminal_and_nowhere_else(triroute):
    naps = [{"id": "nap", "kind": "command", "inputs": {"count": 3}, "parallel": 1, "argv": ["sleep", "0.2"]}]
    assert triroute.run(naps).expect(0).stderr == ""
    screen, terminal = pty.openpty()
    argv = [triroute.binary, "run", "m.json"]
    subprocess.run(argv, cwd=triroute.folder, env=triroute.env, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    drawn = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"of 3 items" in drawn
    assert drawn.endswith(b"\r\x1b[K")
