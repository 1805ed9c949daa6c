"""The OpenVINO worker on the real OpenVINO's CPU device, against ONNX Runtime. No NPU is involved."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from networks import Network, assert_as_onnxruntime, infer_job, session_for

ROUTE = {"devices": "cpu/openvino"}


@pytest.fixture
def worker(triroute):
    path = triroute.binary.with_name("triroute-openvino")
    if not path.exists():
        pytest.skip("the OpenVINO worker is not built; run scripts/build-worker openvino")
    return path


@pytest.fixture
def tiles(root):
    return {"id": "infer", "kind": "infer", "model": str(root / "fixtures/data/tiles.onnx"), "output": "o.npy"} | {
        "inputs": {"random": {"shape": [3, 32, 32], "seed": 1}, "count": 16}
    }


def uniform(*shape, top=1.0):
    return np.random.default_rng(1).uniform(0, top, shape).astype(np.float32)


def routes(run):
    return {(route["device"], route["runtime"], route["precision"]) for route in run.report["routes"]}


def alone(triroute):
    """Moves to a copy of the binary, with no worker beside it."""
    (triroute.folder / "bin").mkdir()
    triroute.binary = Path(shutil.copy(triroute.binary, triroute.folder / "bin"))


def plug_in_npu(triroute):
    for name, value in {"class": "0x120000", "vendor": "0x8086", "device": "0x7d1d"}.items():
        triroute.write(f"sys/bus/pci/devices/0000:00:0b.0/{name}", value)
    triroute.env["TRIROUTE_SYSFS"] = str(triroute.folder / "sys")


def test_with_no_npu_a_job_pinned_to_one_is_refused(triroute, tiles):
    if Path("/dev/accel").exists():
        pytest.skip("this machine may have an NPU")
    run = triroute.run([tiles | {"precision": "auto"}], "--pin", "infer=npu").expect(3)
    assert 'job "infer" is confined to npu, but this machine has no such device' in run.text
    assert not run.results.exists()


def test_without_the_worker_the_way_to_get_it_is_given_only_where_it_would_help(triroute, tiles):
    alone(triroute)
    triroute.env["TRIROUTE_SYSFS"] = str(triroute.folder / "sys")
    assert "build-worker" not in triroute("probe").expect(0).text
    assert "scripts/build-worker openvino" in triroute.run([tiles | ROUTE]).expect(3).text
    plug_in_npu(triroute)
    assert "scripts/build-worker openvino" in triroute("probe").expect(0).text


def test_a_plain_run_starts_no_worker_and_a_broken_one_is_a_notice(triroute, tiles):
    alone(triroute)
    triroute.env["TRIROUTE_SYSFS"] = str(triroute.folder / "sys")
    triroute.write("bin/triroute-openvino", "#!/bin/sh\ntouch started\necho no library >&2\nexit 127\n").chmod(0o755)
    triroute.run([tiles | {"precision": "auto"}]).expect(0)
    assert not (triroute.folder / "started").exists()
    assert re.search("no library.*build it again", triroute("probe").expect(0).text, re.DOTALL)
    assert (triroute.folder / "started").exists()


@pytest.mark.full
@pytest.mark.usefixtures("worker")
class TestOnOpenvino:
    def test_neither_side_links_what_it_must_not(self, triroute, worker):
        assert "protobuf" not in subprocess.check_output(["ldd", worker], text=True)
        assert "openvino" not in subprocess.check_output(["ldd", triroute.binary], text=True)

    @pytest.mark.parametrize(
        ("model", "shape", "top"),
        [
            ("mnist-8/model.onnx", (40, 1, 28, 28), 255),
            ("resnet8-cifar10/model.onnx", (40, 32, 32, 3), 255),
            ("yunet/yunet_n_320_320.onnx", (3, 3, 320, 320), 255),
            ("shufflenet-v2-12-int8/model.onnx", (12, 3, 224, 224), 2),
        ],
    )
    def test_public_models(self, triroute, public_data, model, shape, top):
        run = assert_as_onnxruntime(triroute, public_data / "models" / model, uniform(*shape, top=top), **ROUTE)
        assert routes(run) == {("cpu", "openvino", "f32")}
        assert run.report["routes"][0]["implementation"] == "openvino:CPU"
        assert run.report["items"]["verified"] > 0

    @pytest.mark.parametrize("dtype", [np.uint8, np.int8])
    @pytest.mark.parametrize(
        "window",
        [{"pads": [1, 0, 2, 1], "dilations": [2, 1]}, {"auto_pad": "SAME_UPPER", "strides": [2, 2], "group": 2}],
    )
    def test_a_quantised_convolution_takes_a_scale_for_each_output_channel(self, triroute, dtype, window):
        net = Network()
        weights = net.random.integers(-60, 60, (4, 4 // window.get("group", 1), 3, 3), np.int8)
        scales = np.float32([0.001, 0.002, 0.004, 0.008])
        x = net.QuantizeLinear(net.input("x", [1, 4, 9, 9]), 0.01, dtype(3))
        bias = np.int32([900, -900, 50, 0])
        y = net.QLinearConv(x, 0.01, dtype(3), weights, scales, np.zeros(4, np.int8), 0.02, dtype(40), bias, **window)
        model = net.save(triroute.folder / "m.onnx", y)
        assert_as_onnxruntime(triroute, model, uniform(4, 4, 9, 9), within=0, **ROUTE)

    @pytest.mark.parametrize("operator", ["QLinearAdd", "QLinearMul"])
    def test_quantised_sums_and_products_are_rounded(self, triroute, operator):
        net = Network()
        x = net.QuantizeLinear(net.input("x", [1, 50]), 0.01, np.uint8(3))
        other = net.random.integers(0, 100, 50, np.uint8)
        y = getattr(net, operator)(
            x, 0.01, np.uint8(3), other, 0.0137, np.uint8(0), 0.0173, np.uint8(9), domain="com.microsoft"
        )
        model = onnx.load(net.save(triroute.folder / "m.onnx", y))
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
        onnx.save(model, triroute.folder / "m.onnx")
        assert_as_onnxruntime(triroute, triroute.folder / "m.onnx", uniform(4, 50), within=0, **ROUTE)

    def test_several_inputs_of_several_types_and_chosen_outputs(self, triroute):
        net = Network()
        x, _, picks = net.input("x", [1, 6]), net.input("unused", [1, 2]), net.input("picks", [1, 3], np.int64)
        picked = net.GatherElements(net.Identity(x), picks, axis=1)
        outputs = [picked, net.Greater(x, 0.5), net.ArgMax(x, axis=1), net.Identity(picked)]
        model = net.save(triroute.folder / "m.onnx", *outputs)
        arrays = [uniform(9, 6), uniform(9, 2), net.random.integers(0, 6, (9, 3))]
        assert_as_onnxruntime(triroute, model, *arrays, **ROUTE)
        job = infer_job(triroute, model, arrays, outputs=[outputs[2], outputs[1]], **ROUTE)
        run = triroute.run([job]).expect(0)
        np.testing.assert_array_equal(np.load(run.results / f"{outputs[2]}.npy").ravel(), arrays[0].argmax(1))
        assert len(list(run.results.iterdir())) == 2

    def test_shapes_bind_for_each_item_and_a_misfit_fails_alone(self, triroute):
        net = Network()
        model = net.save(triroute.folder / "m.onnx", net.Softmax(net.input("x", ["batch", "length", 4]), axis=1))
        items = [net.noise(index % 3 + 1, 5 if index == 7 else 4) for index in range(12)]
        (triroute.folder / "in").mkdir()
        for index, item in enumerate(items):
            np.save(triroute.folder / f"in/{index}.npy", item)
        job = {"id": "infer", "kind": "infer", "model": "m.onnx", "inputs": "in", "output": "{stem}.npy", **ROUTE}
        run = triroute.run({"targets": {"max_failed": 1}, "jobs": [job]}).expect(0)
        assert """the model's input "x": expected f32 (any, any, 4), found f32 (2, 5)""" in run.text
        for index in set(range(12)) - {7}:
            wanted = session_for(model).run(None, {"x": items[index][None]})[0][0]
            np.testing.assert_allclose(np.load(run.results / f"{index}.npy"), wanted, rtol=1e-5)

    def test_it_takes_a_model_that_nothing_else_runs_but_never_narrows_it_unchecked(self, triroute):
        net = Network()
        _, last = net.GRU(net.input("x", [1, 5, 3]), net.noise(1, 12, 3), net.noise(1, 12, 4), hidden_size=4, outputs=2)
        model = net.save(triroute.folder / "m.onnx", last)
        job = infer_job(triroute, model, [uniform(4, 5, 3)])
        assert '"devices": "cpu/openvino" would try' in triroute.run([job]).expect(3).text
        run = assert_as_onnxruntime(triroute, model, uniform(4, 5, 3), precision="auto", **ROUTE)
        assert routes(run) == {("cpu", "openvino", "f32")}
        assert run.report["items"]["verified"] == 0
        assert "cannot be verified" in triroute.run([job | ROUTE | {"verify": "all"}]).expect(3).text

    @pytest.mark.parametrize(("dtype", "operator", "words"), [("f4", "Frobnicate", "Frobnicate"), ("f8", "Exp", "f64")])
    def test_what_it_cannot_do_is_refused_by_name(self, triroute, dtype, operator, words):
        net = Network()
        net.save(triroute.folder / "m.onnx", getattr(net, operator)(net.input("x", [1, 4], dtype)))
        inputs = {"random": {"shape": [4], "dtype": {"f4": "f32", "f8": "f64"}[dtype]}, "count": 2}
        run = triroute.run([{"id": "infer", "kind": "infer", "model": "m.onnx", "inputs": inputs, **ROUTE}]).expect(3)
        assert re.search(f"cpu/openvino: .*{words}", run.text)
        assert ".cpp" not in run.text

    def test_probe_lists_a_model_s_operators_and_shows_no_npu(self, triroute, tiles):
        probe = triroute("probe", tiles["model"], "--json").expect(0)
        (cpu,) = (device for device in probe.json["devices"] if device["class"] == "cpu")
        assert "openvino" in [runtime["runtime"] for runtime in cpu["runtimes"]]
        assert Path("/dev/accel").exists() or "npu" not in [device["class"] for device in probe.json["devices"]]
        assert re.search(r"Convolution +\S* *openvino:CPU", triroute("probe", tiles["model"]).text)

    def test_compiled_models_are_cached_by_content_and_damage_costs_only_time(self, triroute):
        def run(seed):
            net = Network(seed)
            y = net.MatMul(net.input("x", [1, 64]), net.noise(64, 64))
            (triroute.folder / "w.bin").unlink(missing_ok=True)
            model = net.save(triroute.folder / "m.onnx", y, save_as_external_data=True, location="w.bin")
            assert_as_onnxruntime(triroute, model, uniform(8, 64), verify="none", **ROUTE)
            return {path: path.stat().st_mtime_ns for path in triroute.folder.glob(".cache/*/openvino/compiled/*")}

        first = run(1)
        assert len(first) == 1
        assert run(1) == first
        assert len(run(2)) == 2  # the model's own file is the same
        for share in (0.9, 0.3):
            for path in first:
                content = path.read_bytes()
                path.unlink()
                path.write_bytes(content[: int(share * len(content))])
            run(1)


