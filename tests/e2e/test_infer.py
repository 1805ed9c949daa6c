"""Real models against ONNX Runtime, and what a damaged model or a wrong input is told."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks import zoo
from networks import Network, assert_as_onnxruntime, session_for


def uniform(*shape, top=1):
    return top * np.random.default_rng(1).random(shape, np.float32)


def job_on(model, shape, dtype="f32"):
    source = {"random": {"shape": shape, "dtype": dtype, "seed": 1}, "count": 2}
    return [{"id": "infer", "kind": "infer", "model": str(model), "inputs": source, "output": "y.npy"}]


def test_cifar10_jpegs_get_the_scores_and_labels_of_onnxruntime(triroute, public_data):
    model = public_data / "models/resnet8-cifar10/model.onnx"
    folder = public_data / "images/cifar10"
    tensor = {"op": "tensor", "scale": 1, "layout": "hwc"}
    prepare = {"id": "prep", "kind": "pixel", "inputs": str(folder / "images"), "ops": [tensor]}
    classify = {"id": "classify", "kind": "infer", "inputs": {"from": "prep"}, "model": str(model), "output": "y.npy"}
    scores = np.load(triroute.run([prepare, classify]).expect(0).results / "y.npy")

    rows = sorted(csv.DictReader((folder / "labels.csv").read_text().splitlines()), key=lambda row: row["file"])
    pixels = np.stack([np.asarray(Image.open(folder / row["file"]), np.float32) for row in rows])
    assert np.abs(scores - session_for(model).run(None, {"input_1": pixels})[0]).max() <= 1e-4
    assert (scores.argmax(axis=1) == [int(row["label"]) for row in rows]).sum() == 751


@pytest.mark.parametrize(
    ("model", "shape"),
    [("mnist-8/model.onnx", (300, 1, 28, 28)), ("yunet/yunet_n_320_320.onnx", (3, 3, 320, 320))],
)
def test_public_models(triroute, public_data, model, shape):
    assert_as_onnxruntime(triroute, public_data / "models" / model, uniform(*shape, top=255))


def test_the_quantised_shufflenet_is_exact(triroute, public_data):
    if not {"avx512_vnni", "avx_vnni", "asimddp"} & set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("on this processor ONNX Runtime saturates its sums of bytes")
    model = public_data / "models/shufflenet-v2-12-int8/model.onnx"
    assert_as_onnxruntime(triroute, model, uniform(3, 3, 224, 224, top=4) - 2, within=0)


@pytest.mark.parametrize(
    "name",
    ["squeezenet", "shufflenet"]
    + [
        pytest.param(name, marks=pytest.mark.full)
        for name in ["resnet50", "densenet121", "inception_v1", "inception_v2"]
    ],
)
def test_networks_of_the_model_zoo(triroute, name):
    assert_as_onnxruntime(triroute, zoo.seeded(name, triroute.folder), uniform(2, 3, 224, 224))


@pytest.mark.full
def test_minilm(triroute):
    model = zoo.minilm() or pytest.skip("the model could not be downloaded")
    tokens = np.random.default_rng(1).integers(1000, 30000, (70, 24))
    mask = (np.arange(24) < np.arange(70)[:, None] % 20 + 4).astype(np.int64)
    assert_as_onnxruntime(triroute, model, tokens, mask, np.zeros_like(tokens))


def test_dynamic_axes_bind_for_each_item(triroute):
    net = Network()
    x = net.input("x", ["batch", "length", 4])
    model = net.save(triroute.folder / "m.onnx", net.Reshape(net.Softmax(x, axis=1), net.Shape(x)))
    (triroute.folder / "in").mkdir()
    items = [net.noise(length % 3 + 1, 4) for length in range(40)]
    for number, item in enumerate(items):
        np.save(triroute.folder / f"in/{number}.npy", item)
    job = {"id": "infer", "kind": "infer", "model": str(model), "inputs": "in", "output": "{stem}.npy"}
    results = triroute.run([job]).expect(0).results
    for number, item in enumerate(items):
        np.testing.assert_allclose(np.load(results / f"{number}.npy"), np.exp(item) / np.exp(item).sum(0), rtol=1e-5)


def test_a_shape_may_come_from_an_input(triroute):
    net = Network()
    rolled = net.Slice(net.input("x", [1, 8]), net.Reshape(net.input("start", [1], np.int64), [1]), [8], [1])
    model = net.save(triroute.folder / "m.onnx", net.ReduceSum(rolled, [1]))
    assert_as_onnxruntime(triroute, model, net.noise(20, 8), np.arange(20) % 7)


def test_the_environment_cannot_narrow_a_product(triroute):
    net = Network()
    weights = net.noise(512, 512)
    model = net.save(triroute.folder / "m.onnx", net.MatMul(net.input("x", [1, 64, 512]), weights))
    triroute.env["ONEDNN_DEFAULT_FPMATH_MODE"] = "BF16"
    assert_as_onnxruntime(triroute, model, net.noise(2, 64, 512), within=1e-5)


def test_auto_keeps_what_narrow_types_cannot_hold(triroute):
    net = Network()
    model = net.save(triroute.folder / "m.onnx", net.MatMul(net.input("x", [1, 1]), np.float32([[300]])))
    assert_as_onnxruntime(triroute, model, np.full((50, 1), 300, np.float32), precision="auto", within=1e-2)


def test_every_unsupported_operator_is_named_before_any_work(triroute):
    net = Network()
    model = net.save(triroute.folder / "m.onnx", net.Det(net.Relu(net.Bernoulli(net.input("x", [1, 2, 2])))))
    refused = triroute.run(job_on(model, [2, 2])).expect(3)
    for text in [refused.text, triroute("probe", model).text]:
        assert "Det" in text and "Bernoulli" in text
    assert not refused.results.exists()


@pytest.mark.parametrize(("shape", "dtype"), [([3, 32, 31], "f32"), ([3, 32, 32], "f64")])
def test_a_wrong_input_is_told_what_was_expected(triroute, root, shape, dtype):
    text = triroute.run(job_on(root / "fixtures/data/tiles.onnx", shape, dtype)).expect(2).text
    assert f'"image": expected f32 (1, 3, 32, 32), found {dtype} {tuple(shape)}' in " ".join(text.split())


def test_a_truncated_model_names_the_tensor_where_it_ends(triroute, root):
    (triroute.folder / "m.onnx").write_bytes((root / "fixtures/data/tiles.onnx").read_bytes()[:40_000])
    assert '"kernel2"' in triroute.run(job_on("m.onnx", [3, 32, 32])).expect(2).text


class TestExternalWeights:
    @pytest.fixture
    def model(self, triroute):
        (triroute.folder / "model").mkdir()
        net = Network()
        y = net.MatMul(net.input("x", [1, 32]), net.noise(32, 32))
        return net.save(triroute.folder / "model/m.onnx", y, save_as_external_data=True, location="aa.weights")

    def refusal(self, triroute, model):
        text = " ".join(triroute.run(job_on(model, [32])).expect(2).text.split())
        assert 'tensor "w0"' in text
        return text

    def test_are_read(self, triroute, model):
        assert_as_onnxruntime(triroute, model, uniform(3, 32))

    def test_may_be_linked_into_a_cache_with_their_model(self, triroute, model):
        snapshot = triroute.folder / "snapshot"
        snapshot.mkdir()
        for path in model.parent.iterdir():
            (snapshot / path.name).symlink_to(path)
        triroute.run(job_on(snapshot / model.name, [32])).expect(0)

    def test_missing(self, triroute, model):
        model.with_name("aa.weights").unlink()
        assert "aa.weights" in self.refusal(triroute, model)

    def test_short(self, triroute, model):
        model.with_name("aa.weights").write_bytes(bytes(100))
        text = self.refusal(triroute, model)
        assert "expected 4096 bytes" in text and "100 bytes" in text

    def test_outside_the_folder(self, triroute, model):
        outside = shutil.move(model.with_name("aa.weights"), triroute.folder / "weights")
        model.with_name("aa.weights").symlink_to(outside)
        assert "inside the model's folder" in self.refusal(triroute, model)
        model.write_bytes(model.read_bytes().replace(b"aa.weights", b"../weights"))
        assert "inside the model's folder" in self.refusal(triroute, model)
