"""Matrix products against NumPy, and mixed precision."""

import numpy as np
import pytest


def multiply(triroute, a, b, c=None, *arguments, rows="", exit=0, env=None, **keys):
    """Runs a product of whole arrays, or of the rows of those named in `rows`."""
    operands = {}
    for name, array in zip("abc", (a, b, c), strict=True):
        if array is not None:
            np.save(triroute.folder / f"{name}.npy", array)
            operands[name] = {"rows": f"{name}.npy"} if name in rows else f"{name}.npy"
    job = {"id": "m", "kind": "matmul", "operands": operands, "output": "o.npy", **keys}
    run = triroute.run([job], *arguments, env=env).expect(exit)
    if exit == 0:
        run.product = np.load(run.results / "o.npy")[slice(None) if rows else 0]
    return run


def draw(shape, dtype, seed=0):
    generator = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return generator.standard_normal(shape).astype(dtype)
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def error(found, wanted):
    assert found.shape == wanted.shape
    return np.linalg.norm((found - wanted).ravel()) / np.linalg.norm(wanted.ravel())


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i1"])
@pytest.mark.parametrize(
    ("left", "right", "addend"),
    [
        ((37, 53), (53, 29), (29,)),
        ((53,), (53, 29), ()),
        ((37, 53), (53,), (37,)),
        ((3, 1, 7, 11), (4, 11, 5), (4, 7, 1)),
        ((6, 7, 11), (11, 5), None),
    ],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_products_match_numpy(triroute, dtype, left, right, addend, transposed):
    a, b = draw(left, dtype, 1), draw(right, dtype, 2)
    c = None if addend is None else draw(addend, dtype, 3)
    given = [np.ascontiguousarray(x.swapaxes(-1, -2)) if transposed and x.ndim > 1 else x for x in (a, b)]
    found = multiply(triroute, *given, c, transpose_a=transposed, transpose_b=transposed).product
    assert found.dtype == {"f8": "f8", "i1": "i4"}.get(dtype, "f4")
    wanted = a.astype("f8") @ b.astype("f8") + (0 if c is None else c.astype("f8"))
    assert error(found, wanted) <= {"f8": 1e-14, "i1": 0}.get(dtype, 1e-6)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1"])
@pytest.mark.parametrize("rows", ["a", "b", "ab", "ac"])
def test_shared_operands_go_with_every_item(triroute, dtype, rows):
    shapes = {"a": (3, 40), "b": (40, 24), "c": (1, 24)}
    a, b, c = (draw((150, *shape) if name in rows else shape, dtype, ord(name)) for name, shape in shapes.items())
    found = multiply(triroute, a, b, c, rows=rows, verify="all").product
    assert error(found, a.astype("f8") @ b.astype("f8") + c) < 1e-6


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_one_large_product_uses_every_core(triroute, dtype):
    a, b = draw((501, 400), dtype, 1), draw((501, 300), dtype, 2)
    found = multiply(triroute, a, b, None, "--cores", 3, transpose_a=True).product
    assert error(found, a.astype("f8").T @ b.astype("f8")) < 1e-6


@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
@pytest.mark.parametrize(("left", "right"), [("i1", "i1"), ("u1", "i1"), ("i1", "u1"), ("u1", "u1")])
def test_extreme_bytes_never_saturate(triroute, isa, left, right):
    a, b = np.full((20, 4096), np.iinfo(left).max, left), np.full((4096, 20), np.iinfo(right).max, right)
    run = multiply(triroute, a, b, env={"ONEDNN_MAX_CPU_ISA": isa})
    assert np.array_equal(run.product, a.astype("i8") @ b.astype("i8"))
    assert run.report["routes"][0]["precision"] == "i8"


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_dot_product_of_2049_ones_is_2049(triroute, dtype):
    assert multiply(triroute, np.ones(2049, dtype), np.ones(2049, dtype)).product == 2049


def test_every_f16_value_is_read_exactly(triroute):
    values = np.arange(65536, dtype="u2").view("f2").reshape(-1, 1)
    assert np.array_equal(multiply(triroute, values, np.ones((1, 1), "f2")).product, values, equal_nan=True)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_300_times_300_under_auto_is_not_infinity(triroute, dtype):
    a = np.full((500, 1, 1), 300, dtype)
    assert (multiply(triroute, a, a, rows="ab", precision="auto").product == 90000).all()


@pytest.mark.parametrize("isa", ["ALL", "AVX2"])
@pytest.mark.parametrize(("precision", "least", "most"), [("bf16", 1e-3, 1e-2), ("f16", 1e-4, 1e-3)])
def test_a_named_precision_narrows_and_is_reported(triroute, isa, precision, least, most):
    a, b = draw((64, 256), "f4", 1), draw((256, 64), "f4", 2)
    run = multiply(triroute, a, b, precision=precision, env={"ONEDNN_MAX_CPU_ISA": isa})
    assert least < error(run.product, a.astype("f8") @ b) < most
    assert run.report["routes"][0]["precision"] == precision
    assert run.check("correct")["status"] == "pass"


def test_a_named_precision_that_misses_the_tolerance_fails(triroute):
    run = multiply(triroute, draw((64, 256), "f4"), draw((256, 64), "f4"), precision="bf16", tolerance=1e-5, exit=1)
    assert not run.results.exists()


@pytest.mark.parametrize(("tolerance", "narrowed"), [(1e-4, True), (1e-12, False)])
def test_auto_keeps_a_narrow_precision_only_within_the_tolerance(triroute, tolerance, narrowed):
    a, b = draw((40, 64, 512), "f8", 1), draw((512, 512), "f8", 2)
    # A deadline that nothing keeps makes every precision worth a trial, and --force runs it all the same.
    np.save(triroute.folder / "wanted.npy", a @ b)
    keys = {"rows": "a", "precision": "auto", "tolerance": tolerance, "atol": 0, "expect": "wanted.npy"}
    run = multiply(triroute, a, b, None, "--deadline", "1us", "--force", exit=1, **keys)
    assert run.check("correct")["status"] == "pass"
    assert run.report["items"]["published"] == 40
    assert {route["precision"] for route in run.report["routes"] if route["items"]} == (
        {"f64", "f32"} if narrowed else {"f64"}
    )
    assert narrowed or "does not keep the tolerance" in run.stderr


def run_with_late_trouble(triroute, follower):
    """f32 is accepted on the first items, then fails on the last, whose terms cancel. Those between are not sampled."""
    a = draw((200, 1, 64), "f8")
    a[100:, :, :2] += [1e9, -1e9]
    np.save(triroute.folder / "a.npy", a)
    np.save(triroute.folder / "b.npy", np.ones((64, 8)))
    operands = {"a": {"rows": "a.npy"}, "b": "b.npy"}
    product = {"id": "m", "kind": "matmul", "operands": operands, "precision": "auto", "output": "o.npy"}
    costs = {"m": [{"time": 2, "precision": "f64"}, {"time": 1, "precision": "f32"}], "use": {"time": 1}}
    machine = triroute.write("machine.json", {"devices": [{"id": "cpu", "class": "cpu", "slots": 2, "costs": costs}]})
    follower |= {"id": "use", "kind": "command", "argv": ["sh", "-c", "echo x >> log"]}
    return a @ np.ones((64, 8)), triroute.run([product, follower], "--machine", machine)


def test_a_precision_that_fails_late_has_all_its_items_redone_before_anything_follows(triroute):
    wanted, run = run_with_late_trouble(triroute, {"after": "m"})
    assert error(np.load(run.expect(0).results / "o.npy")[100:], wanted[100:]) < 1e-6
    assert {route["precision"] for route in run.report["routes"] if route["items"]} == {"f64", "none"}
    assert run.report["items"]["published"] == 201
    assert (triroute.folder / "log").read_text() == "x\n"


def test_it_fails_where_a_command_has_already_read_them(triroute):
    _, run = run_with_late_trouble(triroute, {"inputs": {"from": "m"}})
    assert 'would run the command "use" again' in run.expect(1).stderr
    assert not run.results.exists()


def test_an_item_of_a_wider_type_is_not_narrowed(triroute):
    for index, dtype in enumerate(["f4", "f4", "f4", "f8"]):
        np.save(triroute.folder / f"a{index}.npy", draw((8, 8), dtype))
    job = {"id": "m", "kind": "matmul", "operands": {"a": "a?.npy", "b": "a?.npy"}, "output": "{stem}.npy"}
    found = np.load(triroute.run([job]).expect(0).results / "a3.npy")
    assert error(found, draw((8, 8), "f8") @ draw((8, 8), "f8")) < 1e-14


@pytest.mark.parametrize(
    ("a", "b", "c", "phrase"),
    [
        (np.ones((2, 3)), np.ones((4, 5)), None, "expected b to have 3 rows, found 4"),
        (np.ones((2, 2, 3)), np.ones((3, 3, 5)), None, "leading axes differ"),
        (np.ones((2, 3)), np.ones((3, 5)), np.ones(4), "c is f64 (4)"),
        (np.ones((2, 3), "i8"), np.ones((3, 5)), None, "a is i64 (2, 3)"),
        (np.ones((2, 3)), None, None, '"b" is missing'),
    ],
)
def test_operands_that_do_not_fit_are_named(triroute, a, b, c, phrase):
    assert phrase in multiply(triroute, a, b, c, exit=2).stderr
