"""Seeded random networks against ONNX Runtime: fusion, layouts and batching meet as in no single operator."""

import os
from pathlib import Path

import numpy as np
import pytest

from networks import Network, assert_as_onnxruntime

SEEDS = range(int(os.environ.get("TRIROUTE_SEEDS", "8")))
ITEMS = 37
needs_bf16 = pytest.mark.skipif("avx512_bf16" not in Path("/proc/cpuinfo").read_text(), reason="no bf16 here")


def activation(net, x):
    return net.pick(
        lambda: x,
        lambda: net.Relu(x),
        lambda: net.Relu(x),
        lambda: net.LeakyRelu(x, alpha=0.1),
        lambda: net.LeakyRelu(net.LeakyRelu(x, alpha=0.5), alpha=0.2),
        lambda: net.Clip(x, -0.5, 1.5),
        lambda: net.Mul(x, net.Sigmoid(x)),
        lambda: net.Mul(x, net.HardSigmoid(x, alpha=1 / 6)),
        lambda: net.Mul(net.Mul(x, net.Add(net.Erf(net.Div(x, 2**0.5)), 1.0)), 0.5),
        lambda: net.Sub(1.0, net.Add(net.Mul(net.Tanh(x), 2.0), 0.25)),
        lambda: net.Max(net.Div(net.Elu(x), 0.7), net.Neg(x)),
    )()


