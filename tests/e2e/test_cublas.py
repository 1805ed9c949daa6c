"""The real cuBLAS worker on stub libraries (tests/backends/cublas/stub), against NumPy. No card is involved."""

import shutil
import socket
import subprocess

import numpy as np
import pytest

from test_matmul import draw, error, multiply

PIN = ("--pin", "m=cublas")
AMPERE = "65:80:67108864"


@pytest.fixture
def cards(triroute):
    """Plugs in one card. `cards()` gives the calls that have been logged, as lists of words."""
    stub = triroute.binary.parent / "tests" / "cuda-stub"
    if not (stub / "libcuda.so.1").exists() or not triroute.binary.with_name("triroute-cublas").exists():
        pytest.skip("the cuBLAS worker is not built, for want of the CUDA toolkit's headers")
    log = triroute.write("calls.log", "")
    drivers = triroute.folder / "no-drivers"
    drivers.mkdir()
    triroute.env |= {
        "LD_LIBRARY_PATH": str(stub),
        "OCL_ICD_VENDORS": str(drivers),
        "STUB_CARDS": AMPERE,
        "STUB_LOG": str(log),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    return lambda call: [words for words in map(str.split, log.read_text().splitlines()) if words[1] == call]


def routes(run):
    return {(route["device"], route["runtime"], route["precision"]) for route in run.report["routes"]}


def exact(a, b, c=None):
    return a.astype("f8") @ b.astype("f8") + (0 if c is None else c.astype("f8"))


def swapped(array, wanted):
    return np.ascontiguousarray(array.swapaxes(-1, -2)) if wanted and array.ndim > 1 else array


def random_case(seed):
    """Three items' a, b and c, any of them shared, with broadcast batch axes, vectors and empty extents."""
    generator = np.random.default_rng(seed)

    def pick(*choices):
        return choices[generator.integers(len(choices))]

    rows, depth, columns = (pick(0, *[1, 3, 16, 17, 37, 70] * 4) for _ in range(3))
    left = pick((rows, depth), (depth,), (2, 1, rows, depth), (3, rows, depth))
    right = pick((depth, columns), (depth, columns), (depth,), (3, depth, columns), (2, 1, depth, columns))
    types = pick("f8 f8", "f4 f4", "f2 f2", "f2 f4", "i1 f4", "f4 f8", "i1 i1", "u1 i1", "i1 u1", "u1 u1").split()
    result = (np.zeros(left) @ np.zeros(right)).shape
    addend = pick(None, result, result[-1:], ())
    own = pick("a", "b", "ab", "abc")
    shapes = {"a": (left, types[0]), "b": (right, types[1]), "c": (addend, "f4" if "f" in types[1] else "i2")}
    arrays = {
        name: [draw(shape, dtype, [seed, ord(name), item]) for item in range(3 if name in own else 1)]
        for name, (shape, dtype) in shapes.items()
        if shape is not None
    }
    return arrays, {"a": pick(False, True), "b": pick(False, True)}


def test_random_products_match_numpy(triroute, cards):
    cases, jobs = [random_case(seed) for seed in range(150)], []
    for number, (arrays, turned) in enumerate(cases):
        for name, items in arrays.items():
            (triroute.folder / f"{number}{name}").mkdir()
            for index, item in enumerate(items):
                np.save(triroute.folder / f"{number}{name}/{index}.npy", swapped(item, turned.get(name)))
        job = {"id": f"m{number}", "kind": "matmul", "operands": {name: f"{number}{name}" for name in arrays}}
        jobs.append(job | {"transpose_a": turned["a"], "transpose_b": turned["b"], "output": f"{number}.npy"})
    run = triroute.run([job | {"verify": "none"} for job in jobs], "--pin", "*=cublas").expect(0)
    for number, (arrays, _) in enumerate(cases):
        wanted = np.stack([exact(*(items[i % len(items)] for items in arrays.values())) for i in range(3)])
        found, types = np.load(run.results / f"{number}.npy"), {arrays[name][0].dtype.str[1:] for name in "ab"}
        dtype = "f8" if "f8" in types else "i4" if types <= {"i1", "u1"} else "f4"
        assert (found.shape, found.dtype) == (wanted.shape, dtype), number
        assert np.linalg.norm(found - wanted) <= {"f8": 1e-13, "f4": 1e-5, "i4": 0}[dtype] * np.linalg.norm(wanted)
    assert {words[2] for words in cards("gemm")} == {"f64", "f32", "f16", "i8"}


@pytest.mark.parametrize(
    ("precision", "least", "most"), [("f32", 0, 1e-6), ("tf32", 1e-4, 5e-4), ("f16", 1e-4, 5e-4), ("bf16", 1e-3, 4e-3)]
)
def test_each_precision_reaches_cublas_and_rounds_as_it_should(triroute, cards, precision, least, most):
    a, b = draw((5, 33, 70), "f4", 1), draw((70, 19), "f4", 2)
    run = multiply(triroute, a, b, None, *PIN, rows="a", precision=precision)
    assert least <= error(run.product, exact(a, b)) <= most
    assert routes(run) == {("gpu0", "cublas", precision)}
    assert {words[2] for words in cards("gemm")} == {precision}
    assert ("tensor_op" in run.report["routes"][0]["implementation"]) == (precision != "f32")


def test_narrowing_to_f16_rounds_as_numpy_does(triroute, cards):
    halves = np.arange(0x7C00, dtype=np.uint16).view("f2").astype("f4")
    ties = (halves[1:] + halves[:-1]) / 2
    values = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65520, 1e9, np.nan]])
    a = values.astype("f4")[:, None]
    run = multiply(triroute, a, np.ones((1, 1), "f4"), None, *PIN, precision="f16", verify="none")
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(run.product, a.astype("f2"))


