"""Command jobs: placeholders, batches, hand-over and failures."""

import hashlib
import io
import json
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image


def command(*argv, **keys):
    return {"id": "c", "kind": "command", "argv": list(argv), **keys}


def shell(script, *arguments, **keys):
    return command("sh", "-c", script, "sh", *arguments, **keys)


def python(script, *arguments, **keys):
    return command(sys.executable, "-c", script, *arguments, **keys)


@pytest.fixture
def files(triroute):
    names = ["-n.txt", "a b.txt", "sub/c.tar.gz", "sub/é;$(x).txt"]
    for name in names:
        triroute.write(f"in/{name}", name)
    return names


def test_output_is_joined_in_input_order_under_its_header(triroute):
    job = shell('sleep 0.0$((9 - $1)); echo "$1"', "{index}", inputs={"count": 10}, output="o.txt", header="n")
    assert (triroute.run([job]).expect(0).results / "o.txt").read_text().split() == ["n", *map(str, range(10))]


def test_every_placeholder_of_an_item(triroute, files):
    job = command("printf", "%s|%s|%s|%s|%s\n", "{index}", "{stem}", "{name}", "{path}", "{input}")
    lines = (triroute.run([job | {"inputs": "in", "output": "o"}]).expect(0).results / "o").read_text().splitlines()
    assert lines[2] == f"2|c.tar|c.tar.gz|sub/c.tar.gz|{triroute.folder}/in/sub/c.tar.gz"
    assert [line.split("|")[3] for line in lines] == files


def test_checksums_match_hashlib(triroute, files):
    run = triroute.run([command("sha256sum", "{input}", inputs="in", output="sums")]).expect(0)
    sums = [line.split()[0] for line in (run.results / "sums").read_text().splitlines()]
    assert sums == [hashlib.sha256(name.encode()).hexdigest() for name in files]


def test_only_known_names_expand_and_only_once(triroute):
    job = command("echo", "{a}", "{{a}}", "{{index}}", "{print $1}", "{{other}}", "{}", output="o")
    run = triroute.run({"vars": {"a": "x", "b": "y"}, "jobs": [job]}, "--set", "a={b}{index}").expect(0)
    assert (run.results / "o").read_text() == "{b}{index} {a} {index} {print $1} {{other}} {}\n"


def test_a_named_output_is_the_result_and_keeps_its_extension(triroute, files):
    job = shell('echo chatter; echo "${1##*.}" > "$1"', "{output}", inputs="in", output="{path}.md")
    run = triroute.run([job], "--json").expect(0)
    assert run.json["verdict"] == "pass"
    assert all((run.results / f"{name}.md").read_text() == "md\n" for name in files)


def test_environment_folder_and_closed_stdin(triroute):
    triroute.write("there/x", "")
    job = shell('echo "$A $(pwd) $(cat)"', env={"A": "{index}!"}, cwd="there", output="o")
    run = triroute.run([job], stdin="not for the command").expect(0)
    assert (run.results / "o").read_text() == f"0! {triroute.folder}/there \n"


def test_a_batch_is_one_process_with_a_list(triroute):
    for i in range(10):
        triroute.write(f"in/{i}", f"{i}")
    job = shell('xargs cat < "$1"; echo', "{inputs}", inputs="in", batch=4, output="o")
    run = triroute.run([job]).expect(0)
    assert (run.results / "o").read_text() == "0123\n4567\n89\n"
    assert run.report["items"]["completed"] == 10


def test_a_batch_can_write_a_file_for_each_item(triroute, files):
    script = "import sys\nfor i, o in zip(*(open(p).read().splitlines() for p in sys.argv[1:])):\n"
    script += "  open(o, 'w').write(open(i).read().upper())"
    run = triroute.run([python(script, "{inputs}", "{outputs}", inputs="in", batch=3, output="{path}")]).expect(0)
    assert [(run.results / name).read_text() for name in files] == [name.upper() for name in files]


@pytest.mark.parametrize(("keys", "cores", "most"), [({"parallel": 1}, 4, 1), ({"cores": 2}, 5, 2), ({}, 3, 3)])
def test_concurrency_keeps_to_parallel_and_the_cores(triroute, keys, cores, most):
    job = shell("echo + >> log; sleep 0.15; echo - >> log", inputs={"count": 6}, **keys)
    triroute.run([job], "--cores", cores).expect(0)
    steps = [1 if mark == "+" else -1 for mark in (triroute.folder / "log").read_text().split()]
    assert np.cumsum(steps).max() == most


def test_after_waits_and_sees_the_staged_results(triroute):
    first = command("echo", "{index}", id="first", inputs={"count": 30}, output="n.txt")
    second = shell('wc -l < "$1/n.txt"', "{results}", after="first", output="total")
    assert (triroute.run([second, first]).expect(0).results / "total").read_text().strip() == "30"


def test_arrays_and_their_geometry_are_handed_over(triroute):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(triroute.folder / "a.png")
    ops = [{"op": "resize", "width": 30, "height": 10}, {"op": "crop", "width": 8, "height": 4, "x": 2, "y": 1}]
    prep = {"id": "prep", "kind": "pixel", "inputs": "a.png", "ops": ops, "output": "{stem}.npy"}
    run = triroute.run(
        [
            prep,
            command("cat", "{input}", id="copy", inputs={"from": "prep"}, output="copy/{stem}.npy"),
            command("cat", "{meta}", inputs={"from": "prep"}, output="{stem}.json"),
        ]
    ).expect(0)
    assert np.array_equal(np.load(run.results / "copy/a.npy"), np.load(run.results / "a.npy"))
    meta = json.loads((run.results / "a.json").read_text())
    assert (meta["path"], meta["size"]) == (str(triroute.folder / "a.png"), [60, 40])
    assert (meta["scale"], meta["offset"]) == ([0.5, 0.25], [-2, -1])


