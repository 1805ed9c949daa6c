"""triroute's own AVX-512 kernels against ONNX Runtime and NumPy. Other processors take these through oneDNN."""

import math
from pathlib import Path

import numpy as np
import pytest

from networks import Network, assert_as_onnxruntime, infer_job

FLAGS = set(Path("/proc/cpuinfo").read_text().split())
needs_fixed_point = pytest.mark.skipif("avx512_bf16" not in FLAGS or "amx_tile" in FLAGS, reason="no such path here")


def layer(net, x, channels, outputs, kernel, groups=1):
    """A convolution of any stride, dilation and padding, perhaps normalised, and with an activation."""
    weights = net.noise(outputs, channels // groups, *kernel, spread=(groups / channels / math.prod(kernel)) ** 0.5)
    window = {
        "strides": [net.pick(1, 1, 2), net.pick(1, 1, 2)],
        "dilations": [net.pick(1, 1, 2), net.pick(1, 1, 2)],
        "pads": [net.pick(0, size // 2, size - 1) for size in kernel * 2],
        "group": groups,
    }
    y = net.Conv(x, weights, net.pick("", net.noise(outputs)), **window)
    if net.pick(False, True):
        y = net.BatchNormalization(y, *(net.noise(outputs) for _ in range(3)), 1 + net.noise(outputs) ** 2)
    if net.pick(False, True):
        y = net.Add(net.Conv(x, weights[::-1].copy(), **window), y)
    clip, swish = lambda y: net.Clip(y, -0.5, 1.5), lambda y: net.Mul(y, net.Sigmoid(y))
    return net.pick(net.Identity, net.Relu, net.LeakyRelu, clip, swish)(y)


def results_of(triroute, model, *arrays, **keys):
    outcome = triroute.run([infer_job(triroute, model, arrays, output="y.npy", **keys)]).expect(0)
    return np.load(outcome.results / "y.npy")


@pytest.mark.parametrize(("channels", "groups"), [(1, 1), (3, 1), (6, 2), (51, 3)])
@pytest.mark.parametrize("items", [1, 19])
def test_convolutions_over_few_channels(triroute, channels, groups, items):
    net = Network(channels)
    x = net.input("x", [1, channels, 17, 14])
    kernels = [(1, 1), (3, 3), (5, 2), (1, 7)]
    results = [layer(net, x, channels, n * groups, net.pick(*kernels), groups) for n in (2, 8, 16, 17, 34, 48, 68, 100)]
    assert_as_onnxruntime(triroute, net.save(triroute.folder / "m.onnx", *results), net.noise(items, channels, 17, 14))


def test_large_weights_give_the_same_bits_to_one_item_as_to_many(triroute):
    net = Network()
    y = layer(net, layer(net, net.input("x", [1, 130, 21, 18]), 130, 250, (3, 2)), 250, 600, (1, 1))
    model, items = net.save(triroute.folder / "m.onnx", y), net.noise(40, 130, 21, 18)
    assert_as_onnxruntime(triroute, model, items[:1])
    if "avx512bw" in FLAGS:
        assert np.array_equal(results_of(triroute, model, items)[:1], results_of(triroute, model, items[:1]))


@needs_fixed_point
@pytest.mark.parametrize("channels", [3, 32, 70, 128, 160])
def test_fixed_point_is_closer_than_bf16(triroute, channels):
    net = Network(channels)
    x = net.input("x", [1, channels, 19, 16])
    kernels = [(7, 7)] if channels == 3 else [(3, 3), (2, 2), (1, 4)]
    results = [layer(net, x, channels, outputs, net.pick(*kernels)) for outputs in (64, 90, 128, 155)]
    model = net.save(triroute.folder / "m.onnx", *results)
    outcome = assert_as_onnxruntime(triroute, model, net.noise(9, channels, 19, 16), precision="bf16", within=8e-4)
    assert outcome.report["routes"][0]["implementation"] == "triroute:avx512_vnni_i16"


@needs_fixed_point
@pytest.mark.parametrize("kernel", [1, 3])
def test_fixed_point_holds_extreme_channels_pixels_and_sums(triroute, kernel):
    net = Network()
    shape = (192, 16, 16)
    scales = np.float32(10) ** net.random.integers(-6, 7, (192, 1, 1)).astype(np.float32)
    weights = net.noise(64, 192, kernel, kernel) / scales
    weights[0], weights[1], weights[2, 1:], weights[:, 5] = 0, 1 / scales, 0, 0
    weights[3] *= 1e6
    x, y = net.input("x", [1, *shape]), []
    for outputs in (slice(0, 3), slice(3, 4), slice(4, 64)):
        y = y or [net.Conv(x, weights, pads=[kernel // 2] * 4)]
        y.append(net.Slice(y[0], [outputs.start], [outputs.stop], [1]))
    lone = np.zeros(shape, np.float32)
    lone[0] = 1
    items = np.stack([net.noise(*shape) * size for size in (1e-9, 1, 1e9)] + [np.ones_like(lone), lone, 0 * lone])
    model = net.save(triroute.folder / "m.onnx", *y[1:])
    assert_as_onnxruntime(triroute, model, items * scales, precision="bf16", within=3e-3)


@needs_fixed_point
@pytest.mark.parametrize("items", [1, 9])
def test_winograd_in_fixed_point_is_as_close_as_bf16(triroute, items):
    net = Network()
    x = net.input("x", [1, 96, 22, 37])
    y = net.Relu(net.Conv(x, net.noise(160, 96, 3, 3, spread=0.03), net.noise(160), pads=[1] * 4))
    z = net.Add(net.Conv(y, net.noise(96, 160, 3, 3, spread=0.03), pads=[1] * 4), x)
    model = net.save(triroute.folder / "m.onnx", y, net.Tanh(z))
    assert "winograd+triroute:avx512_vnni_i16" in triroute("probe", model).text
    assert_as_onnxruntime(triroute, model, net.noise(items, 96, 22, 37), precision="bf16", within=2e-3)


@pytest.mark.skipif("avx512_bf16" not in FLAGS, reason="no bf16 here")
@pytest.mark.parametrize(("tolerance", "precision"), [(1e-2, "bf16"), (2e-5, "f32")])
def test_auto_runs_a_heavy_model_at_full_width_only_if_narrowing_fails(triroute, tolerance, precision):
    net = Network()
    y = net.Conv(net.input("x", [1, 64, 40, 40]), net.noise(512, 64, 7, 7), pads=[3] * 4)
    model = net.save(triroute.folder / "m.onnx", net.Slice(y, [0], [2], [1]))
    source = {"random": {"shape": [64, 40, 40], "dtype": "f32", "seed": 1}, "count": 32}
    job = {"id": "infer", "kind": "infer", "model": str(model), "inputs": source, "precision": "auto"}
    routes = triroute.run([{**job, "tolerance": tolerance}]).expect(0).report["routes"]
    assert {route["precision"]: route["items"] for route in routes if route["items"]} == {precision: 32}


@pytest.mark.parametrize("precision", ["f32", pytest.param("bf16", marks=needs_fixed_point)])
def test_nan_passes_through_a_convolution_and_spoils_no_other_pixel(triroute, precision):
    net = Network()
    model = net.save(triroute.folder / "m.onnx", net.Conv(net.input("x", [1, 256, 5, 5]), net.noise(512, 256, 1, 1)))
    items = net.noise(2, 256, 5, 5)
    items[1, 200, 2, 3] = np.nan
    missing = np.isnan(results_of(triroute, model, items, precision=precision))
    assert missing[1, :, 2, 3].all() and missing.sum() == 512


@pytest.mark.parametrize("items", [1, 20])
def test_edges_that_pooling_leaves_out(triroute, items):
    net = Network()
    x, results = net.input("x", [1, 8, 14, 17]), []
    for size, stride, pad in [(3, 1, 2), (4, 1, 1), (5, 2, 2), (3, 2, 3), (6, 1, 0)]:
        y = net.Relu(net.Conv(x, net.noise(16, 8, 5, 5), net.noise(16), pads=[pad] * 4, strides=[stride] * 2))
        pool = net.pick(net.MaxPool, net.AveragePool)
        results.append(pool(y, kernel_shape=[size] * 2, strides=[size] * 2, pads=[net.pick(0, 1), 0, 0, 0]))
    assert_as_onnxruntime(triroute, net.save(triroute.folder / "m.onnx", *results), net.noise(items, 8, 14, 17))


def test_gelu_over_its_whole_range(triroute):
    net = Network(opset=20)
    x = np.float32([*np.linspace(-9, 9, 40_001), 0, 1e-20, -1e-20, 1e30, -1e30])
    model = net.save(triroute.folder / "m.onnx", net.Gelu(net.input("x", [1, len(x)])))
    right = [float(value) * math.erfc(-float(value) / 2**0.5) / 2 for value in x]
    np.testing.assert_allclose(results_of(triroute, model, x[None])[0], right, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("length", [16, 45, 128])
def test_softmax_with_the_scale_and_mask_of_attention(triroute, length):
    net = Network(length)
    x, mask = net.input("x", [1, 3, 7, length]), net.input("mask", [1, 1, 1, length])
    shared = net.Mul(x, 3.0)
    scores = [x, net.Add(net.Div(x, 0.3), mask), net.Add(net.Mul(x, -40.0), net.noise(7, length)), net.Add(x, x)]
    scores += [net.Add(mask, net.Div(x, 2.0)), net.Add(x, net.noise(7, 1)), net.Add(shared, mask), net.Div(2.0, x)]
    model = net.save(triroute.folder / "m.onnx", shared, *(net.Softmax(one) for one in scores))
    masks = net.random.choice(np.float32([0, 0, -1e4, np.finfo(np.float32).min, -np.inf]), (21, 1, 1, length))
    assert_as_onnxruntime(triroute, model, net.noise(21, 3, 7, length), masks)