def test_a_shared_operand_crosses_once_and_the_rest_through_pinned_memory(triroute, cards):
    a, b = draw((256, 8, 96), "f4", 1), draw((96, 128), "f4", 2)
    run = multiply(triroute, a, b, None, *PIN, "--cores", 2, rows="a")
    assert error(run.product, exact(a, b)) < 1e-6
    assert [int(words[3]) for words in cards("upload") if words[2] == "pageable"] == [b.nbytes]
    assert sum(int(words[3]) for words in cards("upload") if words[2] == "pinned") == a.nbytes
    assert {words[2] for words in cards("download")} == {"pinned"}
    assert 1 < len(cards("gemm")) <= 16
    assert len(cards("stream")) <= 2
    assert cards("sleep")
    assert not cards("spin")
    assert {"transfer", "compute"} <= {event["cat"] for event in run.trace if event["ph"] == "X"}


def test_chunks_fit_the_card_and_what_cannot_is_refused(triroute, cards):
    a, b = draw((64, 48, 48), "f4", 1), draw((64, 48, 48), "f4", 2)
    # One item fits, but not one for each lane.
    run = multiply(triroute, a, b, None, *PIN, rows="ab", env={"STUB_CARDS": "65:80:40000"})
    assert error(run.product, exact(a, b)) < 1e-6
    run = multiply(triroute, a, b, None, *PIN, rows="ab", exit=3, env={"STUB_CARDS": "65:80:20000", "CUDA_X": "1"})
    assert "an item needs 27 KiB on the card, which has 19.5 KiB" in run.text


def test_an_older_card_is_refused_what_it_lacks(triroute, cards):
    a = draw((8, 8), "f4")
    run = multiply(triroute, a, a, None, *PIN, exit=3, precision="bf16", env={"STUB_CARDS": "65:70:1000000"})
    assert "gpu0/cublas: matmul: this card has no bf16 arithmetic" in run.text
    assert not cards("gemm")


def test_items_of_other_shapes_run_and_a_misfit_fails_alone(triroute, cards):
    (triroute.folder / "a").mkdir()
    items = [draw((1 + i % 3, 6 if i == 40 else 5), ["f4", "f8", "u1"][i % 4 % 3], i) for i in range(64)]
    for index, item in enumerate(items):
        np.save(triroute.folder / f"a/{index:02}.npy", item)
    np.save(triroute.folder / "b.npy", b := draw((5, 20), "i1"))
    job = {"id": "m", "kind": "matmul", "operands": {"a": "a", "b": "b.npy"}, "output": "{stem}.npy"}
    run = triroute.run({"targets": {"max_failed": 1}, "jobs": [job]}, *PIN).expect(0)
    assert "expected b to have 6 rows, found 5" in run.text
    assert run.report["routes"][0]["divergent"] > 0
    for index in set(range(64)) - {40}:
        assert error(np.load(run.results / f"{index:02}.npy"), exact(items[index], b)) < 1e-6


def test_cards_are_numbered_by_address(triroute, cards):
    env = {"STUB_CARDS": "129:90:4000000 65:75:4000000"}
    devices = {device["id"]: device for device in triroute("probe", "--json", env=env).expect(0).json["devices"]}
    assert [devices[name]["pci_address"] for name in ("gpu0", "gpu1")] == ["0000:41:00.0", "0000:81:00.0"]
    assert devices["gpu0"]["runtimes"][0]["precisions"] == ["f64", "f32", "f16", "i8"]
    a = draw((8, 8), "f4")
    multiply(triroute, a, a, None, "--pin", "m=gpu1", env=env)
    assert {words[0] for words in cards("gemm")} == {"129"}


