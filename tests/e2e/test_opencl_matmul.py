"""Matrix products pinned to OpenCL, against NumPy."""

import numpy as np
import pytest

from test_matmul import draw, error, multiply

full = pytest.mark.full


def on_opencl(triroute, *arguments, **keys):
    run = multiply(triroute, *arguments, devices=["opencl"], **keys)
    assert {route["runtime"] for route in run.report["routes"]} == {"opencl"}
    run.implementation = run.report["routes"][0]["implementation"]
    return run


def check_product(triroute, dtype, left, right, addend, transposes):
    a, b = draw(left, dtype, 1), draw(right, dtype, 2)
    c = None if addend is None else draw(addend, dtype, 3)
    flags = {"transpose_a": "a" in transposes, "transpose_b": "b" in transposes}
    given = [
        np.ascontiguousarray(x.swapaxes(-1, -2)) if flag and x.ndim > 1 else x
        for x, flag in zip((a, b), flags.values(), strict=True)
    ]
    run = on_opencl(triroute, *given, c, **flags)
    assert run.product.dtype == {"f8": "f8", "i1": "i4"}.get(dtype, "f4")
    wanted = a.astype("f8") @ b.astype("f8") + (0 if c is None else c.astype("f8"))
    assert error(run.product, wanted) <= {"f8": 1e-14, "i1": 0}.get(dtype, 1e-6)
    return run.implementation


@pytest.mark.parametrize(
    ("dtype", "left", "right", "addend", "transposes"),
    [
        ("f4", (3, 1, 7, 11), (4, 11, 5), (4, 7, 1), "a"),
        ("i1", (37, 53), (53, 29), (29,), "b"),
        pytest.param("f8", (53,), (53, 29), (), "", marks=full),
        pytest.param("f2", (37, 53), (53,), (37,), "ab", marks=full),
        pytest.param("f4", (6, 70, 11), (11, 5), None, "a", marks=full),
        pytest.param("f4", (16, 130, 20), (16, 20, 70), None, "", marks=full),
    ],
)
def test_small_products_and_bytes_take_one_kernel(triroute, dtype, left, right, addend, transposes):
    assert check_product(triroute, dtype, left, right, addend, transposes) == "model_products.cl:tiled"


@full
@pytest.mark.parametrize(
    ("dtype", "left", "right", "addend", "transposes"),
    [
        ("f4", (301, 259), (259, 263), (263,), ""),
        ("f4", (301, 259), (259, 263), None, "a"),
        ("f4", (3, 101, 259), (259, 263), (101, 1), "ab"),
        ("f2", (301, 259), (259, 263), None, "b"),
        ("f4", (2, 1, 651, 649), (2, 649, 647), None, ""),
        ("f4", (1024, 1024), (1024, 1024), None, ""),
        ("f8", (301, 259), (259, 263), (301, 263), ""),
    ],
)
def test_large_products_go_to_clblast(triroute, dtype, left, right, addend, transposes):
    wanted = "clblast:dgemm" if dtype == "f8" else "clblast:sgemm"
    assert check_product(triroute, dtype, left, right, addend, transposes) == wanted


@pytest.mark.parametrize("rows", ["a", *(pytest.param(rows, marks=full) for rows in ["b", "ab", "ac"])])
def test_shared_operands_go_with_every_item(triroute, rows):
    shapes = {"a": (3, 40), "b": (40, 24), "c": (1, 24)}
    a, b, c = (draw((150, *shape) if name in rows else shape, "f4", ord(name)) for name, shape in shapes.items())
    assert error(on_opencl(triroute, a, b, c, rows=rows).product, a.astype("f8") @ b.astype("f8") + c) < 1e-6


def test_f16_rounds_the_operands_and_not_the_sums(triroute):
    a = np.full((2, 2049), 1 + 2**-12, "f4")
    run = on_opencl(triroute, a, np.ones((2049, 2), "f4"), precision="f16")
    assert (run.product == 2049).all()
    assert "f16 held in f32" in run.implementation


def test_a_product_of_no_depth_is_c(triroute):
    c = draw((3, 4), "f4")
    assert (on_opencl(triroute, draw((3, 0), "f4"), draw((0, 4), "f4"), c).product == c).all()


def test_a_precision_that_opencl_lacks_is_refused(triroute):
    a = draw((4, 4), "f4")
    assert "OpenCL has no bf16" in multiply(triroute, a, a, devices=["opencl"], precision="bf16", exit=3).text