def test_several_outputs_arrive_as_npz_and_one_can_be_picked(triroute):
    x, up, twice = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 4]) for name in ("x", "up", "twice"))
    nodes = [helper.make_node("Relu", ["x"], ["up"]), helper.make_node("Add", ["x", "x"], ["twice"])]
    model = helper.make_model(
        helper.make_graph(nodes, "g", [x], [up, twice]), opset_imports=[helper.make_opsetid("", 13)]
    )
    onnx.save(model, triroute.folder / "m.onnx")
    rows = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)
    np.save(triroute.folder / "x.npy", rows)
    run = triroute.run(
        [
            {"id": "net", "kind": "infer", "model": "m.onnx", "inputs": {"rows": "x.npy"}},
            command("cat", "{input}", id="all", inputs={"from": "net"}, output="{index}.bin"),
            command("cat", "{input}", inputs={"from": "net.twice"}, output="twice.npy"),
        ]
    ).expect(0)
    handed = np.load(io.BytesIO((run.results / "1.bin").read_bytes()))
    assert np.array_equal(handed["up"], np.maximum(rows[1], 0))
    assert np.array_equal(handed["twice"], 2 * rows[1])
    assert np.array_equal(np.load(run.results / "twice.npy"), 2 * rows)


def test_a_commands_image_feeds_a_pixel_job(triroute):
    pixels = np.random.default_rng(1).integers(0, 256, (8, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(triroute.folder / "a.png")
    flip = {"id": "p", "kind": "pixel", "inputs": {"from": "c"}, "ops": [{"op": "rotate", "degrees": 180}]}
    run = triroute.run([command("cat", "{input}", inputs="a.png"), flip | {"output": "{stem}.npy"}]).expect(0)
    assert np.array_equal(np.load(run.results / "a.npy"), pixels[::-1, ::-1])


def test_one_reader_cannot_change_what_another_reads(triroute):
    jobs = [
        shell('echo good > "$1"', "{output}", id="a"),
        command("sed", "-i", "s/good/bad/", "{input}", id="b", inputs={"from": "a"}),
        command("cat", "{input}", inputs={"from": "a"}, after="b", output="o"),
    ]
    assert (triroute.run(jobs).expect(0).results / "o").read_text() == "good\n"


def test_long_output_arrives_whole(triroute):
    run = triroute.run([command("seq", "{index}", "700000", inputs={"count": 3}, output="o")]).expect(0)
    assert (run.results / "o").read_text() == "".join(f"{n}\n" for first in range(3) for n in range(first, 700001))


def test_a_failure_names_the_item_and_what_it_said(triroute):
    job = shell('[ $1 != 2 ] || { echo "no space" >&2; exit 7; }', "{index}", inputs={"count": 4}, output="o")
    run = triroute.run([job, shell("touch ran", id="later", after="c")]).expect(4)
    assert 'job "c", item 2: sh: exit status 7: no space' in run.stderr
    assert run.report["items"] | {"completed": 3, "failed": 1, "published": 0} == run.report["items"]
    assert not run.results.exists()
    assert not (triroute.folder / "ran").exists()


def test_max_failed_publishes_the_rest_and_lists_what_is_missing(triroute):
    first = shell('[ $1 != 1 ] && echo "$1"', "{index}", inputs={"count": 3})
    second = command("cat", "{input}", id="copy", inputs={"from": "c"}, output="o")
    run = triroute.run({"targets": {"max_failed": 1}, "jobs": [first, second]}).expect(0)
    assert (run.results / "o").read_text() == "0\n2\n"
    assert [(error["job"], error["index"]) for error in run.report["errors"]] == [("c", 1)]


def test_a_check_that_says_no_is_a_fail_and_is_not_retried(triroute):
    run = triroute.run([shell("echo x >> log; false", check=True, retries=3)]).expect(1)
    assert run.check("correct")["status"] == "fail"
    assert (triroute.folder / "log").read_text() == "x\n"


def test_retries_give_an_item_another_try(triroute):
    job = shell("echo x >> log; [ $(wc -l < log) = 3 ] && echo done", retries=2, output="o")
    assert (triroute.run([job]).expect(0).results / "o").read_text() == "done\n"


def test_a_timeout_ends_a_grandchild_that_holds_the_pipe(triroute):
    run = triroute.run([shell("sleep 600 &", timeout="0.2 s")]).expect(4)
    assert "timeout" in run.stderr


def test_a_missing_output_is_an_error(triroute):
    assert "without writing" in triroute.run([command("true", "{output}", output="o")]).expect(4).stderr


def test_expect_catches_a_wrong_result(triroute):
    job = command("echo", "{index}", inputs={"count": 3}, output="o", expect="good")
    triroute.write("good", "0\n1\n2\n")
    assert triroute.run([job]).expect(0).report["items"]["verified"] == 3
    triroute.write("good", "0\n7\n2\n")
    assert "line 2" in triroute.run([job]).expect(1).stderr


def test_plan_and_probe_never_run_a_command(triroute):
    manifest = {"targets": {"deadline": "5 s"}, "jobs": [command("touch", "ran")]}
    plan = triroute.plan(manifest, "--json").expect(3)
    assert plan.json["verdict"] == "unknown"
    assert plan.json["time"]["value"] is None
    assert '"estimate"' in plan.stderr
    triroute("probe", "m.json").expect(0)
    manifest["jobs"][0]["estimate"] = "2 s"
    assert triroute.plan(manifest, "--json").expect(0).json["time"]["value"] >= 2
    assert not (triroute.folder / "ran").exists()
