"""Pixel chains on 1080p images, from files to files, against threaded OpenCV, Pillow and libvips."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image

from benchmarks.harness import CORES, Bench

Array = NDArray[Any]
WIDTH, HEIGHT = 1920, 1080
SIDE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
EDGES = [
    {"op": "linear", "gain": 1.25, "offset": 10},
    {"op": "gray"},
    {"op": "blur", "sigma": 1.2, "size": 5},
    {"op": "sobel"},
    {"op": "threshold", "level": 40},
]
buffers = threading.local()


def scene(seed: int, width: int, height: int) -> Array:
    """Detail at every scale, so that it compresses as a photograph does: to about 400 kB at quality 90."""
    random = np.random.default_rng(seed)
    image = np.full((height, width, 3), 128, np.float32)
    for cell, contrast, channels in [(240, 40, 3), (60, 20, 3), (12, 12, 1), (3, 5, 1)]:
        coarse = random.normal(0, contrast, (-(-height // cell), -(-width // cell), channels)).astype(np.float32)
        image += np.atleast_3d(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))
    return np.clip(image, 0, 255).astype(np.uint8)


def write_inputs(
    folder: Path,
    suffix: str,
    count: int,
    save: Callable[[Path, Array], object],
    size: tuple[int, int] = (WIDTH, HEIGHT),
) -> list[Path]:
    folder.mkdir()
    files = [folder / f"{number:04}{suffix}" for number in range(count)]
    scenes = [scene(seed, *size) for seed in range(min(count, 4))]
    for number, path in enumerate(files):
        save(path, np.roll(scenes[number % len(scenes)], 7 * number, axis=1))
    os.sync()  # or writing them to disk would compete with the first rounds
    return files


def race(
    bench: Bench,
    work: str,
    files: Sequence[Path],
    job: Mapping[str, Any],
    peers: Mapping[str, Callable[[Path], Array]],
    *,
    target: float | None,
    mean_error: Mapping[str, float],
) -> None:
    """Every side reads each file and saves a .npy. Peers with no `mean_error` have to give triroute's very values."""
    ours = bench.command(
        {"jobs": [{"id": "job", "kind": "pixel", "inputs": files[0].parent, "output": "{stem}.npy", **job}]}
    )

    def run_peer(process: Callable[[Path], Array]) -> Path:
        # Beside triroute's results, so that both are removed between rounds and neither side pays to overwrite.
        out = Path(tempfile.mkdtemp(dir=ours.results.parent))
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda path: np.save(out / path.stem, process(path)), files))
        return out

    def agree(peer: str, out: Path) -> bool:
        pairs = ((np.load(path), np.load(ours.results / path.name)) for path in out.iterdir())
        errors = [np.abs(np.subtract(theirs, mine, dtype=np.float32)).mean() for theirs, mine in pairs]
        return len(errors) == len(files) and max(errors) <= mean_error.get(peer, 0)

    contenders = {name: partial(run_peer, process) for name, process in peers.items()}
    bench.compare(work, len(files), ours, contenders, target=target, agree=agree)
    ours.clear()


def edges_with_opencv(path: Path) -> Array:
    """Mapped input, buffers that are used again, 16-bit gradients, and no square root."""
    image = np.load(path, mmap_mode="r")
    if getattr(buffers, "shape", None) != image.shape:
        plane = partial(np.empty, image.shape[:2])
        buffers.shape = image.shape
        buffers.edges = [np.empty(image.shape, np.uint8), *map(plane, ["u1", "u1", "i2", "i2"])]
    bright, gray, smooth, gx, gy = buffers.edges
    cv2.convertScaleAbs(image, bright, 1.25, 10)
    cv2.cvtColor(bright, cv2.COLOR_RGB2GRAY, gray)
    cv2.GaussianBlur(gray, (5, 5), 1.2, smooth)
    cv2.Sobel(smooth, cv2.CV_16S, 1, 0, gx)
    cv2.Sobel(smooth, cv2.CV_16S, 0, 1, gy)
    cv2.add(cv2.multiply(gx, gx, gx), cv2.multiply(gy, gy, gy), gx)
    return cv2.compare(gx, 40 * 41, cv2.CMP_GT, gray)  # type: ignore[no-any-return]


def edge_chain(bench: Bench) -> None:
    files = write_inputs(bench.scratch / "arrays", ".npy", 300, np.save)
    peers = {"OpenCV": edges_with_opencv}
    race(
        bench,
        "1080p .npy: linear, gray, blur, sobel, threshold",
        files,
        {"ops": EDGES},
        peers,
        target=2.5,
        mean_error={},
    )
    shutil.rmtree(files[0].parent)


def normalized(image: Array) -> Array:
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
    planes *= (1 / (255 * STD))[:, None, None]
    planes -= (MEAN / STD)[:, None, None]
    return planes


def tensor_with_pillow(path: Path) -> Array:
    with Image.open(path) as image:
        return normalized(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)))


def tensor_with_opencv(path: Path) -> Array:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    assert image is not None
    return normalized(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def tensor_with_libvips(path: Path) -> Array:
    image = pyvips.Image.jpegload(str(path), access="sequential")
    return normalized(image.resize(SIDE / WIDTH, vscale=SIDE / HEIGHT, kernel="linear").numpy())


def jpeg_to_tensor(bench: Bench) -> None:
    ops = [
        {"op": "resize", "width": SIDE, "height": SIDE},
        {"op": "tensor", "mean": MEAN.tolist(), "std": STD.tolist()},
    ]
    files = write_inputs(
        bench.scratch / "photos", ".jpg", 120, lambda path, image: Image.fromarray(image).save(path, quality=90)
    )
    peers = {"Pillow": tensor_with_pillow, "OpenCV": tensor_with_opencv, "libvips": tensor_with_libvips}
    # One level is 0.017 here. OpenCV and libvips filter differently from Pillow, and a reduced decode from all three.
    near = dict.fromkeys(peers, 0.05)
    work = f"1080p JPEG to a {SIDE} x {SIDE} tensor"
    race(bench, work, files, {"ops": ops}, peers, target=1.4, mean_error={**near, "Pillow": 1e-6})
    race(bench, f"{work}, fast decoding", files, {"ops": ops, "decode": "fast"}, peers, target=2, mean_error=near)
    shutil.rmtree(files[0].parent)


@contextmanager
def an_image_for_each_core() -> Iterator[None]:
    """That beats the libraries' own threads inside an image."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    pyvips.concurrency_set(1)
    pyvips.cache_set_max(0)
    yield
    cv2.setNumThreads(threads)


def run(bench: Bench) -> None:
    with an_image_for_each_core():
        edge_chain(bench)
        jpeg_to_tensor(bench)
