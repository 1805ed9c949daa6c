"""The OpenCL route, on PoCL."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CHAIN = [
    {"op": "gamma", "value": 2.2},
    {"op": "gray"},
    {"op": "linear", "gain": 1.5, "offset": -10},
]
THRESHOLD = [{"op": "threshold", "level": 100}]
# Takes long enough for chunks to overlap however busy the machine is.
SLOW_COPY = [{"op": "convolve", "kernel": np.pad([[1]], 1).tolist()}]
EVERY_OP = [
    {"op": "resize", "width": 40, "height": 30, "fit": "pad", "filter": "lanczos"},
    {"op": "rotate", "degrees": 90},
    {"op": "blur", "sigma": 1.2},
    {"op": "crop", "width": 27, "height": 33},
    {"op": "convolve", "kernel": [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]},
    {"op": "sobel"},
    {"op": "flip", "axis": "vertical"},
    *CHAIN,
    {"op": "tensor", "mean": 0.4, "std": 0.2},
]
TWO_DEVICES = {"POCL_DEVICES": "basic basic"}


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("pocl")


@pytest.fixture
def triroute(triroute, kernel_cache):
    """Sees PoCL alone and an empty PCI bus, whatever this machine has, and compiles each kernel once."""
    vendors = triroute.write("vendors/pocl.icd", Path("/etc/OpenCL/vendors/pocl.icd").read_text()).parent
    triroute.env |= {
        "OCL_ICD_VENDORS": str(vendors),
        "POCL_CACHE_DIR": str(kernel_cache),
        "TRIROUTE_SYSFS": str(triroute.folder / "sys"),
    }
    return triroute


@pytest.fixture(scope="session")
def pretend_gpu(root, tmp_path_factory):
    """The environment in which each of PoCL's devices is a small card."""
    library = tmp_path_factory.mktemp("pretend") / "libpretend_gpu.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, root / "tests/backends/opencl/pretend_gpu.c"], check=True)
    return {"LD_PRELOAD": str(library)}


def stacked_job(triroute, ops, count=12, side=20):
    images = np.random.default_rng(1).integers(0, 256, (count, side, side + 1, 3), dtype=np.uint8)
    np.save(triroute.folder / "images.npy", images)
    return images, [{"id": "px", "kind": "pixel", "inputs": {"rows": "images.npy"}, "ops": ops, "output": "px.npy"}]


def routes_of(outcome):
    return {(route["device"], route["runtime"]) for route in outcome.report["routes"]}


def spans_of(outcome, phase):
    return [event for event in outcome.trace if event.get("cat") == phase and event["dur"] > 0]


def any_overlap(spans, others):
    """Between spans of different chunks."""
    return any(
        a["args"]["first"] != b["args"]["first"] and a["ts"] < b["ts"] + b["dur"] and b["ts"] < a["ts"] + a["dur"]
        for a in spans
        for b in others
    )


def install_driver(triroute, on_load):
    """Registers a driver that runs the C statements `on_load` as the loader opens it, and offers nothing."""
    source = f"#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) void load(void) {{ {on_load} }}"
    library = triroute.folder / "libdriver.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, triroute.write("driver.c", source)], check=True)
    triroute.write("vendors/other.icd", str(library))


@pytest.mark.parametrize("ops", [CHAIN, EVERY_OP])
def test_a_chain_on_images_of_many_sizes_gives_the_hosts_bytes(triroute, ops):
    random = np.random.default_rng(2)
    (triroute.folder / "in").mkdir()
    for index in range(20):
        shape = (*random.choice([1, 7, 32, 65], 2), 3)
        Image.fromarray(random.integers(0, 256, shape, dtype=np.uint8)).save(triroute.folder / f"in/{index}.png")
    jobs = [{"id": "px", "kind": "pixel", "inputs": "in", "ops": ops, "output": "{stem}.npy"}]

    results = {}
    for runtime in ("host", "opencl"):
        outcome = triroute.run(jobs, "--pin", f"px={runtime}").expect(0)
        assert routes_of(outcome) == {("cpu", runtime)}
        results[runtime] = {path.name: path.read_bytes() for path in outcome.results.iterdir()}
    assert len(results["opencl"]) == 20
    assert results["opencl"] == results["host"]


