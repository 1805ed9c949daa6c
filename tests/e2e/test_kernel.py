"""Kernel jobs on PoCL, against NumPy. Compiling is slow, so the tests share one source and one cache."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SOURCE = """
typedef float real;
typedef struct { char tag; float3 where; short pair[2]; struct { uchar low; double high; } inner; ushort last; } Record;

// Every launch of it has one group size, so that it is compiled once.
__kernel void axpy(__global real* y, __global const float* x, real a) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}

__kernel void show(__global double* out, __global long* wide, char a, ulong b, double c, uint2 d, float3 e, Record r) {
  const double all[] = {a, c, d.x, d.y, e.x, e.y, e.z, r.tag, r.where.x, r.where.z, r.pair[0], r.pair[1], r.inner.low,
                        r.inner.high, r.last};
  for (int i = 0; i < 15; ++i) out[i] = all[i];
  wide[0] = b;
}

__kernel void note(__global double* log, double value) { log[(int)++log[0]] = value; }

__kernel void halve(__global uchar* values, __global int* busy) {
  if (values[get_global_id(0)] >>= 1) *busy = 1;
}

__kernel __attribute__((reqd_work_group_size(4, 1, 1))) void reverse(__global float* values, __local float* tile) {
  tile[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = tile[3 - get_local_id(0)];
}

__kernel void stray(__global volatile float* values, long far) { while (far == 0) values[0] += 1; values[far] = 1; }
"""
X = np.random.default_rng(0).standard_normal((5, 8), np.float32)


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def triroute(triroute, caches):
    vendors = caches / "vendors"
    vendors.mkdir(exist_ok=True)
    if not (vendors / "pocl.icd").exists():
        shutil.copy("/etc/OpenCL/vendors/pocl.icd", vendors)
    triroute.env |= {
        "OCL_ICD_VENDORS": str(vendors),
        "XDG_CACHE_HOME": str(caches),
        "TRIROUTE_SYSFS": str(caches / "sys"),
    }
    triroute.write("k.cl", SOURCE)
    np.save(triroute.folder / "x.npy", X)
    np.save(triroute.folder / "one.npy", X[0])
    return triroute


def axpy(*args, **keys):
    return {"kernel": "axpy", "global": 8, "local": 1, "args": list(args or ("y", "x", {"f32": 2}))} | keys


def note(value):
    return {"kernel": "note", "global": 1, "local": 1, "args": ["log", value]}


def job(*steps, **keys):
    whole = {
        "id": "k",
        "kind": "kernel",
        "source": "k.cl",
        "operands": {"x": {"rows": "x.npy"}},
        "buffers": {"y": {"like": "x"}},
        "steps": list(steps or [axpy()]),
        "result": "y",
        "output": "y.npy",
    } | keys
    return {key: value for key, value in whole.items() if value is not None}


def logging(*steps, size=64, **keys):
    return job(
        *steps, **{"operands": None, "buffers": {"log": {"shape": size, "dtype": "f64"}}, "result": "log"} | keys
    )


def result(outcome, name="y.npy"):
    return np.load(outcome.expect(0).results / name)


def logged(outcome, item=0):
    log = result(outcome)[item]
    return log[1 : 1 + int(log[0])].tolist()


def test_it_runs_unpinned_on_the_cpu_and_verifies_nothing_by_default(triroute):
    run = triroute.run([job()])
    assert np.array_equal(result(run), 2 * X)
    assert [(route["device"], route["runtime"]) for route in run.report["routes"]] == [("cpu", "opencl")]
    assert run.report["items"]["verified"] == 0
    assert run.check("correct")["status"] == "skipped"
    assert run.report["decisions"][0]["shape"]["operations"] is None


@pytest.mark.parametrize("devices", ["pthread", pytest.param("basic basic", marks=pytest.mark.full)])
def test_each_item_gets_a_fresh_copy_of_a_shared_operand_that_the_steps_change(triroute, devices):
    operands = {"x": {"rows": "x.npy"}, "y": "one.npy", "z": "one.npy"}
    steps = [axpy(), axpy("y", "z", 4)]
    run = triroute.run([job(*steps, operands=operands, buffers=None)], env={"POCL_DEVICES": devices})
    assert np.array_equal(result(run), X[0] + 2 * X + 4 * X[0])
    swapped = job(
        {"swap": ["x", "z"]}, axpy("z", "x", 1), axpy("x", "z", 1), operands=operands, buffers=None, result="x"
    )
    assert np.array_equal(result(triroute.run([swapped], env={"POCL_DEVICES": devices})), X[0] + (X + X[0]))


@pytest.mark.parametrize("size", [4095, 4097, 70_001, pytest.param(2_100_003, marks=pytest.mark.full)])
def test_large_arrays_are_fresh_for_each_item_and_outlast_later_ones(triroute, size):
    """On the CPU these are used in place. The last job holds every result until the first has ended."""
    many = np.random.default_rng(size).integers(-99, 99, (40 if size < 10**6 else 5, size)).astype(np.float32)
    one = many[0] / 2
    np.save(triroute.folder / "many.npy", many)
    np.save(triroute.folder / "one.npy", one)
    whole = {"global": size}
    steps = [axpy("y", "x", 2, **whole), axpy("y", "same", 4, **whole), axpy("z", "y", 1, **whole)]
    steps += [axpy("p", "x", 1, **whole), {"swap": ["p", "q"]}, axpy("own", "q", 2, **whole)]
    rows = {"rows": "many.npy"}
    keys = {
        "operands": {"x": rows, "own": rows, "same": "one.npy", "z": "one.npy"},
        "buffers": {name: {"like": "x"} for name in "ypq"},
    }
    expected = {"x": many, "y": 2 * many + 4 * one, "z": 2 * many + 5 * one, "p": 0 * many, "q": many, "own": 3 * many}
    later = job(axpy(**whole), id="later", after="k", operands={"x": {"from": "k.z"}}, output="later.npy")
    run = triroute.run([job(*steps, **keys, result=list(expected), output="{tensor}.npy"), later])
    for name, values in (expected | {"later": 2 * expected["z"]}).items():
        assert np.array_equal(result(run, f"{name}.npy"), values), name


def test_a_program_that_keeps_coming_back_is_kept_and_still_checked(triroute):
    source = "typedef float real; __kernel void set(__global real* y, real to) { y[get_global_id(0)] = to; }"
    triroute.write("set.cl", source)

    def setter(value):
        return job({"kernel": "set", "global": 8, "args": ["y", value]}, source="set.cl")

    for value in range(3):
        assert (result(triroute.run([setter(value)])) == value).all()
    assert "`real to`, which is f32 of 4 bytes" in triroute.run([setter({"i32": 1})]).expect(3).text
    triroute.write("set.cl", source.replace("float", "int"))
    assert "i32 elements" in triroute.run([setter(1)]).expect(3).text


def test_loops_swaps_fills_and_offsets(triroute):
    steps = [
        {"fill": "y", "value": "1 / 4"},
        {"repeat": "n + 1", "steps": [axpy("y", "x", "iteration + 1"), {"swap": ["x", "y"]}]},
        axpy("y", "x", -1, offset=5, **{"global": 3}),
        {"repeat": 0, "steps": [{"fill": "y"}]},
    ]
    x, y = X.astype(np.float64), np.full(X.shape, 0.25)
    for iteration in range(5):
        x, y = y + (iteration + 1) * x, x
    y[:, 5:] -= x[:, 5:]
    manifest = {"vars": {"n": 2}, "jobs": [job(*steps, result=["x", "y"], output="{tensor}.npy")]}
    run = triroute.run(manifest, "--set", "n=4")
    assert np.allclose(result(run, "x.npy"), x, rtol=1e-5)
    assert np.allclose(result(run), y, rtol=1e-5, atol=1e-4)


def test_expressions_see_vars_shapes_the_item_and_each_loop(triroute):
    inner = {"repeat": "stage + 1", "steps": [note("100 * index + 10 * stage + iteration")]}
    steps = [{"repeat": 3, "as": "stage", "steps": [inner]}, note("log.shape[-1] / {n} + twice")]
    run = triroute.run({"vars": {"n": 5, "twice": "2 * n"}, "jobs": [logging(*steps, inputs={"count": 2})]})
    assert logged(run, item=1) == [100, 110, 111, 120, 121, 122, 64 / 5 + 10]


def test_random_expressions_agree_with_python(triroute):
    random = np.random.default_rng(3)

    def expression(depth):
        if depth == 0:
            return str(random.choice(["7", "n", "3", "-2", "0.5", "12"]))
        form = random.choice(
            ["{} + {}", "{} - {}", "{} * {}", "({}) / 4", "-({})", "min({}, {})", "({}) // 2", "({}) ** 2"]
        )
        return form.format(expression(depth - 1), expression(depth - 1))

    texts = [expression(3) for _ in range(200)]
    run = triroute.run({"vars": {"n": 5}, "jobs": [logging(*map(note, texts), size=201)]})
    assert logged(run) == pytest.approx([eval(text, {"n": 5}) for text in texts], rel=1e-14)


def test_scalars_vectors_and_structs_arrive_as_opencl_lays_them_out(triroute):
    inner = {"struct": [{"u8": 200}, {"f64": 0.1}]}
    record = {"struct": [{"i8": -3}, {"f32": [1, 2, 3]}, {"i16": -4}, {"i16": 5}, inner, {"u16": "0xffff"}]}
    values = [
        {"i8": -128},
        {"u64": 2**64 - 3},
        "1 / 3",
        {"u32": [4e9, "(100 + 15) / 16 * 16"]},
        {"f32": [0.5, "inf", -1]},
    ]
    step = {"kernel": "show", "global": 1, "args": ["out", "wide", *values, record]}
    buffers = {"out": {"shape": 15, "dtype": "f64"}, "wide": {"shape": [], "dtype": "u64"}}
    run = triroute.run([job(step, operands=None, buffers=buffers, result=["out", "wide"], output="{tensor}.npy")])
    assert result(run, "out.npy").tolist() == [
        [-128, 1 / 3, 4e9, 112, 0.5, np.inf, -1, -3, 1, 3, -4, 5, 200, 0.1, 65535]
    ]
    assert result(run, "wide.npy").tolist() == [2**64 - 3]


def test_while_ends_each_item_after_its_own_last_pass(triroute):
    values = np.array([[1, 0], [9, 200], [0, 5]], np.uint8)
    np.save(triroute.folder / "v.npy", values)
    halve = {"kernel": "halve", "global": "input.size", "local": 1, "args": ["input", "busy"]}
    loop = {"repeat": 6, "while": "busy", "steps": [{"fill": "busy", "value": 0}, halve, note("iteration")]}
    buffers = {"busy": {"shape": 1, "dtype": "i32"}, "log": {"shape": 16, "dtype": "f64"}}
    run = triroute.run([logging(loop, inputs={"rows": "v.npy"}, buffers=buffers)])
    assert [len(logged(run, item)) for item in range(3)] == [1, 6, 3]


def test_files_of_many_sizes_raw_bytes_and_local_memory(triroute):
    arrays = {"a.bin": X[0], "b.BIN": X[:3].ravel(), "empty.bin": X[:0].ravel()}
    for name, array in arrays.items():
        array.tofile(triroute.write(f"in/{name}", ""))
    steps = [
        axpy("y", "input", 1, **{"global": "y.size"}),
        {"kernel": "reverse", "global": "y.size", "args": ["y", {"local": 16}]},
    ]
    run = triroute.run(
        [job(*steps, operands=None, inputs="in", buffers={"y": {"shape": "input.size / 4"}}, output="{stem}.npy")]
    )
    for name, array in arrays.items():
        assert np.array_equal(result(run, Path(name).stem + ".npy"), array.reshape(-1, 4)[:, ::-1].ravel())


def test_results_stream_in_from_other_jobs_and_out_to_them(triroute):
    pixels = np.random.default_rng(1).integers(0, 256, (6, 5, 3), np.uint8)
    Image.fromarray(pixels).save(triroute.folder / "p.png")
    halve = {"kernel": "halve", "global": "input.size", "local": 1, "args": ["input", "busy"]}
    dark = {
        "operands": None,
        "buffers": {"busy": {"shape": 1, "dtype": "i32"}},
        "result": ["input", "busy"],
        "output": None,
    }
    jobs = [
        {"id": "load", "kind": "pixel", "inputs": "p.png", "ops": [{"op": "flip", "axis": "horizontal"}]},
        job(halve, id="dark", inputs={"from": "load"}, **dark),
        {"id": "save", "kind": "pixel", "inputs": {"from": "dark.input"}, "ops": [], "output": "{stem}.png"},
        {"id": "cat", "kind": "command", "inputs": {"rows": "x.npy"}, "argv": ["cat", "{input}"]},
        job(operands={"x": {"from": "cat"}}),
        {"id": "out", "kind": "command", "inputs": {"from": "k"}, "argv": ["cat", "{input}"], "output": "{index}.npy"},
    ]
    run = triroute.run(jobs)
    assert np.array_equal(result(run, "3.npy"), 2 * X[3])
    with Image.open(run.results / "p.png") as image:
        assert np.array_equal(np.asarray(image), pixels[:, ::-1] // 2)


def test_a_job_may_yield_nothing(triroute):
    run = triroute.run([job(result=None, output=None, precision="auto")]).expect(0)
    assert run.report["items"]["completed"] == 5


def test_resuming_redoes_an_item_whose_index_it_was_told(triroute):
    """The first run fails at its last job, and a new file then moves the others along."""
    for name in "bc":
        np.save(triroute.write(f"in/{name}.npy", ""), X[0])
    gate = {"id": "gate", "kind": "command", "after": ["k", "plain"], "argv": ["test", "-e", "in/a.npy"]}
    jobs = [job(axpy("y", "x", "index"), operands={"x": "in"}, output="{stem}.npy"), gate]
    jobs += [job(id="plain", operands={"x": "in"})]
    triroute.run(jobs).expect(4)
    np.save(triroute.folder / "in/a.npy", X[0])
    run = triroute.run(jobs, "--resume")
    assert np.array_equal(result(run, "c.npy"), 2 * X[0])
    assert run.report["items"]["reused"] == 2


def test_expect_and_verify(triroute):
    np.save(triroute.folder / "good.npy", 2 * X)
    assert triroute.run([job(expect="good.npy")]).expect(0).report["items"]["verified"] == 5
    assert triroute.run([job(verify="all")]).expect(0).report["items"]["verified"] == 5
    wrong = triroute.run([job(axpy("y", "x", 2.01), expect="good.npy")]).expect(1)
    assert wrong.check("correct")["status"] == "fail"


def test_a_simulated_card_computes_it_and_is_sampled_against_the_cpu(triroute):
    card = {"id": "gpu0", "class": "gpu", "peak": {"f32": 1e6}, "bandwidth": 1e9, "active_power": 100}
    machine = triroute.write("card.json", {"devices": [card]})
    run = triroute.run([job(flops="2e6 / 5", verify="sample")], "--machine", machine)
    assert np.array_equal(result(run), 2 * X)
    assert run.report["time"]["value"] == pytest.approx(2, rel=0.01)
    assert run.report["items"]["verified"] > 0


def test_sources_are_joined_and_includes_are_followed_and_watched(triroute):
    triroute.write(
        "my src/scale.h", "\ufeff#pragma once\r\n#include <deep.h>\r\nfloat scale(void) { return DEEP * N; }\r\n"
    )
    triroute.write("my src/first.cl", '#include "scale.h" /* a\n#include "no.h" */\n#if 0\n#include <stdio.h>\n#endif')
    triroute.write("my src/second.cl", '#include "scale.h"\n__kernel void set(__global float* y) { *y = scale(); }')
    keys = {"source": ["my src/first.cl", "my src/second.cl"], "options": "-I 'more headers' -DN=2", "operands": None}
    setter = job({"kernel": "set", "global": 1, "args": ["y"]}, buffers={"y": {"shape": 1}}, **keys)
    for deep in (3, 4):
        header = triroute.write("more headers/deep.h", f"#define DEEP {deep}")
        assert result(triroute.run([setter])).tolist() == [[2 * deep]]
    vandal = {"id": "edit", "kind": "command", "argv": ["sh", "-c", 'echo >> "$0"', str(header)]}
    run = triroute.run([setter, vandal])
    assert run.check("sources_unchanged")["status"] == "fail"
    assert "deep.h changed" in run.text


def refusal(triroute, kernel_job, exit=3):
    """The message, once it is known that nothing ran: not even a command that the job follows."""
    first = {"id": "first", "kind": "command", "argv": ["touch", "ran"]}
    run = triroute.run([first, kernel_job | {"after": "first"}]).expect(exit)
    assert not (triroute.folder / "ran").exists()
    assert not run.results.exists()
    if exit == 3:
        assert run.report["verdict"] == "refused"
    return run.text


def test_a_build_log_names_the_users_file_and_line(triroute):
    triroute.write("lib/h.h", "/* two\n lines */\nint f(void) { return in_header; }\n")
    triroute.write(
        "bad.cl",
        '#include "lib/h.h"\n#if 0\n#include "lib/h.h"\n#endif\n\nint g(void) { return in_source; }',
    )
    lines = refusal(triroute, job(source=["k.cl", "bad.cl"])).splitlines()
    for place, cause in [("lib/h.h:3:22", "in_header"), ("bad.cl:6:22", "in_source")]:
        assert any(place in line and cause in line for line in lines), lines
    triroute.write("bad.cl", '\n#include "absent.h"')
    assert 'bad.cl:2:2: "absent.h" is not beside' in refusal(triroute, job(source="bad.cl"))


def show(last):
    return {
        "kernel": "show",
        "global": 1,
        "args": ["d", {"raw": "d"}, 1, 1, 1, {"u32": [1, 1]}, {"f32": [1, 1, 1]}, last],
    }


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (axpy(kernel="axpi"), ['did you mean "axpy"']),
        (axpy("y", "x"), ["takes 3 arguments, but is given 2", "real a"]),
        (axpy("y", "x", {"f64": 2}), ["steps[0].args[2]", "f32 of 4 bytes", "f64 of 8 bytes"]),
        (axpy("y", "x", {"i32": 2}), ["`real a`", "i32"]),
        (axpy("y", "x", {"f32": [2, 2]}), ["4 bytes", "8 bytes"]),
        (axpy("y", "x", "x"), ["given an array"]),
        (axpy("y", 1, 2), ["args[1]", "name an operand or a buffer"]),
        (axpy("d", "x", 2), ["f32 elements of 4 bytes", "f64 elements of 8 bytes"]),
        (axpy("y", "x", 1e39), ["too large for f32"]),
        (show({"struct": [{"i8": 1}, {"f32": 1}]}), ["64 bytes", "a struct of 8 bytes"]),
        (axpy(local=3), ["local size 3", "global size 8"]),
        (axpy(local=[128, 128], **{"global": [128, 128]}), ["16384 work items", "at most 4096"]),
        ({"kernel": "reverse", "global": 8, "local": 8, "args": ["y", {"local": 16}]}, ["size 8 is not the 4"]),
        ({"kernel": "reverse", "global": 8, "args": ["y", {"local": 2**30}]}, ["1073741824 bytes", "the device has"]),
        ({"kernel": "reverse", "global": 8, "args": ["y", "x"]}, ['{"local": BYTES}']),
        ({"repeat": 2, "steps": [axpy(), {"swap": ["y", "d"]}]}, ["at iteration 1", "f64"]),
        ({"repeat": 10**9, "steps": [axpy(**{"global": "999999998 - iteration"})]}, ["iteration 999999999", "is -1"]),
    ],
)
def test_a_wrong_argument_or_size_is_refused_before_any_work(triroute, step, words):
    message = refusal(triroute, job(step, buffers={"y": {"like": "x"}, "d": {"shape": 16, "dtype": "f64"}}))
    assert all(word in message for word in words), message


def test_what_is_known_is_checked_although_an_operand_is_not(triroute):
    keys = {"operands": {"x": {"from": "first"}}, "buffers": {"y": {"shape": 8, "dtype": "i32"}}}
    assert "i32 elements" in refusal(triroute, job(axpy(**{"global": "x.size"}), **keys))


def test_a_buffer_beyond_the_device_is_refused(triroute):
    assert "largest buffer" in refusal(triroute, job(buffers={"y": {"shape": [2**20, 2**20]}}))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"source": "absent.cl"}, "absent.cl"),
        ({"result": "yy"}, 'did you mean "y"'),
        ({"result": None}, 'as its "result"'),
        ({"result": ["x", "y"]}, "{tensor}"),
        ({"operands": {"x": "k.cl"}}, ".bin"),
        ({"buffers": {"y": {"shape": "x.shape[1]"}}}, "has the shape (8"),
        ({"buffers": {"y": {"shape": "8 / 0"}}}, "divides by zero"),
        ({"buffers": {"y": {"shape": 2.5}}}, "jobs[1].buffers.y.shape: 2.5 is not a whole number"),
        ({"buffers": {"x": {"shape": 8}}}, "an operand has this name"),
        ({"steps": [axpy("y", "x", "iteration")]}, 'only within the steps of a "repeat"'),
        ({"steps": [axpy("y", "x", "2 ^ 3")]}, 'at "^ 3"'),
        ({"steps": [axpy("y", "x", "(" * 1000)]}, "nested too deeply"),
        ({"steps": [axpy("y", "x", {"float": 1})]}, 'unknown key "float"'),
        ({"steps": [axpy("y", "x", {"f32": [1] * 5})]}, "this has 5"),
        ({"steps": [axpy(local=[1, 1])]}, 'it has 2 dimensions, but "global" has 1'),
        ({"steps": [{"while": "y", "steps": [axpy()]}]}, 'add "repeat"'),
    ],
)
def test_a_malformed_job_is_invalid(triroute, keys, words):
    assert words in refusal(triroute, job(**keys), exit=2)


def test_an_item_that_does_not_fit_the_signature_fails_alone(triroute):
    for name, array in {"a": X[0], "b": X[1], "c": X[2].astype(np.float64)}.items():
        np.save(triroute.write(f"in/{name}.npy", ""), array)
    run = triroute.run({"targets": {"max_failed": 1}, "jobs": [job(operands={"x": "in"})]})
    assert np.array_equal(result(run), 2 * X[:2])
    assert "f64 elements" in json.dumps(run.report["errors"])


@pytest.mark.parametrize(("far", "cause"), [(2**44, "died"), (0, "timed out")])
def test_a_crash_or_a_timeout_is_an_error_that_keeps_the_previous_results(triroute, far, cause):
    keys = {"operands": {"x": "one.npy"}}
    before = result(triroute.run([job(**keys)]))
    stray = {"kernel": "stray", "global": 1, "args": ["y", far]}
    run = triroute.run([job(stray, timeout="1 min" if far else "0.3 s", **keys)]).expect(4)
    assert run.report["verdict"] == "error"
    assert cause in json.dumps(run.report["errors"])
    assert np.array_equal(np.load(run.results / "y.npy"), before)


def test_compiling_for_a_new_group_size_does_not_count_against_the_timeout(triroute):
    run = triroute.run([job(axpy(local=2), operands={"x": "one.npy"}, timeout="0.1 s")])
    assert np.array_equal(result(run), 2 * X[:1])


def test_without_a_driver_the_job_is_refused_and_told_what_to_install(triroute):
    (triroute.folder / "none").mkdir()
    run = triroute.run([job()], env={"OCL_ICD_VENDORS": str(triroute.folder / "none")}).expect(3)
    assert "pocl-opencl-icd" in run.text


@pytest.mark.full
@pytest.mark.unsanitized
def test_a_long_loop_does_not_grow_in_memory(triroute):
    def peak(passes):
        # The command runs last, while the worker, its sibling, is still there.
        script = "for p in $(cat /proc/$PPID/task/*/children); do grep VmHWM /proc/$p/status; done"
        watch = {"id": "peak", "kind": "command", "after": "k", "argv": ["sh", "-c", script], "output": "peak.txt"}
        run = triroute.run([job({"repeat": passes, "steps": [axpy("y", "x", 0)]}, operands={"x": "one.npy"}), watch])
        return max(int(line.split()[1]) for line in (run.expect(0).results / "peak.txt").read_text().splitlines())

    peak(1)
    assert peak(500_000) < 1.1 * peak(10_000)
