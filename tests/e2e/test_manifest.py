"""Manifests as people write them: sources, options, and mistakes."""

import json

import jsonschema
import numpy as np
import pytest

ECHO = {"id": "a", "kind": "command", "argv": ["echo", "hello"], "output": "a.txt"}
NAMES = {"id": "names", "kind": "command", "argv": ["echo", "{path}"], "output": "o"}
COPY = {"id": "copy", "kind": "command", "argv": ["cat", "{input}"], "output": "o.npy"}
TILES = {"random": {"shape": [8, 8, 3], "dtype": "u8"}, "count": 2}
GRAY = {"id": "p", "kind": "pixel", "inputs": TILES, "ops": [{"op": "gray"}]}

MISTAKES = {
    "broken JSON": ('{"jobs": [\n  {"id": "a" "kind": "command"}]}', ["m.json: line 2, column", "comma"]),
    "trailing comma": ('{"jobs": [{"id": "a"},]}', ["line 1", "remove the comma"]),
    "Windows path": (r'{"name": "c:\photos"}', ["line 1", "backslash"]),
    "empty file": ("", ["empty", "triroute init"]),
    "duplicate key": ('{"jobs": [{"id": "a", "id": "b"}]}', ["jobs[0].id", "duplicate key"]),
    "deep nesting": ("[" * 10000, ["limit of 64"]),
    "unknown key": ([ECHO | {"ouptut": "x"}], ["jobs[0].ouptut", 'did you mean "output"']),
    "key of another kind": ([ECHO | {"ops": []}], ["jobs[0].ops", "unknown key"]),
    "unknown kind": ([ECHO | {"kind": "comand"}], ["jobs[0].kind", 'did you mean "command"']),
    "missing file": ([ECHO | {"inputs": "nowhere/*.png"}], ["jobs[0].inputs", "no file matches", "check the path"]),
    "missing rows": ([ECHO | {"inputs": {"rows": "x.npy"}}], ["jobs[0].inputs", "x.npy", "check the path"]),
    "missing model": ([{"id": "n", "kind": "infer", "model": "x.onnx", "inputs": TILES}], ["jobs[0].model", "x.onnx"]),
    "missing program": ([ECHO | {"argv": ["no-such-tool"]}], ["jobs[0].argv[0]", "install it"]),
    "argv as one string": ([ECHO | {"argv": "ls -l"}], ["jobs[0].argv", '["ls", "-l"]']),
    "cycle": (
        [ECHO | {"after": "b"}, NAMES | {"id": "b", "inputs": {"from": "a"}}],
        ["jobs[0]", "a -> b -> a", "remove one"],
    ),
    "unknown job": ([ECHO | {"id": "prep"}, NAMES | {"after": "perp"}], ["jobs[1].after", 'did you mean "prep"']),
    "repeated id": ([ECHO, ECHO], ["jobs[1].id", "taken by jobs[0]"]),
    "no unit": ({"targets": {"deadline": 30}, "jobs": [ECHO]}, ["targets.deadline", "no unit", '"30 s"']),
    "ticks on a real machine": ({"targets": {"deadline": "3 ticks"}, "jobs": [ECHO]}, ["deadline", "--machine"]),
    "unknown device": ([ECHO | {"devices": "gup"}], ["jobs[0].devices", 'did you mean "gpu"']),
    "too many items": ([ECHO | {"inputs": {"count": 10**12}}], ["jobs[0].inputs.count", "limit"]),
    "escaping output": ([ECHO | {"output": "../x"}], ["jobs[0].output", "escapes"]),
    "colliding outputs": ([ECHO, ECHO | {"id": "b", "output": "./a.txt"}], ["jobs[1].output", "collide"]),
    "file and folder": ([ECHO, ECHO | {"id": "b", "output": "a.txt/b"}], ["collide", "folder"]),
    "images in one file": ([GRAY | {"output": "all.png"}], ["jobs[0].output", "{stem}"]),
    "unknown format": ([GRAY | {"output": "{stem}.bmp"}], ["jobs[0].output", ".png"]),
    "no data": ([COPY], ["jobs[0]", '"inputs"']),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gives_place_cause_and_fix_and_keeps_the_previous_results(triroute, name):
    triroute.run([ECHO]).expect(0)
    manifest, phrases = MISTAKES[name]
    run = triroute.run(manifest, "--json").expect(2)
    assert all(phrase in run.stderr for phrase in phrases), run.stderr
    assert run.json["verdict"] == "invalid"
    assert [path.name for path in run.out.glob("[!.]*")] == ["results"]
    assert (run.results / "a.txt").read_text() == "hello\n"


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--deadline", "30"], "--deadline: 30 has no unit"),
        (["--set", "nope=1"], 'no "nope"'),
        (["--pin", "b=cpu"], 'unknown job "b"'),
        (["--pin", "cpu"], "JOB=SELECTOR"),
        (["--job", "b"], 'unknown job "b"'),
        (["--objective", "speed"], "margin, time, energy"),
        (["--cores", "0"], "--cores"),
        (["--effort", "bset"], 'did you mean "best"'),
        (["--memory", "4"], "--memory: 4 has no unit"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_a_bad_option_is_named_and_leaves_no_stale_pass(triroute, arguments, phrase):
    triroute.run([ECHO]).expect(0)
    assert phrase in triroute.run([ECHO], *arguments).expect(2).stderr
    assert not (triroute.out / "report.json").exists()


def test_comments_a_bom_crlf_and_any_case_are_fine(triroute):
    text = '\ufeff// mine\r\n{"targets": {"deadline": "1 MIN", "objective": "Time"}, /* ! */\r\n"jobs": [%s]}\r\n'
    run = triroute.run(text % json.dumps(ECHO | {"kind": "COMMAND", "devices": ["CPU"]})).expect(0)
    assert run.check("deadline")["limit"] == 60


@pytest.mark.parametrize(
    ("inputs", "paths"),
    [
        ("in", ["B.png", "a.jpg", "c.JPG", "x[1]/d.png", "x[1]/deep/e.jpg"]),
        ("in/*.{png,jpg}", ["B.png", "a.jpg"]),
        ("in/**/*.jpg", ["a.jpg", "x[1]/deep/e.jpg"]),
        ("in/x[1]/*.png", ["d.png"]),
        ("./in/../in/[ab].*", ["a.jpg"]),
        ("in/a.jpg", ["a.jpg"]),
        (["in/x[1]/deep", "in/*.jpg", "in/a.jpg"], ["a.jpg", "x[1]/deep/e.jpg"]),
        ({"list": "list.txt"}, ["x[1]/d.png", "a.jpg"]),
        ({"list": "-"}, ["c.JPG", "B.png"]),
    ],
)
def test_files_are_found_in_order(triroute, inputs, paths):
    for name in ["a.jpg", "B.png", "c.JPG", ".hidden.jpg", ".git/f.jpg", "x[1]/d.png", "x[1]/deep/e.jpg"]:
        triroute.write(f"in/{name}", "")
    (triroute.folder / "in/x[1]/loop").symlink_to(triroute.folder / "in")
    triroute.write("list.txt", '\ufeff"in/x[1]/d.png"\r\n\r\nin/a.jpg \r\n')
    run = triroute.run([NAMES | {"inputs": inputs}], stdin="in/c.JPG\nin/B.png\n").expect(0)
    assert (run.results / "o").read_text().splitlines() == paths


def test_near_misses_are_counted_unless_they_match_too(triroute):
    for name in ["a.jpg", "b.JPG", "c.Jpg"]:
        triroute.write(name, "")
    assert "left out 2 files" in triroute.run([NAMES | {"inputs": "*.jpg"}]).expect(0).stderr
    assert "left out 1 file " in triroute.run([NAMES | {"inputs": "*.{jpg,JPG}"}]).expect(0).stderr


def test_paths_are_relative_to_the_manifest(triroute):
    triroute.write("project [1]/in/x", "")
    manifest = triroute.write("project [1]/m.json", {"name": "n", "jobs": [NAMES | {"inputs": "in/*"}]})
    triroute("run", manifest).expect(0)
    assert (triroute.folder / "triroute-out/n/results/o").read_text() == "x\n"


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "i1", ">i2", "<u4", "<i8", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_rows_come_back_as_numpy_has_them(triroute, dtype, order):
    rows = np.asarray(np.random.default_rng(0).integers(0, 100, (5, 3, 2)).astype(dtype), order=order)
    np.save(triroute.folder / "x.npy", rows)
    joined = np.load(triroute.run([COPY | {"inputs": {"rows": "x.npy"}}]).expect(0).results / "o.npy")
    assert joined.dtype == rows.dtype.newbyteorder("=")
    assert np.array_equal(joined, rows)


def test_random_items_depend_only_on_seed_and_index(triroute):
    def draw(seed, count, *arguments):
        job = COPY | {"inputs": {"random": {"shape": [1000], "dtype": "f32", "seed": seed}, "count": count}}
        return np.load(triroute.run([job], *arguments).expect(0).results / "o.npy")

    items = draw(1, 6)
    assert np.array_equal(items[:3], draw(1, 3, "--cores", 1))
    assert len({row.tobytes() for row in [*items, *draw(2, 6)]}) == 12
    assert 0 <= items.min() < items.max() < 1
    assert abs(items.mean() - 0.5) < 0.02


def test_operands_are_paired_and_a_single_one_is_shared(triroute):
    np.save(triroute.folder / "a.npy", np.arange(3))
    np.save(triroute.folder / "b.npy", np.arange(4))
    job = COPY | {"output": "{index}.npz", "operands": {"a": {"rows": "a.npy"}, "b": "b.npy"}}
    last = np.load(triroute.run([job]).expect(0).results / "2.npz")
    assert (last["a"].tolist(), last["b"].tolist()) == (2, [0, 1, 2, 3])
    job["operands"]["b"] = {"rows": "b.npy"}
    assert "3 items" in triroute.run([job]).expect(2).stderr


def test_job_runs_only_what_it_needs_and_keeps_the_others_results(triroute):
    def job(name, **keys):
        return {"id": name, "kind": "command", "argv": ["echo", "{v}"], "output": f"{name}/{{index}}", **keys}

    manifest = {"vars": {"v": "old"}, "jobs": [job("a"), job("b", after="a"), job("c")]}
    triroute.run(manifest).expect(0)
    run = triroute.run(manifest, "--job", "b", "--set", "v=new").expect(0)
    assert [(run.results / name / "0").read_text() for name in "abc"] == ["new\n", "new\n", "old\n"]
    assert run.report["items"]["total"] == 2


def test_init_writes_a_manifest_that_runs(triroute):
    triroute.write("mine.json", triroute("init").expect(0).stdout)
    triroute("run", "mine.json").expect(0)
    assert np.load(triroute.folder / "triroute-out/starter/results/tensors.npy").shape[0] == 16
    assert "exists" in triroute("init", "mine.json").expect(2).stderr


def test_the_schema_accepts_the_examples_and_knows_every_key(triroute, root):
    schema = triroute("schema").expect(0).json
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    for path in [*root.glob("manifests/*.json"), *root.glob("fixtures/**/*manifest.json")]:
        validator.validate(json.loads(path.read_text()))
    job = schema["$defs"]["job"]
    assert {key for kind in job["allOf"] for key in kind["then"]["propertyNames"]["enum"]} == set(job["properties"])
    for name in ["unknown key", "key of another kind", "unknown kind", "argv as one string", "no unit"]:
        manifest = MISTAKES[name][0]
        assert not validator.is_valid({"jobs": manifest} if isinstance(manifest, list) else manifest), name


def test_version_and_help(triroute):
    assert triroute("--version").expect(0).stdout.startswith("triroute 0.")
    assert "--frontier" in triroute("plan", "--help").expect(0).stdout
    assert 'did you mean "replay"' in triroute("repaly").expect(2).stderr