def convolution(net, x, channels, outputs, stride=1):
    kernel, dilation = net.pick(1, 3, 3, 3, 5), net.pick(1, 1, 1, 2)
    groups = net.pick(1, 1, 1, int(np.gcd(channels, outputs)), int(np.gcd(np.gcd(channels, outputs), 4)))
    weights = net.noise(outputs, channels // groups, kernel, kernel, spread=(groups / channels) ** 0.5 / kernel)
    pads = [kernel // 2 * dilation] * 4
    y = net.Conv(
        x,
        weights,
        net.pick("", net.noise(outputs)),
        pads=pads,
        strides=[stride] * 2,
        dilations=[dilation] * 2,
        group=groups,
    )
    if net.pick(False, True):
        return net.BatchNormalization(y, *(net.noise(outputs) for _ in range(3)), 1 + net.noise(outputs) ** 2)
    return y


def image_block(net, x, c, h, w):
    """Returns a value and its channels, height and width."""
    k = net.pick(3, 8, 16, 16, 20, 32, 48)
    halved = ((h + 1) // 2, (w + 1) // 2)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}

    def shuffle():
        both = net.Reshape(net.Concat(x, convolution(net, x, c, c), axis=1), [1, 2, c, h, w])
        return net.Split(net.Reshape(net.Transpose(both, perm=[0, 2, 1, 3, 4]), [1, -1, h, w]), axis=1, outputs=2)[1]

    def enlarge():
        return net.pick(
            lambda: net.Resize(x, "", np.float32([1, 1, 2, 2]), mode=net.pick("nearest", "linear", "cubic")),
            lambda: net.DepthToSpace(convolution(net, x, c, 4 * c), blocksize=2, mode=net.pick("DCR", "CRD")),
            lambda: net.ConvTranspose(
                x, net.noise(c, c, 3, 3, spread=0.1), net.noise(c), output_padding=[1, 1], **window
            ),
        )()

    return net.pick(
        lambda: (convolution(net, x, c, k), k, h, w),
        lambda: (convolution(net, x, c, k, stride=2), k, *halved),
        lambda: (net.Add(x, convolution(net, x, c, c)), c, h, w),
        lambda: (net.Add(convolution(net, activation(net, convolution(net, x, c, k)), k, c), x), c, h, w),
        lambda: (net.Add(activation(net, convolution(net, x, c, k)), convolution(net, x, c, k)), k, h, w),
        lambda: (net.Mul(x, net.Sigmoid(convolution(net, net.GlobalAveragePool(x), c, c))), c, h, w),
        lambda: (net.Mul(convolution(net, x, c, c), x), c, h, w),
        lambda: (net.Concat(x, convolution(net, x, c, k), axis=1), c + k, h, w),
        lambda: (net.MaxPool(x, **window), c, *halved),
        lambda: (net.AveragePool(x, count_include_pad=net.pick(0, 1), **window), c, *halved),
        lambda: (shuffle(), c, h, w),
        lambda: (enlarge(), c, 2 * h, 2 * w) if h * w < 200 else (net.Transpose(x, perm=[0, 1, 3, 2]), c, w, h),
        lambda: (net.Pad(x, [0, 0, 1, 0, 0, 0, 0, 1], mode=net.pick("constant", "edge")), c, h + 1, w + 1),
        lambda: (net.Slice(x, [-1], [-999], [3], [-2]), c, h, halved[1]),
        lambda: (net.Add(x, net.Softmax(x, axis=net.pick(1, 2, 3))), c, h, w),
        lambda: (net.Sub(net.PRelu(x, net.noise(c, 1, 1)), net.ReduceMax(x, axes=[net.pick(1, 2, 3)])), c, h, w),
    )()


@pytest.fixture(params=["ALL", "AVX2"])
def any_processor(request, triroute):
    """oneDNN has quite different code for older processors."""
    triroute.env["ONEDNN_MAX_CPU_ISA"] = request.param


def convolutional_network(path, seed):
    """Returns the model and its items."""
    net = Network(seed)
    shape = first = (net.pick(1, 3, 16, 16, 32), net.pick(7, 12, 16, 19), net.pick(8, 13, 16))
    values = [net.input("x", [1, *shape])]
    for _ in range(7):
        value, *shape = image_block(net, values[-1], *shape)
        values.append(activation(net, value))
    return net.save(path, values[-1], net.pick(*values[1:])), net.noise(ITEMS, *first)


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize("seed", SEEDS)
def test_convolutional_networks(triroute, seed):
    assert_as_onnxruntime(triroute, *convolutional_network(triroute.folder / "m.onnx", seed))


@needs_bf16
@pytest.mark.parametrize("seed", SEEDS)
def test_convolutional_networks_in_bf16(triroute, seed):
    model, items = convolutional_network(triroute.folder / "m.onnx", seed)
    outcome = assert_as_onnxruntime(triroute, model, items, precision="bf16", tolerance=0.05, within=0.05)
    assert {route["precision"] for route in outcome.report["routes"]} == {"bf16"}


@needs_bf16
def test_a_dilated_kernel_wider_than_its_image(triroute):
    net = Network()
    y = net.Conv(net.input("x", [1, 64, 7, 7]), net.noise(64, 64, 5, 5), pads=[4] * 4, dilations=[2, 2])
    model = net.save(triroute.folder / "m.onnx", y)
    assert_as_onnxruntime(triroute, model, net.noise(3, 64, 7, 7), precision="bf16", within=0.01)


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize(("channels", "outputs", "height"), [(1, 8, [6]), (3, 5, [6]), (16, 1, []), (2, 3, [3, 4])])
def test_convolutions_with_few_channels_under_every_padding(triroute, channels, outputs, height):
    net = Network()
    x, others = net.input("x", [1, channels, *height, 12]), [1] * len(height)
    results = []
    for width in range(3, 7):
        weights, bias = net.noise(outputs, channels, *[2] * len(height), width), net.pick("", net.noise(outputs))
        for before in range(width):
            after = net.pick(*range((width - 1 - before) % 2, width, 2))
            results.append(net.LeakyRelu(net.Conv(x, weights, bias, pads=[*others, before, *others, after])))
    model = net.save(triroute.folder / "m.onnx", *results)
    assert_as_onnxruntime(triroute, model, net.noise(40, channels, *height, 12))


def dense(net, x, inputs, outputs):
    return net.Add(net.noise(outputs), net.MatMul(x, net.noise(inputs, outputs, spread=inputs**-0.5)))


def layer_norm(net, x, width):
    if net.pick(False, True):
        return net.LayerNormalization(x, *(net.noise(width) for _ in range(net.pick(1, 2))))
    centred = net.Sub(x, net.ReduceMean(x, axes=[-1]))
    deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(centred, 2.0), axes=[-1]), 1e-5))
    return net.Add(net.Mul(net.Div(centred, deviation), net.noise(width)), net.noise(width))


def attention(net, x, mask, heads, depth):
    width = heads * depth
    if net.pick(False, True):
        q, k, v = (
            net.Transpose(net.Reshape(dense(net, x, width, width), [0, 0, heads, depth]), perm=[0, 2, 1, 3])
            for _ in "qkv"
        )
    else:
        packed = net.Transpose(
            net.Reshape(dense(net, x, width, 3 * width), [0, 0, 3, heads, depth]), perm=[2, 0, 3, 1, 4]
        )
        q, k, v = (net.Gather(packed, np.int64(part)) for part in range(3))
    scores = net.Div(net.MatMul(q, net.Transpose(k, perm=[0, 1, 3, 2])), float(depth))
    masked = net.pick(
        lambda: net.Add(scores, net.Mul(net.Sub(1.0, net.Cast(mask, to=1)), -1e4)),
        lambda: net.Where(net.Cast(mask, to=9), scores, float("-inf")),
    )()
    mixed = net.Transpose(net.MatMul(net.Softmax(masked), v), perm=[0, 2, 1, 3])
    return dense(net, net.Reshape(mixed, [0, 0, width]), width, width)