def test_a_jpeg_that_is_decoded_in_part_and_at_reduced_size_gives_the_hosts_bytes(triroute):
    noise = np.random.default_rng(3).integers(0, 256, (1101, 1403, 3), dtype=np.uint8)
    Image.fromarray(noise).save(triroute.folder / "photo.jpg")
    ops = [{"op": "resize", "short_side": 256}, {"op": "crop", "width": 99, "height": 70}, {"op": "tensor"}]
    jobs = [
        {"id": runtime, "kind": "pixel", "inputs": "photo.jpg", "decode": "fast", "ops": ops}
        | {"devices": [runtime], "output": f"{runtime}.npy"}
        for runtime in ("host", "opencl")
    ]
    results = triroute.run(jobs).expect(0).results
    assert (results / "opencl.npy").read_bytes() == (results / "host.npy").read_bytes()


def test_two_devices_share_a_job_at_the_same_time_and_it_is_joined_in_order(triroute):
    images, jobs = stacked_job(triroute, SLOW_COPY, count=600, side=96)
    outcome = triroute.run(jobs, "--pin", "px=opencl", "--cores", 2, env=TWO_DEVICES).expect(0)
    assert routes_of(outcome) == {("cpu", "opencl")}
    computes = spans_of(outcome, "compute")
    assert len({span["tid"] for span in computes}) == 2
    assert any_overlap(computes, computes)
    np.testing.assert_array_equal(np.load(outcome.results / "px.npy"), images)


@pytest.mark.unsanitized
def test_a_card_copies_one_chunk_while_it_computes_another(triroute, pretend_gpu):
    images, jobs = stacked_job(triroute, THRESHOLD, count=3000, side=96)
    outcome = triroute.run(jobs, "--pin", "px=gpu", "--cores", 2, env=pretend_gpu).expect(0)
    assert routes_of(outcome) == {("gpu0", "opencl")}
    assert any_overlap(spans_of(outcome, "transfer"), spans_of(outcome, "compute"))
    np.testing.assert_array_equal(np.load(outcome.results / "px.npy"), (images > 100) * np.uint8(255))


@pytest.mark.full
@pytest.mark.unsanitized
def test_two_cards_share_a_job_that_is_larger_than_their_memory(triroute, pretend_gpu):
    # Long enough to repay starting the second card.
    images, jobs = stacked_job(triroute, SLOW_COPY, count=9000, side=96)
    outcome = triroute.run(jobs, "--pin", "px=gpu", "--cores", 2, env=pretend_gpu | TWO_DEVICES).expect(0)
    assert routes_of(outcome) == {("gpu0", "opencl"), ("gpu1", "opencl")}
    np.testing.assert_array_equal(np.load(outcome.results / "px.npy"), images)


@pytest.mark.unsanitized
def test_an_image_beyond_a_cards_memory_fails_with_both_sizes(triroute, pretend_gpu):
    _, jobs = stacked_job(triroute, THRESHOLD, count=1, side=1900)
    text = triroute.run(jobs, "--pin", "px=gpu", env=pretend_gpu).expect(4).text
    assert "needs 21 MiB" in text
    assert "has 16 MiB" in text


@pytest.mark.unsanitized
def test_a_cards_programs_are_cached_and_damage_only_costs_time(triroute, pretend_gpu):
    _, jobs = stacked_job(triroute, THRESHOLD)

    def run():
        assert triroute.run(jobs, "--pin", "px=gpu", env=pretend_gpu).expect(0).report["items"]["verified"] > 0
        (entry,) = (triroute.folder / ".cache/triroute/programs").iterdir()
        return entry, entry.stat().st_ino

    entry, written = run()
    assert run() == (entry, written)
    entry.write_bytes(entry.read_bytes()[:-100])
    assert run() != (entry, written)


