"""The examples in manifests/kernels, against NumPy."""

import json
import math
import re
import shutil
from fractions import Fraction

import jsonschema
import numpy as np
import pytest


def scramble(counter):
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def random(shape, seed, count=1, digits=24):
    """The items of a `random` source, in f64."""
    starts = scramble(scramble(np.array([seed + 1], np.uint64)) + np.arange(count, dtype=np.uint64))
    bits = scramble(starts[:, None] + np.arange(1, math.prod(shape) + 1, dtype=np.uint64))
    return ((bits >> np.uint64(64 - digits)) / 2.0**digits).reshape(count, *shape)


@pytest.fixture
def example(triroute, root):
    def run(name, **settings):
        options = [f"--set={key}={value}" for key, value in settings.items()]
        done = triroute("run", root / f"manifests/kernels/{name}.json", "--out", "out", *options).expect(0)
        return {path.stem: np.load(path) for path in done.results.iterdir()}, done.report

    return run


def test_they_fit_the_schema(triroute, root):
    validator = jsonschema.Draft202012Validator(triroute("schema").json)
    paths = list(root.glob("manifests/kernels/*.json"))
    assert len(paths) >= 7
    for path in paths:
        validator.validate(json.loads(re.sub(r"^//.*", "", path.read_text(), flags=re.MULTILINE)))


def test_add(example):
    wanted = random((480, 640), 1, count=8) + random((480, 640), 2)
    assert np.array_equal(example("add")[0]["sums"], wanted.astype(np.float32))


def test_heat(example):
    plate = random((70, 70), 1)[0]
    for _ in range(25):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] += 0.2 * (around - 4 * plate[1:-1, 1:-1])
    assert np.allclose(example("heat", n=70, steps=25)[0]["plate"], plate, rtol=1e-5)


@pytest.mark.full
def test_nbody(example):
    bodies = random((150, 4), 1)[0]
    position, mass, velocity = bodies[:, :3], bodies[:, 3], np.zeros((150, 3))
    for _ in range(20):
        apart = position[None] - position[:, None]
        pull = (apart * (mass / ((apart**2).sum(2) + 0.01) ** 1.5)[..., None]).sum(1)
        velocity += pull / 150 * 0.01
        position += velocity * 0.01
    results, _ = example("nbody", bodies=150)
    assert np.allclose(results["position"][0], bodies, atol=1e-5)
    assert np.allclose(results["velocity"][0, :, :3], velocity, atol=1e-5)


@pytest.mark.full
def test_csr(example):
    matrix = np.zeros((500, 500))
    for row in range(500):
        for k in range(1 + row % 15):
            matrix[row, (row + k * k * 37) % 500] += 1 / (1 + k)
    assert np.allclose(example("csr", n=500)[0]["products"], random((500,), 1, count=32) @ matrix.T, rtol=1e-5)


@pytest.mark.full
def test_double_double_loses_nothing_where_a_double_does(example):
    exact = [sum(map(Fraction, values)) for values in random((20_000,), 1, count=4, digits=53)]
    totals = example("double_double", n=20_000)[0]["totals"]
    assert [Fraction(high) + Fraction(low) for high, low in totals] == exact
    assert [Fraction(high) for high, _ in totals] != exact


@pytest.mark.full
@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("add", {"rows": 3, "columns": 5}),
        ("heat", {"n": 9, "steps": 2}),
        ("nbody", {"bodies": 11, "steps": 2, "group": 4}),
        ("csr", {"n": 33, "vectors": 2}),
        ("double_double", {"n": 50, "group": 4}),
        ("divergence", {"groups": 1, "passes": 1}),
        ("coalescing", {"n": 256, "passes": 1}),
    ],
)
def test_oclgrind_finds_no_fault(triroute, root, name, settings):
    log = triroute.folder / "oclgrind.log"
    argv = [
        "--data-races",
        "--check-api",
        "--log",
        log,
        triroute.binary,
        "run",
        root / f"manifests/kernels/{name}.json",
    ]
    triroute.binary = shutil.which("oclgrind")
    triroute(*argv, *(f"--set={key}={value}" for key, value in settings.items())).expect(0)
    assert log.read_text() == ""


@pytest.mark.full
def test_divergence(example):
    first, second = random((2, 8 * 64), 1)[0]
    for _ in range(256):
        first, second = first * 0.99 + 0.01, second - 0.001 * second**2
    results, report = example("divergence", groups=8, passes=1)
    assert np.allclose(results["together"].ravel(), np.concatenate([first, second]), rtol=1e-4)
    assert np.array_equal(results["together"], results["apart"])
    assert len({route["roofline"]["intensity"] for route in report["routes"]}) == 1


@pytest.mark.full
def test_coalescing(example):
    results, report = example("coalescing", n=256, passes=2)
    assert np.allclose(results["rows"], (random((256, 256), 1) * 0.9 + 1) * 0.9 + 1)
    assert np.array_equal(results["rows"], results["columns"])
    assert [route["roofline"]["intensity"] for route in report["routes"]] == [0.25, 0.25]
