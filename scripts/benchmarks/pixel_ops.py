"""Each pixel op alone, from files to files at three sizes, against threaded OpenCV."""

import shutil
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.harness import CORES, Bench
from benchmarks.pixel import Array, an_image_for_each_core, race, write_inputs

SIZES = {"64 x 64": ((64, 64), 1000), "1080p": ((1920, 1080), 20), "8K": ((7680, 4320), 2)}
GAMMA = np.rint(255 * (np.arange(256) / 255) ** 2.2).astype(np.uint8)
SHARPEN = [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
kept = threading.local()

# Given the image, and the last result to write over.
WithOpenCV = Callable[[Array, Any], Any]


def sobel(image: Array, out: Any) -> Any:
    gradients = getattr(kept, "gradients", (None, None))
    gx, gy = kept.gradients = (
        cv2.Sobel(image, cv2.CV_32F, 1, 0, gradients[0]),
        cv2.Sobel(image, cv2.CV_32F, 0, 1, gradients[1]),
    )
    return cv2.convertScaleAbs(cv2.magnitude(gx, gy, gx), out)


def tensor(image: Array, out: Any) -> Any:
    planes = image.transpose(2, 0, 1)
    return np.multiply(planes, np.float32(1 / 255), out=np.empty(planes.shape, np.float32) if out is None else out)


def ops_for(width: int, height: int) -> dict[str, tuple[dict[str, Any], WithOpenCV]]:
    def resize(scale: float, name: str, method: int) -> tuple[dict[str, Any], WithOpenCV]:
        size = (int(width * scale), int(height * scale))
        op = {"op": "resize", "width": size[0], "height": size[1], "filter": name}
        return op, lambda image, out: cv2.resize(image, size, out, interpolation=method)

    middle = np.s_[height // 4 : height * 3 // 4, width // 4 : width * 3 // 4]
    sharpen = np.array(SHARPEN, np.float32)
    return {
        "resize to half, box": resize(0.5, "box", cv2.INTER_AREA),
        "resize to 1.25, bilinear": resize(1.25, "bilinear", cv2.INTER_LINEAR),
        "crop": ({"op": "crop", "width": width // 2, "height": height // 2}, lambda image, _: image[middle].copy()),
        "flip": ({"op": "flip", "axis": "horizontal"}, lambda image, out: cv2.flip(image, 1, out)),
        "rotate": (
            {"op": "rotate", "degrees": 90},
            lambda image, out: cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE, out),
        ),
        "gray": ({"op": "gray"}, lambda image, out: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY, out)),
        "gamma": ({"op": "gamma", "value": 2.2}, lambda image, out: cv2.LUT(image, GAMMA, out)),
        "linear": (
            {"op": "linear", "gain": 1.25, "offset": 10},
            lambda image, out: cv2.convertScaleAbs(image, out, 1.25, 10),
        ),
        "threshold": (
            {"op": "threshold", "level": 128},
            lambda image, out: cv2.threshold(image, 128, 255, cv2.THRESH_BINARY, out)[1],
        ),
        "blur": ({"op": "blur", "sigma": 1.2, "size": 5}, lambda image, out: cv2.GaussianBlur(image, (5, 5), 1.2, out)),
        "sobel": ({"op": "sobel"}, sobel),
        "convolve": ({"op": "convolve", "kernel": SHARPEN}, lambda image, out: cv2.filter2D(image, -1, sharpen, out)),
        "tensor": ({"op": "tensor"}, tensor),
    }


def on_file(process: WithOpenCV, mapped: bool, path: Path) -> Any:
    kept.out = process(np.load(path, mmap_mode="r" if mapped else None), getattr(kept, "out", None))
    return kept.out


def run(bench: Bench) -> None:
    with an_image_for_each_core():
        for label, (size, for_each_core) in SIZES.items():
            files = write_inputs(bench.scratch / "arrays", ".npy", for_each_core * CORES, np.save, size)
            for name, (op, process) in ops_for(*size).items():
                peers = {"OpenCV": partial(on_file, process, size[0] > 1000)}
                race(bench, f"{name}, {label}", files, {"ops": [op]}, peers, target=1, mean_error={"OpenCV": 0.5})
            shutil.rmtree(files[0].parent)
