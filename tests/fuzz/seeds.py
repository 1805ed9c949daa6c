"""Writes each fuzz target's first inputs: `seeds.py FOLDER`."""

import io
import struct
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))
from networks import Network  # noqa: E402


def written(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def manifest():
    files = [*(ROOT / "manifests").rglob("*.json"), *(ROOT / "fixtures").rglob("*.json")]
    return [path.read_bytes() for path in files if path.stat().st_size < 4096 and ".fixture" not in path.name]


def expression():
    texts = ["1 + 2 * (n - 3) / 4", "round_up(n, 64) % 7", "1 << iteration", "min(-1.5e3, ceil(sqrt(n)))", "itself + 1"]
    return [text.encode() for text in texts]


def npy():
    arrays = [np.arange(24).astype(dtype).reshape(2, 3, 4) for dtype in ("u1", ">i4", "<f2", ">f8", "?")]
    arrays += [np.asfortranarray(arrays[1]), np.array(1.0), np.zeros((0, 2))]
    return [
        written(lambda file, array=array, major=major: np.lib.format.write_array(file, array, (major, 0)))
        for array in arrays
        for major in (1, 2, 3)
    ]


def image():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6
    ways = [(mode, "PNG", {"compress_level": 0}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")]
    ways += [("P", "PNG", {"transparency": 1, "exif": exif}), ("RGB", "JPEG", {"exif": exif, "progressive": True})]
    ways += [("L", "JPEG", {}), ("CMYK", "JPEG", {})]
    return [written(lambda file, way=way: picture.convert(way[0]).save(file, way[1], **way[2])) for way in ways]


def truth():
    return [
        b"0,1\n1,2\n2,3\n",
        b'\xef\xbb\xbfTitle;;\r\n\r\nfile;class\r\n"0";1.0\r\n1; 2\r\n2;3;x\r\n',
        b"1\t0\n0\t1\n2\t2",
    ]


def onnx():
    ints = np.array
    layers = [
        lambda n, x: n.Relu(n.BatchNormalization(n.Conv(x, n.noise(2, 2, 3, 3), pads=[1] * 4), *[n.noise(2) ** 2] * 4)),
        lambda n, x: n.ConvTranspose(x, n.noise(2, 1, 2, 2), strides=[2, 2], group=2, output_padding=[1, 1]),
        lambda n, x: n.AveragePool(n.MaxPool(x, kernel_shape=[2, 2], ceil_mode=1), kernel_shape=[2, 2], strides=[1, 2]),
        lambda n, x: n.Softmax(n.Gemm(n.Flatten(x, axis=1), n.noise(2, 32), n.noise(2), transB=1), axis=-1),
        lambda n, x: n.Reshape(n.Transpose(x, perm=[0, 2, 3, 1]), n.Concat(n.Shape(x, end=1), ints([-1]), axis=0)),
        lambda n, x: n.Gather(n.Slice(x, ints([3]), ints([0]), ints([2]), ints([-1])), ints([0, -1]), axis=3),
        lambda n, x: n.Pad(n.Tile(x, ints([1, 1, 2, 1])), ints([0, 0, 1, 1, 0, 0, 1, 1]), mode="reflect"),
        lambda n, x: n.Resize(x, "", np.float32([1, 1, 2, 0.5]), mode="linear"),
        lambda n, x: n.Mul(*n.Split(n.LayerNormalization(x, n.noise(4), axis=-1), ints([1, 1]), axis=1, outputs=2)),
        lambda n, x: n.ArgMax(n.ReduceMean(n.Einsum(x, x, equation="abij,abjk->abik"), axes=[1]), axis=1),
        lambda n, x: n.DequantizeLinear(n.QuantizeLinear(x, 0.1, np.uint8(3)), 0.1, np.uint8(3)),
        lambda n, x: n.Where(n.Less(x, 0.0), n.Expand(n.Cast(n.Range(*ints([0, 4, 1])), to=1), n.Shape(x)), n.Erf(x)),
        lambda n, x: n.Add(n.Squeeze(n.Unsqueeze(x, ints([1])), ints([1])), n.ConstantOfShape(ints([4, 1]))),
        lambda n, x: n.DepthToSpace(n.SpaceToDepth(n.MatMul(x, n.noise(4, 4)), blocksize=2), blocksize=2),
        lambda n, x: n.TopK(n.CumSum(n.Clip(x, 0.0, 6.0), np.int64(2)), ints([2]), outputs=2)[0],
    ]
    models = []
    for layer in layers:
        network = Network()
        result = layer(network, network.input("x", ["n", 2, 4, 4]))
        models.append(written(lambda file, network=network, result=result: network.save(file, result)))
    return models


def journal():
    """Bodies of records: one entry that holds a tensor, and one that points to a file."""
    start = struct.pack("=QQBBqQQ", 0, 1, 2, 0, 5, 0, 0)
    held = start + struct.pack("=BIBBqQ", 0, 1, 0, 1, 0, 0)
    pointing = start + struct.pack("=BII", 0, 0, 1) + struct.pack("=I1sQBB", 1, b"a", 7, 0, 0)
    return [held + bytes(-len(held) % 16 + 4), pointing]


TARGETS = [manifest, expression, npy, image, truth, onnx, journal]

if __name__ == "__main__":
    for target in TARGETS:
        folder = Path(sys.argv[1]) / target.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)
