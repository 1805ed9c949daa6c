"""ImageNet classifiers and a text encoder, raced as the small models are."""

from functools import partial

import numpy as np

from benchmarks import zoo
from benchmarks.harness import CORES, Bench, Row
from benchmarks.models import BOTH, ONNX_RUNTIME, noise, race, with_openvino

IMAGE = (3, 224, 224)


def resnet50(bench: Bench) -> None:
    race(bench, "ResNet-50, f32", zoo.seeded("resnet50", bench.scratch), noise(50 * CORES, *IMAGE), BOTH, 1.2)


def resnet50_narrowed(bench: Bench) -> None:
    model = zoo.seeded("resnet50", bench.scratch)
    images = noise(100 * CORES, *IMAGE)
    race(bench, "ResNet-50, auto against f32", model, images, ONNX_RUNTIME, 2.3, "auto")
    narrowed = {"OpenVINO bf16": partial(with_openvino, precision="bf16")}
    race(bench, "ResNet-50, auto against bf16", model, images, narrowed, 1.1, "auto")


def light_classifiers(bench: Bench) -> None:
    for name in ["SqueezeNet", "ShuffleNet"]:
        race(bench, name, zoo.seeded(name.lower(), bench.scratch), noise(250 * CORES, *IMAGE), BOTH, 1.1)


def text_encoder(bench: Bench) -> None:
    work = "all-MiniLM-L6-v2, 128 tokens"
    if model := zoo.minilm():
        tokens = np.random.default_rng(1).integers(1000, 30000, (100 * CORES, 128))
        race(bench, work, model, [tokens, np.ones_like(tokens), np.zeros_like(tokens)], BOTH, 1.1)
    else:
        bench.add(Row(work, verdict="skipped: the model could not be downloaded"))


def run(bench: Bench) -> None:
    resnet50(bench)
    resnet50_narrowed(bench)
    light_classifiers(bench)
    text_encoder(bench)
