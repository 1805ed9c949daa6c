"""Image files in and out, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

MODES = {"gray": "L", "rgb": "RGB", "rgba": "RGBA"}
ORIENTATION = 0x0112


def picture(width, height, seed=0):
    """Smooth and colourful, as photographs are."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 24 + 2, width // 24 + 2, 4), np.uint8)
    return Image.merge(
        "RGBA", [band.resize((width, height), Image.BICUBIC) for band in Image.fromarray(coarse).split()]
    )


def oriented(code):
    exif = Image.Exif()
    exif[ORIENTATION] = code
    return exif


def expected_pixels(path, mode):
    image = Image.open(path)
    key = image.info.get("transparency")
    image = ImageOps.exif_transpose(image)
    if image.mode == "I;16":
        # Pillow's own conversion clips 16 bits instead of scaling them.
        deep = np.asarray(image)
        image = Image.fromarray(np.dstack([deep >> 8, (deep != key) * 255]).astype(np.uint8))
    return np.asarray(image.convert(mode))


def check_decoding(triroute, files):
    jobs = [
        {"id": color, "kind": "pixel", "inputs": list(map(str, files)), "color": color, "output": color + "/{name}.npy"}
        for color in MODES
    ]
    results = triroute.run(jobs).expect(0).results
    for color, mode in MODES.items():
        for path in files:
            assert np.array_equal(np.load(results / color / f"{path.name}.npy"), expected_pixels(path, mode)), path


@pytest.fixture
def inputs(triroute):
    (triroute.folder / "in").mkdir()
    return triroute.folder / "in"


def test_ordinary_files_equal_pillow(triroute, inputs):
    rgba = picture(61, 43)
    rgb = rgba.convert("RGB")
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        rgba.convert(mode).save(inputs / f"{mode}.png")
    rgb.quantize(4).save(inputs / "two-bit.png", bits=2, transparency=1)
    rgb.save(inputs / "keyed.png", transparency=rgb.getpixel((5, 5)))
    Image.fromarray(np.asarray(rgb.convert("L")) * np.uint16(255)).save(inputs / "deep.png")
    rgb.save(inputs / "really-a-png.jpg", "PNG")
    rgb.save(inputs / "turned.png", exif=oriented(6))
    for mode in ("L", "RGB", "CMYK"):
        rgba.convert(mode).save(inputs / f"{mode}.jpg")
        rgba.convert(mode).save(inputs / f"{mode}-progressive.jpg", progressive=True)
    for code in range(10):
        rgb.save(inputs / f"orientation-{code}.jpg", exif=oriented(code))
    check_decoding(triroute, sorted(inputs.iterdir()))


@pytest.mark.parametrize("folder", ["pngsuite", "exif", "jpeg", "photos", "cifar10"])
def test_public_files_equal_pillow(triroute, public_data, folder):
    files = sorted((public_data / "images" / folder).rglob("*.[pj][np]g"))
    assert files
    check_decoding(triroute, files)


def test_a_crop_of_a_jpeg_equals_a_crop_of_the_whole(triroute, inputs):
    for code in range(1, 9):
        picture(423, 391, code).convert("RGB").save(inputs / f"{code}.jpg", exif=oriented(code), subsampling=code % 3)
    crop = {"op": "crop", "width": 100, "height": 120, "x": 61, "y": 203}
    job = {"id": "crop", "kind": "pixel", "inputs": "in", "ops": [crop], "output": "{stem}.npy"}
    results = triroute.run([job]).expect(0).results
    for path in inputs.iterdir():
        assert np.array_equal(np.load(results / f"{path.stem}.npy"), expected_pixels(path, "RGB")[203:323, 61:161])


def test_a_fast_decode_is_close_to_a_full_one(triroute, inputs):
    for code in range(1, 9):
        picture(400 + 31 * code, 345 - code, code).convert("RGB").save(inputs / f"{code}.jpg", exif=oriented(code))
    common = {"kind": "pixel", "inputs": "in", "ops": [{"op": "resize", "short_side": 42}]}
    jobs = [{**common, "id": way, "decode": way, "output": way + "/{stem}.npy"} for way in ("full", "fast")]
    results = triroute.run(jobs).expect(0).results
    for code in range(1, 9):
        full, fast = (np.load(results / f"{way}/{code}.npy").astype(int) for way in ("full", "fast"))
        assert full.shape == fast.shape
        assert 0 < np.abs(full - fast).mean() < 4


def test_arrays_are_converted_like_any_image(triroute, inputs):
    rgba = picture(19, 11)
    sources = {mode: rgba.convert(mode) for mode in MODES.values()}
    for mode, image in sources.items():
        np.save(inputs / f"{mode}.npy", np.asfortranarray(np.atleast_3d(image)))
    jobs = [{"id": c, "kind": "pixel", "inputs": "in", "color": c, "output": c + "/{name}"} for c in MODES]
    results = triroute.run(jobs).expect(0).results
    for color, wanted in MODES.items():
        for mode, image in sources.items():
            assert np.array_equal(np.load(results / color / f"{mode}.npy"), np.asarray(image.convert(wanted)))


@pytest.mark.parametrize("color", MODES)
def test_written_files_open_in_pillow(triroute, inputs, color):
    image = picture(75, 50).convert(MODES[color])
    np.save(inputs / "a.npy", image)
    common = {"kind": "pixel", "inputs": "in", "color": color, "quality": 80}
    results = triroute.run([{**common, "id": k, "output": "{stem}." + k} for k in ("png", "jpg")]).expect(0).results
    assert np.array_equal(Image.open(results / "a.png"), image)
    saved = io.BytesIO()
    image.convert("L" if color == "gray" else "RGB").save(saved, "JPEG", quality=80)
    assert np.array_equal(Image.open(results / "a.jpg"), Image.open(saved))


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    saved = io.BytesIO()
    Image.new("RGB", (1, 1)).save(saved, "PNG")
    return saved.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved.getvalue()[33:]


def test_each_bad_file_fails_by_name_and_spoils_no_other(triroute, inputs):
    image = picture(64, 64).convert("RGB")
    image.save(inputs / "good.jpg")
    image.save(inputs / "other.jpg", "WEBP")
    (inputs / "cut.jpg").write_bytes((inputs / "good.jpg").read_bytes()[:-200])
    (inputs / "huge.png").write_bytes(png_claiming(100_000, 100_000))
    (inputs / "hollow.png").write_bytes(png_claiming(20_000, 20_000))
    np.save(inputs / "floats.npy", np.zeros((4, 4, 3)))
    causes = {"other": "WebP", "cut": "truncated", "huge": "megapixels", "hollow": "too little data", "floats": "u8"}

    job = {"id": "all", "kind": "pixel", "inputs": "in", "output": "{stem}.png"}
    outcome = triroute.run({"targets": {"max_failed": len(causes)}, "jobs": [job]}).expect(0)
    assert [path.name for path in outcome.results.iterdir()] == ["good.png"]
    errors = list(map(str, outcome.report["errors"]))
    for name, cause in causes.items():
        assert any(f"{name}." in error and cause in error for error in errors), errors