def transformer_encoder(path, seed):
    """Returns the model, its tokens and their mask."""
    net = Network(seed)
    length, heads, depth = net.pick(1, 5, 16, 33, 70), net.pick(1, 2, 3), net.pick(4, 16, 24)
    width = heads * depth
    x = net.Gather(net.noise(50, width), net.input("tokens", ["batch", "length"], np.int64))
    x = net.Add(net.Concat(net.noise(1, 1, width), x, axis=1), net.noise(1, length + 1, width))
    mask = net.Unsqueeze(net.Pad(net.input("mask", ["batch", "length"], np.int64), [0, 1, 0, 0], np.int64(1)), [1, 2])
    for _ in range(2):
        x = layer_norm(net, net.Add(x, attention(net, x, mask, heads, depth)), width)
        x = net.Add(dense(net, activation(net, dense(net, x, width, 2 * width)), 2 * width, width), x)
    pooled = net.Gemm(net.Gather(x, np.int64(0), axis=1), net.noise(7, width), net.noise(7), transB=1, alpha=0.5)
    return net.save(path, x, pooled), *(net.random.integers(top, size=(ITEMS, length)) for top in (50, 2))


@pytest.mark.usefixtures("any_processor")
@pytest.mark.parametrize("seed", SEEDS)
def test_transformer_encoders(triroute, seed):
    assert_as_onnxruntime(triroute, *transformer_encoder(triroute.folder / "m.onnx", seed))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.usefixtures("any_processor")
def test_qdq_products_are_exact(triroute, dtype):
    """Scales are powers of two and weights are small, so that there is one right answer for every runtime."""
    net = Network()

    def through_bytes(x, scale, zero):
        return net.DequantizeLinear(net.QuantizeLinear(x, scale, dtype(zero)), scale, dtype(zero))

    def weights(*shape, axis):
        scales = np.float32(2.0 ** net.random.integers(-9, -7, shape[axis]))
        return net.DequantizeLinear(
            net.random.integers(-60, 60, shape, np.int8), scales, np.zeros(shape[axis], np.int8), axis=axis
        )

    x = through_bytes(net.input("x", [1, 16, 8, 8]), 2.0**-5, 100)
    x = through_bytes(net.Conv(x, weights(32, 16, 3, 3, axis=0), pads=[1] * 4), 2.0**-4, 61)
    x = through_bytes(net.MatMul(net.Reshape(x, [1, 32, 64]), weights(64, 10, axis=1)), 2.0**-3, 90)
    assert_as_onnxruntime(triroute, net.save(triroute.folder / "m.onnx", x), net.noise(ITEMS, 16, 8, 8), within=0)


OPERATORS = {
    "einsum": lambda net, x: net.Einsum(x, net.Relu(x), equation="bcij,bdkj->bkdci"),
    "einsum with an ellipsis": lambda net, x: net.Einsum(x, net.noise(6, 3), equation="...ij,jk"),
    "group norm": lambda net, x: net.GroupNormalization(x, net.noise(4), net.noise(4), num_groups=2),
    "instance norm": lambda net, x: net.InstanceNormalization(x, net.noise(4), net.noise(4)),
    "lp norm": lambda net, x: net.LpNormalization(x, axis=1),
    "gelu and mish": lambda net, x: net.Mish(net.Gelu(net.Gelu(x), approximate="tanh")),
    "rounded-up pooling": lambda net, x: net.AveragePool(
        x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1, count_include_pad=1
    ),
    "antialiasing": lambda net, x: net.Resize(x, "", "", [3, 4], axes=[2, 3], mode="linear", antialias=1),
    "aligned corners": lambda net, x: net.Resize(
        x, "", "", [1, 4, 9, 11], mode="linear", coordinate_transformation_mode="align_corners"
    ),
    "wrapping": lambda net, x: net.Pad(x, [2, 1], "", [-1], mode="wrap"),
    "uneven parts": lambda net, x: net.Split(x, axis=2, num_outputs=2, outputs=2)[1],
    "bits": lambda net, x: net.BitwiseNot(net.BitwiseXor(net.Cast(net.Mul(x, 99.0), to=6), np.int32(5))),
    "over the batch axis": lambda net, x: net.Sub(net.Softmax(x, axis=0), net.ReduceMean(x, [0, 1])),
    "dynamic quantisation": lambda net, x: net.DynamicQuantizeLinear(x, outputs=3)[0],
    "half precision": lambda net, x: net.Cast(net.Relu(net.Cast(x, to=10)), to=10),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_of_recent_opsets(triroute, name):
    net = Network(opset=21)
    model = net.save(triroute.folder / "m.onnx", OPERATORS[name](net, net.input("x", [1, 4, 5, 6])))
    assert_as_onnxruntime(triroute, model, net.noise(ITEMS, 4, 5, 6))