@pytest.mark.full
class TestOnAStubNpu:
    """The real worker, with OpenVINO's CPU device answering to the name NPU (tests/backends/openvino/stub)."""

    @pytest.fixture(autouse=True)
    def npu(self, triroute, worker):
        stub = triroute.binary.parent / "tests/libnpu_stub.so"
        assert stub.exists()
        alone(triroute)
        plug_in_npu(triroute)
        triroute.write("bin/triroute-openvino", f'#!/bin/sh\nLD_PRELOAD="{stub}" exec "{worker}" "$@"\n').chmod(0o755)

    def test_it_is_listed_by_its_address_and_needs_no_notice(self, triroute):
        probe = triroute("probe", "--json").expect(0)
        (npu,) = (device for device in probe.json["devices"] if device["class"] == "npu")
        assert (npu["id"], npu["name"], npu["pci_address"]) == ("npu0", "Stub NPU", "0000:00:0b.0")
        assert npu["runtimes"][0]["precisions"] == ["f16"]
        assert "8086:7d1d" not in probe.stdout

    def test_it_is_admitted_only_where_precision_allows_and_the_results_keep_the_tolerance(self, triroute, tiles):
        text = triroute.plan([tiles], "--pin", "infer=npu").expect(3).text
        assert 'f32: an NPU computes in f16; "precision": "f16" or "auto" would admit it' in text
        assert "npu0 left out of infer" in triroute.run([tiles]).expect(0).text
        run = triroute.run([tiles | {"precision": "auto"}], "--pin", "infer=npu").expect(0)
        assert routes(run) == {("npu0", "openvino", "f16")}
        assert run.report["items"]["verified"] >= 4
        strict = triroute.run([tiles | {"precision": "auto", "tolerance": 1e-12, "atol": 0}], "--pin", "infer=npu")
        assert strict.exit != 0
        assert "f16 does not keep the tolerance" in strict.text

    def test_a_model_that_lands_on_another_device_is_an_error(self, triroute, tiles):
        run = triroute.run([tiles | {"precision": "f16", "devices": "npu"}], env={"STUB_NPU_STRAYS": "1"}).expect(4)
        assert 'OpenVINO was asked for NPU, but placed the model on "CPU"' in run.text

    def test_an_update_that_adds_an_operator_which_it_lacks(self, triroute, root):
        triroute.env["STUB_NPU_LACKS"] = "Erf"
        job = {"id": "c", "kind": "infer", "model": "m.onnx", "precision": "auto"}
        job["inputs"] = {"random": {"shape": [16]}, "count": 8}
        shutil.copy(root / "fixtures/npu/original.onnx", triroute.folder / "m.onnx")
        triroute.run([job], "--pin", "c=npu").expect(0)
        shutil.copy(root / "fixtures/npu/updated.onnx", triroute.folder / "m.onnx")
        reason = r"Erf: OpenVINO does not run it on this NPU \(1 node: erf\)"
        assert re.search(f"npu0/openvino: {reason}", triroute.run([job], "--pin", "c=npu").expect(3).text)
        assert re.search(f"npu0 left out of c:? +{reason}", triroute.run([job]).expect(0).text)

    def test_shapes_that_depend_on_the_data_are_refused(self, triroute, tiles):
        net = Network()
        net.save(triroute.folder / "m.onnx", net.NonZero(net.input("x", [1, 3, 32, 32])))
        run = triroute.run([tiles | {"model": "m.onnx", "precision": "auto", "devices": "npu"}]).expect(3)
        assert "an NPU needs shapes that are known before the run" in run.text
