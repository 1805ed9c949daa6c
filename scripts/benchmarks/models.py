"""Models, from files to a file of results, against ONNX Runtime and OpenVINO. Every side loads the model each time."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

from benchmarks.harness import CORES, Bench

Array = NDArray[Any]
Rows = Mapping[str, Path]
Peer = Callable[[Path, Rows], Array]


def session_for(model: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def in_batches(work: Callable[[slice], Array], count: int, batch: int, streams: int) -> Array:
    """Each stream takes one long run of the items, which costs less than handing them out singly."""

    def stream(number: int) -> Array:
        first, end = count * number // streams, count * (number + 1) // streams
        return np.concatenate([work(slice(start, min(start + batch, end))) for start in range(first, end, batch)])

    with ThreadPoolExecutor(streams) as pool:
        return np.concatenate(list(pool.map(stream, range(streams))))


def with_onnxruntime(model: Path, rows: Rows, streams: int = CORES) -> Array:
    session = session_for(model, CORES // streams)
    arrays = {name: np.load(path, mmap_mode="r").view(np.ndarray) for name, path in rows.items()}
    batch = 1 if session.get_inputs()[0].shape[0] == 1 else 8

    def infer(items: slice) -> Any:
        return session.run(None, {name: array[items] for name, array in arrays.items()})[0]

    return in_batches(infer, len(next(iter(arrays.values()))), batch, streams)


def with_openvino(model: Path, rows: Rows, precision: str = "f32") -> Array:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so that it reports to nobody
    import openvino

    arrays = {name: np.load(path, mmap_mode="r") for name, path in rows.items()}
    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: [1, *array.shape[1:]] for name, array in arrays.items()})
    settings = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": CORES, "INFERENCE_PRECISION_HINT": precision}
    compiled = core.compile_model(network, "CPU", settings)
    results = np.empty((len(next(iter(arrays.values()))), *list(compiled.output(0).shape)[1:]), np.float32)
    queue = openvino.AsyncInferQueue(compiled, 2 * CORES)
    queue.set_callback(lambda request, index: np.copyto(results[index], request.get_output_tensor(0).data[0]))
    for index in range(len(results)):
        queue.start_async({name: array[index : index + 1] for name, array in arrays.items()}, index)
    queue.wait_all()
    return results


ONNX_RUNTIME: dict[str, Peer] = {
    "ONNX Runtime streams": with_onnxruntime,
    "ONNX Runtime threads": partial(with_onnxruntime, streams=1),
}
BOTH = {**ONNX_RUNTIME, "OpenVINO": with_openvino}


def are_close(ours: Array, theirs: Array, tolerance: float) -> bool:
    gaps = np.linalg.norm((ours - theirs).reshape(len(ours), -1), axis=1)
    return bool(np.all(gaps <= tolerance * np.linalg.norm(theirs.reshape(len(ours), -1), axis=1)))


def race(
    bench: Bench,
    work: str,
    model: Path,
    arrays: list[Array],
    peers: Mapping[str, Peer],
    target: float,
    precision: str = "f32",
    **keys: str,
) -> None:
    names = [value.name for value in session_for(model, 1).get_inputs()]
    rows = {name: bench.scratch / f"input{number}.npy" for number, name in enumerate(names)}
    for path, array in zip(rows.values(), arrays, strict=True):
        np.save(path, array)
    operands = {name: {"rows": path} for name, path in rows.items()}
    job = {"id": "infer", "kind": "infer", "model": model, "operands": operands, "output": "y.npy"}
    ours = bench.command({"jobs": [{**job, "precision": precision, **keys}]})

    def saving(peer: Peer) -> Array:
        results = peer(model, rows)
        np.save(bench.scratch / "peer.npy", results)
        return results

    tolerance = 1e-4 if precision == "f32" else 2e-2
    bench.compare(
        f"{work}, {len(arrays[0]):,} items",
        len(arrays[0]),
        ours,
        {name: partial(saving, peer) for name, peer in peers.items()},
        target=target,
        agree=lambda _, theirs: are_close(np.load(ours.results / "y.npy"), theirs, tolerance),
    )


def noise(*shape: int) -> list[Array]:
    return [np.random.default_rng(1).random(shape, np.float32)]


def cifar(bench: Bench) -> None:
    work = "1,000 CIFAR-10 JPEGs through ResNet-8"
    model = bench.public_data(work, "models/resnet8-cifar10/model.onnx")
    images = model and bench.public_data(work, "images/cifar10/images")
    if not model or not images:
        return
    tensor = {"op": "tensor", "scale": 1, "layout": "hwc"}
    prepare = {"id": "prep", "kind": "pixel", "inputs": images, "ops": [tensor]}
    classify = {"id": "classify", "kind": "infer", "inputs": {"from": "prep"}, "model": model, "output": "y.npy"}
    ours = bench.command({"jobs": [prepare, classify]})

    def script() -> Array:
        session = session_for(model, 1)
        files = sorted(images.iterdir())

        def infer(items: slice) -> Any:
            pixels = np.stack([np.asarray(Image.open(path, formats=["JPEG"])) for path in files[items]])
            return session.run(None, {session.get_inputs()[0].name: pixels.astype(np.float32)})[0]

        scores = in_batches(infer, len(files), 16, CORES)
        np.save(bench.scratch / "peer.npy", scores)
        return scores

    def agree(_: str, theirs: Array) -> bool:
        return bool(np.abs(np.load(ours.results / "y.npy") - theirs).max() <= 1e-4)

    bench.compare(work, 1000, ours, {"Pillow + ONNX Runtime": script}, target=1, agree=agree)


def small_models(bench: Bench) -> None:
    if model := bench.public_data("mnist-8", "models/mnist-8/model.onnx"):
        race(bench, "mnist-8", model, noise(10_000, 1, 28, 28), ONNX_RUNTIME, 2)
    if model := bench.public_data("ResNet-8", "models/resnet8-cifar10/model.onnx"):
        race(bench, "ResNet-8", model, [255 * noise(10_000, 32, 32, 3)[0]], BOTH, 1.1)


def run(bench: Bench) -> None:
    cifar(bench)
    small_models(bench)
