"""Formats, filters and batches that the other pixel benchmarks leave out, against the best of three libraries."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyvips
from PIL import Image

from benchmarks.harness import CORES, Bench
from benchmarks.pixel import Array, an_image_for_each_core, write_inputs

QUALITY = 90
MODES = {"gray": "L", "rgb": "RGB", "rgba": "RGBA"}


@dataclass(frozen=True)
class Inputs:
    suffix: str
    count: int
    size: tuple[int, int] = (1920, 1080)
    color: str = "rgb"

    def write(self, folder: Path) -> list[Path]:
        def save(path: Path, pixels: Array) -> None:
            image = Image.fromarray(pixels).convert(MODES[self.color])
            if self.color == "rgba":
                image.putalpha(Image.linear_gradient("L").resize(self.size))
            if self.suffix == ".npy":
                np.save(path, np.asarray(image))
            else:
                image.save(path, quality=QUALITY, compress_level=3)

        return write_inputs(folder, self.suffix, self.count, save, self.size)


@dataclass
class Case:
    """`steps` has what each library that can do the work does to its own kind of image."""

    work: str
    inputs: Inputs
    output: str
    ops: list[dict[str, Any]] = field(default_factory=list)
    steps: Mapping[str, Callable[[Any], Any]] = field(default_factory=lambda: dict.fromkeys(LIBRARIES, lambda x: x))
    mean_error: float = 0


def with_opencv(step: Callable[[Any], Any], source: Path, target: Path) -> None:
    # Colours are swapped only between an array and an image file, where the order would show.
    if source.suffix == ".npy":
        image = step(np.load(source, mmap_mode="r"))
        if target.suffix != ".npy":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    else:
        image = step(cv2.imread(str(source), cv2.IMREAD_COLOR_RGB if target.suffix == ".npy" else cv2.IMREAD_UNCHANGED))
    if target.suffix == ".npy":
        np.save(target, image)
    else:
        cv2.imwrite(str(target), image, [cv2.IMWRITE_JPEG_QUALITY, QUALITY] if target.suffix == ".jpg" else [])


def with_pillow(step: Callable[[Any], Any], source: Path, target: Path) -> None:
    image = step(Image.fromarray(np.load(source, mmap_mode="r")) if source.suffix == ".npy" else Image.open(source))
    if target.suffix == ".npy":
        np.save(target, image)
    else:
        image.save(target, quality=QUALITY, compress_level=1)


def with_libvips(step: Callable[[Any], Any], source: Path, target: Path) -> None:
    if source.suffix == ".npy":
        image = step(pyvips.Image.new_from_array(np.load(source, mmap_mode="r"), interpretation="srgb"))
    else:
        image = step(pyvips.Image.new_from_file(str(source), access="sequential"))
    if target.suffix == ".npy":
        np.save(target, image.numpy())
    elif target.suffix == ".png":
        image.pngsave(str(target), compression=1, filter="up")
    else:
        image.jpegsave(str(target), Q=QUALITY, subsample_mode="on")


LIBRARIES: dict[str, Callable[[Callable[[Any], Any], Path, Path], None]] = {
    "OpenCV": with_opencv,
    "Pillow": with_pillow,
    "libvips": with_libvips,
}
FILTERS = {
    "nearest": (cv2.INTER_NEAREST_EXACT, Image.Resampling.NEAREST, "nearest"),
    "bilinear": (cv2.INTER_LINEAR, Image.Resampling.BILINEAR, "linear"),
    "bicubic": (cv2.INTER_CUBIC, Image.Resampling.BICUBIC, "cubic"),
    "lanczos": (cv2.INTER_LANCZOS4, Image.Resampling.LANCZOS, "lanczos3"),
}


def resize(work: str, inputs: Inputs, output: str, name: str, size: tuple[int, int]) -> Case:
    opencv, pillow, vips = FILTERS[name]
    if size[0] < inputs.size[0] and name != "nearest":
        opencv = cv2.INTER_AREA  # its only filter that does not alias
    steps = {
        "OpenCV": lambda image: cv2.resize(image, size, interpolation=opencv),
        "Pillow": lambda image: image.resize(size, pillow),
        "libvips": lambda image: image.resize(size[0] / image.width, vscale=size[1] / image.height, kernel=vips),
    }
    op = {"op": "resize", "width": size[0], "height": size[1], "filter": name}
    return Case(f"{work} to {size[0]} x {size[1]}, {name}", inputs, output, [op], steps, mean_error=6)


def blur(work: str, inputs: Inputs, sigma: int) -> Case:
    size = 6 * sigma + 1
    steps = {
        "OpenCV": lambda image: cv2.GaussianBlur(image, (size, size), sigma),
        "libvips": lambda image: image.gaussblur(sigma, min_ampl=0.011),
    }
    return Case(work, inputs, ".npy", [{"op": "blur", "sigma": sigma, "size": size}], steps, mean_error=1)


def convolve(inputs: Inputs, side: int) -> Case:
    kernel = np.random.default_rng(side).random((side, side), np.float32)
    kernel /= kernel.sum()
    steps = {"OpenCV": lambda image: cv2.filter2D(image, -1, kernel)}
    op = {"op": "convolve", "kernel": kernel.tolist()}
    return Case(f"convolve, {side} x {side}", inputs, ".npy", [op], steps, mean_error=0.1)


def cases() -> Iterator[Case]:
    arrays, odd = Inputs(".npy", 8 * CORES), Inputs(".npy", 8 * CORES, (1501, 997))
    yield Case("1080p .npy to PNG", arrays, ".png")
    yield Case("1080p .npy to JPEG", arrays, ".jpg", mean_error=0.5)
    yield blur("blur, sigma 10", arrays, 10)
    yield from (convolve(arrays, side) for side in (7, 21))
    for name in FILTERS:
        yield from (resize("1501 x 997", odd, ".npy", name, size) for size in [(643, 427), (2203, 1463)])
    yield Case("1080p PNG to .npy", Inputs(".png", 4 * CORES), ".npy")
    yield resize("1080p gray PNG", Inputs(".png", 8 * CORES, color="gray"), ".png", "bilinear", (640, 360))
    yield resize("1080p RGBA PNG", Inputs(".png", 4 * CORES, color="rgba"), ".png", "bilinear", (640, 360))
    photos = Inputs(".jpg", 12 * CORES)
    yield Case("1080p JPEG to .npy", photos, ".npy", mean_error=0.5)
    yield resize("1080p JPEG", photos, ".jpg", "lanczos", (640, 360))
    yield resize("37 x 29 PNG", Inputs(".png", 500 * CORES, (37, 29)), ".png", "bilinear", (64, 64))
    yield blur("One 8K image: blur, sigma 3", Inputs(".npy", 1, (7680, 4320)), 3)


def pixels_of(path: Path) -> Array:
    return np.asarray(np.load(path) if path.suffix == ".npy" else Image.open(path), np.float32)


def race(bench: Bench, case: Case, files: list[Path]) -> None:
    job = {"id": "job", "kind": "pixel", "inputs": files[0].parent, "color": case.inputs.color, "ops": case.ops}
    ours = bench.command({"jobs": [{**job, "output": "{stem}" + case.output}]})

    def run_peer(name: str) -> Path:
        out = Path(tempfile.mkdtemp(dir=ours.results.parent))
        process = partial(LIBRARIES[name], case.steps[name])
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda path: process(path, out / (path.stem + case.output)), files))
        return out

    def agree(_: str, out: Path) -> bool:
        name = files[-1].stem + case.output
        return bool(np.abs(pixels_of(out / name) - pixels_of(ours.results / name)).mean() <= case.mean_error)

    # A lone image is shared among the libraries' own threads.
    threads = max(1, CORES // len(files))
    cv2.setNumThreads(threads)
    pyvips.concurrency_set(threads)
    peers = {name: partial(run_peer, name) for name in case.steps}
    bench.compare(case.work, len(files), ours, peers, target=None, agree=agree)
    ours.clear()


def joined(bench: Bench, files: list[Path]) -> None:
    job = {"id": "job", "kind": "pixel", "inputs": files[0].parent, "ops": [{"op": "flip", "axis": "horizontal"}]}
    ours = bench.command({"jobs": [{**job, "output": "all.npy"}]})

    def run_peer() -> Path:
        path = Path(tempfile.mkdtemp(dir=ours.results.parent)) / "all.npy"
        stack = np.lib.format.open_memmap(path, "w+", np.uint8, (len(files), *np.load(files[0], mmap_mode="r").shape))
        with path.open("r+b") as file, ThreadPoolExecutor(CORES) as pool:

            def add(index: int) -> None:
                image = cv2.flip(np.load(files[index], mmap_mode="r"), 1)
                os.pwrite(file.fileno(), image.data, stack.offset + index * image.nbytes)

            list(pool.map(add, range(len(files))))
        return path

    def agree(_: str, path: Path) -> bool:
        return np.array_equal(np.load(path), np.load(ours.results / "all.npy"))

    bench.compare("1080p, flipped into one array", len(files), ours, {"OpenCV": run_peer}, target=None, agree=agree)
    ours.clear()


def to_commands(bench: Bench, files: list[Path]) -> None:
    gray = {"id": "gray", "kind": "pixel", "inputs": files[0].parent, "ops": [{"op": "gray"}]}
    sums = {"id": "sums", "kind": "command", "inputs": {"from": "gray"}, "argv": ["cksum", "{input}"], "output": "sums"}
    ours = bench.command({"jobs": [gray, sums]})

    def checksum(path: Path) -> bytes:
        with tempfile.NamedTemporaryFile(dir=bench.scratch) as file:
            np.save(file, cv2.cvtColor(np.load(path, mmap_mode="r"), cv2.COLOR_RGB2GRAY))
            file.flush()
            return subprocess.check_output(["cksum", file.name])

    def run_peer() -> bytes:
        with ThreadPoolExecutor(CORES) as pool:
            return b"".join(pool.map(checksum, files))

    def agree(_: str, printed: bytes) -> bool:
        return printed.split()[::3] == (ours.results / "sums").read_bytes().split()[::3]

    bench.compare("1080p to gray, then a command", len(files), ours, {"OpenCV": run_peer}, target=None, agree=agree)


def run(bench: Bench) -> None:
    with an_image_for_each_core():
        for inputs, group in groupby(cases(), lambda case: case.inputs):
            files = inputs.write(bench.scratch / "images")
            for case in group:
                race(bench, case, files)
            shutil.rmtree(files[0].parent)
    with an_image_for_each_core():
        files = Inputs(".npy", 20 * CORES).write(bench.scratch / "images")
        joined(bench, files)
        to_commands(bench, files)
        shutil.rmtree(files[0].parent)
