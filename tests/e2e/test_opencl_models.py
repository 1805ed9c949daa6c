"""Models pinned to OpenCL, against ONNX Runtime."""

import os
import subprocess

import numpy as np
import pytest

from benchmarks import zoo
from networks import Network, assert_as_onnxruntime, infer_job, session_for
from test_infer_graphs import OPERATORS, convolutional_network, transformer_encoder

SEEDS = range(int(os.environ.get("TRIROUTE_SEEDS", "1")))


def uniform(*shape, top=1.0):
    return np.random.default_rng(1).uniform(0, top, shape).astype(np.float32)


def on_opencl(triroute, model, *arrays, **keys):
    """Returns the route."""
    outcome = assert_as_onnxruntime(triroute, model, *arrays, devices=["opencl"], **keys)
    assert {route["runtime"] for route in outcome.report["routes"]} == {"opencl"}
    assert outcome.report["items"]["verified"] > 0
    return outcome.report["routes"][0]


def test_mnist(triroute, public_data):
    route = on_opencl(triroute, public_data / "models/mnist-8/model.onnx", uniform(150, 1, 28, 28, top=255))
    assert route["transfer"] > 0


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "shape"),
    [("resnet8-cifar10/model.onnx", (50, 32, 32, 3)), ("yunet/yunet_n_320_320.onnx", (3, 3, 320, 320))],
)
def test_public_models(triroute, public_data, model, shape):
    on_opencl(triroute, public_data / "models" / model, uniform(*shape, top=255))


@pytest.mark.full
@pytest.mark.parametrize(("precision", "within", "kernel"), [("f32", 1e-4, "clblast:sgemm"), ("f16", 1e-2, "tiled")])
def test_resnet50(triroute, precision, within, kernel):
    model = zoo.seeded("resnet50", triroute.folder)
    route = on_opencl(triroute, model, uniform(1, 3, 224, 224), precision=precision, within=within)
    assert route["precision"] == precision
    assert route["implementation"].endswith(kernel)


@pytest.mark.full
@pytest.mark.parametrize("seed", SEEDS)
def test_convolutional_networks(triroute, seed):
    model, items = convolutional_network(triroute.folder / "m.onnx", seed)
    on_opencl(triroute, model, items[:16])


@pytest.mark.full
@pytest.mark.parametrize("seed", SEEDS)
def test_transformer_encoders(triroute, seed):
    model, tokens, mask = transformer_encoder(triroute.folder / "m.onnx", seed)
    on_opencl(triroute, model, tokens[:16], mask[:16])


@pytest.mark.full
def test_operators_of_recent_opsets(triroute):
    net = Network(opset=21)
    x = net.input("x", [1, 4, 5, 6])
    model = net.save(triroute.folder / "m.onnx", *(make(net, x) for make in OPERATORS.values()))
    on_opencl(triroute, model, net.noise(3, 4, 5, 6))


@pytest.mark.full
def test_onnx_node_tests(triroute):
    tests = triroute.binary.parent / "tests/test_backends_opencl"
    done = subprocess.run([tests, "[onnx],[clblast]"], env=triroute.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_each_length_runs_with_a_shared_operand(triroute):
    net = Network()
    y = net.MatMul(net.input("x", [1, "length", 6]), net.input("w", [6, 3]))
    model = net.save(triroute.folder / "m.onnx", y)
    weights, texts = net.noise(6, 3), [net.noise(length, 6) for length in (4, 1, 4, 40, 4, 4, 9, 4)]
    np.save(triroute.folder / "w.npy", weights)
    for index, text in enumerate(texts):
        np.save(triroute.folder / f"x{index}.npy", text)
    job = {"id": "i", "kind": "infer", "model": "m.onnx", "operands": {"x": "x*.npy", "w": "w.npy"}}
    results = triroute.run([{**job, "devices": ["opencl"], "output": "{stem}.npy"}]).expect(0).results
    for index, text in enumerate(texts):
        (wanted,) = session_for(model).run(None, {"x": text[None], "w": weights})
        np.testing.assert_allclose(np.load(results / f"x{index}.npy"), wanted[0], atol=1e-5)


def test_an_unknown_operator_is_refused_and_probe_shows_each(triroute):
    net = Network()
    y = net.Relu(net.MatMul(net.input("x", [1, 300, 300]), net.noise(300, 300)))
    model = net.save(triroute.folder / "m.onnx", net.Softmax(y), net.Det(y))
    job = infer_job(triroute, model, [net.noise(2, 300, 300)], devices=["opencl"])
    assert "cpu/opencl: Det (1 node" in triroute.run([job]).expect(3).text

    net.nodes.pop()
    net.save(model, net.nodes[-1].output[0])
    text = triroute("probe", model).expect(0).stdout
    assert "clblast:sgemm" in text
    assert "model_lines.cl:softmax" in text


def test_the_main_process_does_not_load_clblast(triroute):
    assert "clblast" not in subprocess.check_output(["ldd", triroute.binary], text=True)