def test_unpinned_work_stays_on_the_host_and_a_warm_run_loads_no_driver(triroute):
    loads = triroute.folder / "loads"
    install_driver(triroute, f'fclose(fopen("{loads}", "w"));')
    _, jobs = stacked_job(triroute, CHAIN)
    triroute("probe").expect(0)
    loads.unlink()
    assert routes_of(triroute.run(jobs).expect(0)) == {("cpu", "host")}
    assert not loads.exists()


def test_probe_lists_each_opencl_device_under_cpu_with_its_limits_and_roofline(triroute):
    (cpu,) = triroute("probe", "--json", "--measure", env=TWO_DEVICES).expect(0).json["devices"]
    (opencl,) = (runtime for runtime in cpu["runtimes"] if runtime["runtime"] == "opencl")
    assert cpu["id"] == "cpu"
    assert [unit["compute_units"] for unit in opencl["units"]] == [1, 1]
    assert all(unit["max_work_group_size"] >= 1 for unit in opencl["units"])
    assert set(opencl["roofline"]["peak"]) == set(opencl["precisions"]) >= {"f32"}
    supported = {entry["operation"] for entry in opencl["support"] if entry["supported"]}
    assert supported >= {"resize", "crop", "gray", "blur", "sobel", "convolve", "tensor"}


def test_pocl_is_never_a_gpu(triroute):
    _, jobs = stacked_job(triroute, CHAIN)
    triroute.run(jobs, "--pin", "px=gpu").expect(3)


def test_with_no_driver_probe_says_so_and_cpu_work_runs(triroute):
    _, jobs = stacked_job(triroute, CHAIN)
    triroute("probe").expect(0)
    (triroute.folder / "vendors/pocl.icd").unlink()
    assert "no OpenCL driver" in triroute.run(jobs, "--pin", "px=opencl").expect(3).text
    assert "no OpenCL driver" in triroute("probe").expect(0).text
    assert routes_of(triroute.run(jobs).expect(0)) == {("cpu", "host")}


def test_a_driver_that_crashes_is_a_notice(triroute):
    install_driver(triroute, 'fputs("bad firmware", stderr); abort();')
    text = triroute("probe").expect(0).text
    assert "SIGABRT" in text
    assert "bad firmware" in text
    triroute.run(stacked_job(triroute, CHAIN)[1]).expect(0)


def test_a_card_with_no_driver_is_named(triroute):
    for name, value in {"class": "0x030200", "vendor": "0x10de", "device": "0x2330"}.items():
        triroute.write(f"sys/bus/pci/devices/0000:41:00.0/{name}", value)
    text = triroute("probe").expect(0).text
    assert "0000:41:00.0" in text
    assert "nvidia-driver" in text


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_a_hung_worker_dies_with_a_run_that_is_killed(triroute):
    record = triroute.folder / "pid"
    record.touch()
    install_driver(
        triroute,
        f'int getpid(void), pause(void); FILE* f = fopen("{record}", "w"); fprintf(f, "%d", getpid()); fclose(f);'
        "for (;;) pause();",
    )
    with subprocess.Popen([triroute.binary, "probe"], env=triroute.env) as run:
        try:
            wait_for(record.read_text)
        finally:
            os.kill(run.pid, signal.SIGKILL)
    assert int(record.read_text()) != run.pid
    wait_for(lambda: not is_running(record.read_text()))


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_gpu_check_runs_from_anywhere_and_calls_a_cpu_a_cpu(triroute, root):
    made = triroute.folder / "made"
    subprocess.run([root / "scripts/gpu-check.d/gather", triroute.binary.parent, made], check=True)
    bundle = made.rename(triroute.folder / "moved here")
    drivers = triroute.write("drivers/libnvidia-opencl.so.1", "not a library, so the loader passes over it").parent
    env = triroute.env | {"LD_LIBRARY_PATH": str(drivers)}
    done = subprocess.run([bundle / "run", "--quick"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 3, done.stdout + done.stderr
    assert "a CPU, not a GPU" in done.stdout
    assert "nvidia.icd" in done.stdout
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines() if line.startswith("|")
    ]
    verdicts = {row[1]: row[4] for row in rows}
    assert verdicts["The back-end suite"] == "pass"
    assert verdicts["Pixel: gamma"] == verdicts["Streamed: light"] == "info"
