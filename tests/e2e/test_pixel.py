"""Each pixel op against Pillow, OpenCV or NumPy, through the command line."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

MODES = {"gray": "L", "rgb": "RGB", "rgba": "RGBA"}
FILTERS = ["bilinear", "bicubic", "lanczos", "box", "nearest"]
SHAPES = [(1, 1), (2, 3), (1, 70), (37, 53), (131, 96), (330, 3)]

pytestmark = pytest.mark.parametrize("color", MODES)


def noise(shape, color, seed=0):
    channels = {"gray": (), "rgb": (3,), "rgba": (4,)}[color]
    return np.random.default_rng(seed).integers(0, 256, shape + channels, np.uint8)


def check(triroute, color, cases, shapes=SHAPES, within=0):
    """Runs each case, a chain and the function that it should equal, on noise of each shape."""
    images = [noise(shape, color, seed) for seed, shape in enumerate(shapes)]
    (triroute.folder / "in").mkdir()
    for number, image in enumerate(images):
        np.save(triroute.folder / f"in/{number}.npy", image)
    chains = [chain if isinstance(chain, list) else [chain] for chain, _ in cases]
    common = {"kind": "pixel", "inputs": "in", "color": color}
    jobs = [{**common, "id": f"j{job}", "ops": ops, "output": f"{job}/{{name}}"} for job, ops in enumerate(chains)]
    results = triroute.run(jobs).expect(0).results
    for job, (chain, reference) in enumerate(cases):
        for number, image in enumerate(images):
            result, expected = np.load(results / f"{job}/{number}.npy"), np.asarray(reference(image))
            what = f"{json.dumps(chain)} on {image.shape}"
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype), what
            assert np.abs(result.astype(float) - expected).max() <= within, what


def to_levels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def tone(curve):
    def apply(image):
        result = to_levels(curve(image.astype(float)))
        if image.shape[2:] == (4,):
            result[..., 3] = image[..., 3]
        return result

    return apply


def gray(image):
    return image if image.ndim == 2 else cv2.cvtColor(image[..., :3].copy(), cv2.COLOR_RGB2GRAY)


def sobel(image):
    return to_levels(np.hypot(cv2.Sobel(image, cv2.CV_64F, 1, 0), cv2.Sobel(image, cv2.CV_64F, 0, 1)))


def test_resize_equals_pillow(triroute, color):
    def case(name, width, height):
        op = {"op": "resize", "width": width, "height": height, "filter": name}
        return op, lambda image: Image.fromarray(image).resize((width, height), Image.Resampling[name.upper()])

    sizes = [(1, 1), (17, 11), (53, 200), (48, 37), (150, 90)]
    check(triroute, color, [case(name, *size) for name in FILTERS for size in sizes], [*SHAPES, (74, 96)])


def test_padding_equals_pillow(triroute, color):
    fill = {"gray": 114, "rgb": (1, 2, 3), "rgba": (1, 2, 3, 4)}[color]

    def case(anchor, centering):
        op = {"op": "resize", "width": 64, "height": 49, "fit": "pad", "anchor": anchor, "fill": fill}
        return op, lambda image: ImageOps.pad(Image.fromarray(image), (64, 49), Image.BILINEAR, fill, centering)

    anchors = {"center": (0.5, 0.5), "top_left": (0, 0), "bottom": (0.5, 1), "right": (1, 0.5)}
    check(triroute, color, [case(*anchor) for anchor in anchors.items()], [(37, 53), (131, 96), (49, 64), (10, 31)])


def test_crop_flip_and_rotate_equal_numpy(triroute, color):
    def centre(image):
        top, left = (image.shape[0] - 20) // 2, (image.shape[1] - 30) // 2
        return image[top : top + 20, left : left + 30]

    cases = [
        ({"op": "crop", "width": 30, "height": 20}, centre),
        ({"op": "crop", "width": 5, "height": 7, "x": 0, "y": 30}, lambda image: image[30:37, :5]),
        ({"op": "flip", "axis": "horizontal"}, np.fliplr),
        ({"op": "flip", "axis": "vertical"}, np.flipud),
        *[({"op": "rotate", "degrees": 90 * k}, lambda image, k=k: np.rot90(image, k)) for k in (0, 1, 2, 3, -1)],
    ]
    check(triroute, color, cases, [(37, 53), (131, 96)])


def test_per_pixel_ops_equal_their_formulas(triroute, color):
    cases = [
        ({"op": "gray"}, gray),
        ({"op": "gamma", "value": 2.2}, tone(lambda v: 255 * (v / 255) ** 2.2)),
        ({"op": "linear", "gain": 1.5, "offset": -20}, tone(lambda v: v * 1.5 - 20)),
        ({"op": "linear", "gain": -1, "offset": 255}, tone(lambda v: 255 - v)),
        ({"op": "threshold", "level": 100}, tone(lambda v: (v > 100) * 255)),
    ]
    check(triroute, color, cases)


def test_blur_and_sobel_equal_opencv(triroute, color):
    def case(sigma, size):
        op = {"op": "blur", "sigma": sigma} | ({"size": size} if size else {})
        return op, lambda image: cv2.GaussianBlur(image, (size, size), sigma)

    blurs = [(1.2, 5), (0.3, 0), (2, 0), (7.5, 0), (0, 1), (0, 3), (0, 5), (0, 7), (0, 9), (0, 15)]
    check(triroute, color, [*[case(*blur) for blur in blurs], ({"op": "sobel"}, sobel)])


def test_convolve_is_within_one_level_of_opencv(triroute, color):
    def case(kernel):
        return {"op": "convolve", "kernel": kernel.tolist()}, lambda image: cv2.filter2D(image, -1, kernel)

    random = np.random.default_rng(1)
    kernels = [random.normal(1, 2, shape) / np.prod(shape) for shape in [(1, 1), (3, 3), (2, 4), (1, 7), (13, 13)]]
    check(triroute, color, [case(kernel) for kernel in kernels], within=1)


def test_tensor_equals_its_formula(triroute, color):
    channels = len(MODES[color])
    mean, std = [0.485, 0.456, 0.406, 0.5][:channels], [0.229, 0.224, 0.225, 0.25][:channels]

    def case(layout, order):
        def reference(image):
            image = np.atleast_3d(image)
            if order == "bgr" and channels > 1:
                image = image[..., [2, 1, 0, 3][:channels]]
            values = ((image / 255 - mean) / std).astype(np.float32)
            return values.transpose(2, 0, 1) if layout == "chw" else values

        return {"op": "tensor", "mean": mean, "std": std, "layout": layout, "order": order}, reference

    cases = [case(layout, order) for layout in ("chw", "hwc") for order in ("rgb", "bgr")]
    check(triroute, color, cases, within=1e-6)


def test_an_edge_chain_equals_opencv(triroute, color):
    chain = [
        {"op": "linear", "gain": 1.25, "offset": 10},
        {"op": "gray"},
        {"op": "blur", "sigma": 1.2, "size": 5},
        {"op": "sobel"},
        {"op": "threshold", "level": 60},
    ]

    def reference(image):
        smooth = cv2.GaussianBlur(gray(cv2.convertScaleAbs(image, alpha=1.25, beta=10)), (5, 5), 1.2)
        return cv2.threshold(sobel(smooth), 60, 255, cv2.THRESH_BINARY)[1]

    check(triroute, color, [(chain, reference)], [*SHAPES, (720, 1280)])
