"""What a newcomer meets first: the examples, and a terminal."""

import os
import pty
import subprocess

import numpy as np
import pytest
from PIL import Image

from networks import Network


@pytest.fixture
def photos(triroute):
    for name, size in [("a.jpg", (300, 400)), ("b.png", (500, 260))]:
        pixels = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(triroute.write(f"photos/{name}", ""))
    return triroute.folder / "photos"


def test_the_photos_example_runs(triroute, root, photos):
    run = triroute("run", root / "manifests/photos.json", "--set", f"src={photos}", "--out", "out", "--deadline=1h")
    assert sorted(path.name for path in (run.expect(0).results / "thumbnails").iterdir()) == ["a.jpg", "b.png"]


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


def test_probe_shows_what_a_model_takes_and_gives(triroute):
    net = Network()
    net.input("words", [1], object)
    untyped = net.Relu(net.input("x\x1b[31m", ["batch", None, 4], np.float16))
    model = net.save(triroute.folder / "m.onnx", untyped)
    (job,) = triroute("probe", model, "--json").expect(0).json["jobs"]
    assert job["inputs"] == [{"name": "words", "type": None}, {"name": "x\x1b[31m", "type": "f16 (batch, any, 4)"}]
    assert job["outputs"] == [{"name": untyped, "type": None}]
    assert "  input   x\\x1b[31m  f16 (batch, any, 4)\n" in triroute("probe", model).expect(0).stdout
