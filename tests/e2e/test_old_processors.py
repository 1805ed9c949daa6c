"""The binary on emulated processors that lack the newer vector instructions, where using one is fatal."""

import platform
import shutil

import numpy as np
import onnxruntime
import pytest
from PIL import Image

pytestmark = [
    pytest.mark.full,
    pytest.mark.unsanitized,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the binary is not for x86-64"),
    pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-user is absent"),
]

# Up to SSSE3, up to SSE4.2, and AVX2 without AVX-512.
PROCESSORS = ["Conroe", "Nehalem", "Haswell"]


@pytest.fixture(params=PROCESSORS)
def emulated(request, triroute):
    """Runs a manifest there, and gives the folder of its results."""
    script = f'#!/bin/sh\nexec qemu-x86_64 -cpu {request.param} "{triroute.binary}" "$@"'
    wrapper = triroute.write("emulated", script)
    wrapper.chmod(0o755)

    def run(manifest):
        triroute.binary = wrapper
        triroute("run", manifest, "--out", "old", "--deadline=none", "--energy=none", "--pin", "*=cpu").expect(0)
        return triroute.folder / "old/results"

    return run


def test_the_demo(triroute, root, emulated):
    demo = root / "manifests/demo.json"
    native = triroute("run", demo, "--out", "out", "--deadline=none", "--energy=none").expect(0).results
    results = emulated(demo)
    for name in ("control.txt", "tiles.npy"):
        assert (results / name).read_bytes() == (native / name).read_bytes()


def test_pixel_results_keep_their_bytes(triroute, emulated):
    image = Image.fromarray(np.random.default_rng(1).integers(0, 256, (203, 301, 3), dtype=np.uint8))
    for name in ("a.png", "b.jpg"):
        image.save(triroute.folder / name)
    chains = {
        "edges.png": [{"op": "gray"}, {"op": "blur", "sigma": 1.5}, {"op": "sobel"}, {"op": "threshold", "level": 40}],
        "turned.png": [{"op": "resize", "short_side": 99, "filter": "lanczos"}, {"op": "rotate", "degrees": 90}],
        "tensor.npy": [{"op": "linear", "gain": 1.2}, {"op": "gamma", "value": 2.2}, {"op": "tensor"}],
    }
    job = {"kind": "pixel", "inputs": ["a.png", "b.jpg"]}
    jobs = [{**job, "id": name[:-4], "ops": ops, "output": f"{{stem}}-{name}"} for name, ops in chains.items()]
    native = {path.name: path.read_bytes() for path in triroute.run(jobs).expect(0).results.iterdir()}
    assert len(native) == 6
    assert {path.name: path.read_bytes() for path in emulated("m.json").iterdir()} == native


def test_models_and_products_are_right(triroute, root, emulated):
    random = np.random.default_rng(2)
    samples = random.random((5, 3, 32, 32), dtype=np.float32)
    np.save(triroute.folder / "samples.npy", samples)
    model = str(root / "fixtures/data/tiles.onnx")
    jobs = [{"id": "infer", "kind": "infer", "inputs": {"rows": "samples.npy"}, "model": model, "output": "scores.npy"}]
    factors = {dtype: random.integers(-128, 128, (67, 67)).astype(dtype) for dtype in ("float32", "float64", "int8")}
    for dtype, factor in factors.items():
        np.save(triroute.folder / f"{dtype}.npy", factor)
        operands = {"a": f"{dtype}.npy", "b": f"{dtype}.npy"}
        jobs.append({"id": dtype, "kind": "matmul", "operands": operands, "output": f"{dtype}.npy"})
    results = emulated(triroute.manifest(jobs))

    session = onnxruntime.InferenceSession(model)
    scores = [session.run(None, {session.get_inputs()[0].name: sample[None]})[0][0] for sample in samples]
    np.testing.assert_allclose(np.load(results / "scores.npy"), scores, rtol=1e-4, atol=1e-6)
    for dtype, factor in factors.items():
        np.testing.assert_array_equal(np.load(results / f"{dtype}.npy")[0], factor.astype(int) @ factor.astype(int))
