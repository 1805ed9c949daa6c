"""Results large enough to be written while they are made, and chunks that go through the cache in slices."""

import resource
import subprocess

import numpy as np
import pytest


def planes(image):
    return image.transpose(2, 0, 1).astype(np.float32)


FLIP = {"op": "flip", "axis": "horizontal"}
CHAINS = {
    "flip": ([FLIP], lambda image: image[:, ::-1]),
    "chain": (
        [{"op": "linear", "gain": -1, "offset": 255}, {"op": "tensor", "scale": 1}],
        lambda image: planes(~image),
    ),
    "rotate": ([{"op": "rotate", "degrees": 90}], np.rot90),
    "floats": ([{"op": "tensor", "scale": 1, "layout": "hwc"}], lambda image: image.astype(np.float32)),
}


def save_images(triroute, shapes):
    (triroute.folder / "in").mkdir()
    images = [np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8) for seed, shape in enumerate(shapes)]
    for number, image in enumerate(images):
        np.save(triroute.folder / f"in/{number:03}.npy", image)
    return images


def flipping(**keys):
    return {"id": "flip", "kind": "pixel", "inputs": "in", "ops": [FLIP], "output": "{index}.npy", **keys}


# One image is split into bands. Of the others, one has rows longer than a strip, and one is too small to be filed.
@pytest.mark.parametrize("shapes", [[(1201, 1213)], [(1111, 1333), (7, 200_001), (5, 7)]])
def test_large_results_are_exact(triroute, shapes):
    images = save_images(triroute, shapes)
    jobs = [flipping(id=name, ops=ops, output=name + "/{index}.npy") for name, (ops, _) in CHAINS.items()]
    results = triroute.run(jobs).expect(0).results
    for name, (_, reference) in CHAINS.items():
        for number, image in enumerate(images):
            np.testing.assert_array_equal(np.load(results / f"{name}/{number}.npy"), reference(image), strict=True)


def test_a_large_result_is_compared_with_what_is_expected(triroute):
    (image,) = save_images(triroute, [(1200, 1200)])
    known = image[:, ::-1].copy()
    np.save(triroute.folder / "known0.npy", known)
    triroute.run([flipping(expect="known{index}.npy")]).expect(0)
    known[-1] ^= 128
    np.save(triroute.folder / "known0.npy", known)
    assert triroute.run([flipping(expect="known{index}.npy")]).expect(1).check("correct")["status"] == "fail"


def test_a_failed_write_ends_the_run_although_items_may_fail(triroute):
    save_images(triroute, [(1200, 1200), (5, 5)])
    manifest = triroute.manifest({"targets": {"max_failed": 2}, "jobs": [flipping()]})
    done = subprocess.run(
        [triroute.binary, "run", manifest, "--out", triroute.out],
        cwd=triroute.folder,
        env=triroute.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "results/0.npy: File too large" in done.stderr) == (4, True), done.stderr
    assert not (triroute.out / "results").exists()


def test_a_damaged_item_within_a_chunk_spoils_no_other(triroute):
    images = save_images(triroute, [(300, 400)] * 120)
    (triroute.folder / "in/050.npy").write_text("damaged")
    outcome = triroute.run({"targets": {"max_failed": 1}, "jobs": [flipping()]}).expect(0)
    assert (outcome.report["items"]["completed"], outcome.report["items"]["failed"]) == (119, 1)
    for number, image in enumerate(images):
        path = outcome.results / f"{number}.npy"
        assert not path.exists() if number == 50 else np.array_equal(np.load(path), image[:, ::-1])
