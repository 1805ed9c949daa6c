"""What the manual supposes that its reader has: small stand-ins for photographs, models and arrays."""

import shutil

import numpy as np
import onnx
from PIL import Image

from conftest import ROOT
from manual import PAGES
from networks import Network

PHOTOS = {"a.jpg": (300, 400), "b.png": (500, 260), "2024/My trip, 1.JPG": (260, 260), "2024/d.jpg": (280, 300)}


def save_classifier(path, shape, classes):
    net = Network()
    means = net.Flatten(net.GlobalAveragePool(net.input("image", ["batch", *shape])))
    net.save(path, net.MatMul(means, net.noise(shape[0], classes)))


def save_encoder(path):
    """It has the inputs and the output of all-MiniLM-L6-v2."""
    net = Network()
    axes = ["batch_size", "sequence_length"]
    inputs = [net.input(name, axes, np.int64) for name in ("input_ids", "attention_mask", "token_type_ids")]
    model = onnx.load(net.save(path, net.Sum(*(net.Gather(net.noise(50, 384), tokens) for tokens in inputs))))
    output = onnx.helper.make_tensor_value_info("last_hidden_state", onnx.TensorProto.FLOAT, [*axes, 384])
    model.graph.node[-1].output[0] = output.name
    model.graph.output[0].CopyFrom(output)
    onnx.save(model, path)


def arrays(random):
    mask = (np.arange(12) < random.integers(3, 13, (40, 1))).astype(np.int64)
    floats = {"x": (8, 3, 8, 8), "vectors": (8, 16), "weights": (4, 16), "bias": (4,), "arrays/a": (64,)}
    # A chain of three nodes from the first, and one that nothing reaches.
    graph = {"starts": [0, 1, 2, 2, 2], "edges": [1, 2], "depth": [0, -1, -1, -1]}
    return {
        **{name: random.random(shape, np.float32) for name, shape in floats.items()},
        **{name: np.array(values, np.int32) for name, values in graph.items()},
        "ids": random.integers(1, 50, mask.shape) * mask,
        "mask": mask,
    }


def furnish(triroute):
    folder = triroute.folder
    random = np.random.default_rng(0)
    for name, size in PHOTOS.items():
        pixels = random.integers(0, 56, (*size, 3)) + random.integers(0, 200, 3)
        Image.fromarray(pixels.astype(np.uint8)).save(triroute.write(f"photos/{name}", ""))
    for name, array in arrays(random).items():
        np.save(triroute.write(f"{name}.npy", ""), array)
    save_classifier(folder / "resnet50.onnx", (3, 224, 224), 1000)
    save_classifier(folder / "model.onnx", (3, 8, 8), 10)
    save_encoder(folder / "encoder.onnx")
    triroute.write("labels.txt", "".join(f"class {index}\n" for index in range(1000)))

    triroute.write("photos.json", next(b.text for b in PAGES["README.md"].blocks if b.name == "photos.json"))
    for name in ("batch.json", "base/batch.json", "head/batch.json"):
        triroute.write(name, (ROOT / "manifests/starter.json").read_text())
    for name in ("fixtures", "manifests"):
        shutil.copytree(ROOT / name, folder / name)