def test_two_cards_share_a_job_in_order_on_two_lanes_each(triroute, cards):
    a, b = draw((15, 4, 32), "f4", 1), draw((32, 32), "f4", 2)
    env = {"STUB_CARDS": f"{AMPERE} 129:80:67108864", "STUB_DELAY": "300"}
    run = multiply(triroute, a, b, None, "--pin", "m=gpu", "--cores", 4, rows="a", env=env)
    assert error(run.product, exact(a, b)) < 1e-6
    assert {device for device, _, _ in routes(run)} == {"gpu0", "gpu1"}
    assert [words[0] for words in cards("stream")].count("65") == 2
    assert sorted(words[0] for words in cards("upload") if words[2] == "pageable") == ["129", "65"]
    spans = [event for event in run.trace if event["ph"] == "X" and event["cat"] == "compute"]
    assert min(span["dur"] for span in spans) >= 299_000


def test_a_lost_card_is_an_error_unless_a_fallback_is_named(triroute, cards):
    a, b = draw((64, 4, 32), "f4", 1), draw((32, 32), "f4", 2)
    lost = {"STUB_LOSES": "65:3"}
    run = multiply(triroute, a, b, None, *PIN, rows="a", env=lost, fallback="cpu")
    assert error(run.product, exact(a, b)) < 1e-6
    assert {device for device, _, _ in routes(run)} == {"gpu0", "cpu"}
    assert all(route["fallbacks"] == route["items"] for route in run.report["routes"] if route["device"] == "cpu")
    failed = multiply(triroute, -a, b, None, *PIN, rows="a", env=lost, exit=4)
    assert "cuEventSynchronize failed with CUDA_ERROR_LAUNCH_FAILED" in failed.text
    np.testing.assert_array_equal(np.load(failed.results / "o.npy"), run.product)


def test_a_small_job_stays_on_the_cpu_and_auto_keeps_the_tolerance(triroute, cards):
    a, b = draw((16, 8, 64), "f4", 1), draw((64, 32), "f4", 2)
    assert {device for device, _, _ in routes(multiply(triroute, a, b, rows="a"))} == {"cpu"}
    assert not cards("stream")
    run = multiply(triroute, a, b, None, *PIN, rows="a", precision="auto", tolerance=1e-5)
    assert routes(run) == {("gpu0", "cublas", "f32")}


def test_a_command_that_uses_a_gpu_is_given_its_uuid(triroute, cards):
    argv = ["printenv", "CUDA_VISIBLE_DEVICES"]
    run = triroute.run([{"id": "c", "kind": "command", "uses": "gpu", "argv": argv, "output": "o.txt"}]).expect(0)
    assert (run.results / "o.txt").read_text() == "GPU-41414141-4141-4141-4141-414141414141\n"


@pytest.mark.full
def test_the_roofline_has_a_peak_for_each_precision(triroute, cards):
    (_, card) = triroute("probe", "--measure", "--json").expect(0).json["devices"]
    peaks = card["runtimes"][0]["roofline"]["peak"]
    assert list(peaks) == ["f64", "f32", "tf32", "bf16", "f16", "i8"]
    assert all(1e6 < peak < 1e11 for peak in peaks.values())


def test_probe_says_what_is_missing(triroute, cards):
    assert "no libcublas.so.N" in triroute("probe", env={"STUB_DRIVER": "11080"}).expect(0).text
    assert "cuBLAS" not in triroute("probe", env={"STUB_CARDS": ""}).expect(0).text

    for name, value in {"class": "0x030200", "vendor": "0x10de", "device": "0x2330"}.items():
        triroute.write(f"sys/bus/pci/devices/0000:41:00.0/{name}", value)
    triroute.env["TRIROUTE_SYSFS"] = str(triroute.folder / "sys")
    worker = triroute.binary.with_name("triroute-cublas")
    for folder in ("bin", "libexec/triroute"):
        (triroute.folder / folder).mkdir(parents=True)
    triroute.binary = shutil.copy(triroute.binary, triroute.folder / "bin")
    assert "scripts/build-worker cublas" in triroute("probe").expect(0).text
    (triroute.folder / "libexec/triroute/triroute-cublas").symlink_to(worker)
    assert "Stub card 65" in triroute("probe").expect(0).text


def test_a_worker_from_another_version_says_so(triroute, cards):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        ours.send(bytes(8))
        command = ["sh", "-c", 'exec "$0" 3<&0', triroute.binary.with_name("triroute-cublas")]
        done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (4, "this worker was built from another version of triroute\n")
