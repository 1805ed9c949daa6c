"""Rankings, accuracy, text outputs and `expect`, on a model that gives back its input."""

import csv
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

SCORES = np.array([[0.1, 0.7, 0.2], [0.6, 0.3, 0.1], [0.2, 0.3, 0.5], [0.9, 0.0, 0.1]], np.float32)
NAMES = ["a.npy", "b, c.npy", "sub/a.npy", "sub/d.npy"]
JOB = {"id": "net", "kind": "infer", "model": "m.onnx", "inputs": "in"}


@pytest.fixture(autouse=True)
def scores(triroute):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), triroute.folder / "m.onnx")
    for name, row in zip(NAMES, SCORES, strict=True):
        np.save(triroute.write(f"in/{name}", ""), row)


def test_top_k_ranks_and_labels_in_jsonl_and_csv(triroute):
    triroute.write("labels.txt", '\ufeffcat\r\n=dog, "big"\r\nfox\r\n\r\n')
    job = JOB | {"top_k": 2, "labels": "labels.txt"}
    run = triroute.run([job | {"output": "o.jsonl"}, job | {"id": "again", "output": "o.csv"}]).expect(0)
    lines = [json.loads(line) for line in (run.results / "o.jsonl").read_text().splitlines()]
    assert [line["item"] for line in lines] == NAMES
    assert [[entry["index"] for entry in line["top"]] for line in lines] == np.argsort(-SCORES)[:, :2].tolist()
    assert lines[0]["top"][0] == {"index": 1, "label": '=dog, "big"', "score": 0.7}
    rows = list(csv.DictReader((run.results / "o.csv").read_text().splitlines()))
    assert rows[3] == {"item": "b, c.npy", "rank": "2", "index": "1", "label": '\'=dog, "big"', "score": "0.3"}


def test_plain_values_read_back_exactly(triroute):
    run = triroute.run([JOB | {"output": "o.jsonl"}, JOB | {"id": "again", "output": "o.csv"}]).expect(0)
    lines = (run.results / "o.jsonl").read_text().splitlines()
    assert np.array_equal(np.float32([json.loads(line)["values"] for line in lines]), SCORES)
    rows = list(csv.reader((run.results / "o.csv").read_text().splitlines()))
    assert np.array_equal(np.float32([row[1:] for row in rows[1:]]), SCORES)


def test_a_wrong_number_of_labels_is_caught(triroute):
    triroute.write("labels.txt", "name\ncat\ndog\nfox\n")
    assert "4 lines" in triroute.run([JOB | {"top_k": 1, "labels": "labels.txt"}]).expect(2).stderr


@pytest.mark.parametrize(
    "table",
    [
        'a.npy,1\n"b, c.npy",0\nsub/a.npy,2\nsub/d.npy,1\n',
        "\ufeffLabels;;\r\n\r\nFile;Class;Note\r\nin\\sub\\a.npy;2;\r\nin\\a.npy;1.0;x\r\nb, c.npy; 0;\r\nd.npy;1;\r\n",
        "id\tlabel\tfile\n0\t1\t./a.npy\n1\t0\tb, c.npy\n2\t2\tsub/a.npy\n1\t1\tsub/d.npy\n",
    ],
)
def test_accuracy_is_the_same_however_the_truth_was_saved(triroute, table):
    triroute.write("truth.csv", table)
    assert (
        triroute.run([JOB | {"truth": "truth.csv", "min_accuracy": 0.75}]).expect(0).check("accuracy")["value"] == 0.75
    )
    assert triroute.run([JOB | {"truth": "truth.csv", "min_accuracy": 0.8}]).expect(1).results.exists()


@pytest.mark.parametrize(
    ("last", "phrase"),
    [
        ("sub/d.npy,n/a", 'line 4: expected a class index, found "n/a"'),
        ("sub/d.npy,,1", "several columns"),
        ("sub/d.npy,3", "line 4: the class 3 is beyond"),
        ("sub/d.npy,1\nsub/d.npy,2", "line 5: another line"),
        ("", "no line names sub/d.npy"),
    ],
)
def test_a_truth_that_could_be_misread_is_refused(triroute, last, phrase):
    triroute.write("truth.csv", f'a.npy,1\n"b, c.npy",0\nsub/a.npy,2\n{last}\n')
    assert phrase in triroute.run([JOB | {"truth": "truth.csv"}]).expect(2).stderr


@pytest.mark.parametrize("path", ["o.npy", "o.jsonl", "o.csv", "{index}.npy", "{index}.jsonl"])
def test_expect_compares_every_item_within_the_tolerance(triroute, path):
    triroute.run([JOB | {"output": path}]).expect(0).results.rename(triroute.folder / "good")
    job = JOB | {"expect": f"good/{path}", "verify": "none"}
    np.save(triroute.folder / "in/sub/a.npy", SCORES[2] * np.float32(1.00001))
    assert triroute.run([job]).expect(0).report["items"]["verified"] == 4
    np.save(triroute.folder / "in/sub/a.npy", SCORES[2] * np.float32(1.01))
    assert triroute.run([job]).expect(1).check("correct")["status"] == "fail"


def test_an_expected_image_may_differ_by_one_level_but_not_in_shape(triroute):
    pixels = np.random.default_rng(0).integers(2, 250, (6, 1, 3), dtype=np.uint8)
    np.save(triroute.folder / "column.npy", pixels)
    job = {"id": "p", "kind": "pixel", "inputs": "column.npy", "ops": [{"op": "rotate", "degrees": 90}]}
    for wanted, exit in [(np.rot90(pixels) + 1, 0), (np.rot90(pixels) + 2, 1), (pixels, 1)]:
        Image.fromarray(wanted).save(triroute.folder / "column.png")
        triroute.run([job | {"expect": "{stem}.png"}]).expect(exit)


def test_results_of_unequal_shapes_are_not_stacked(triroute):
    for index, side in enumerate([4, 5]):
        np.save(triroute.folder / f"{index}.npy", np.zeros((side, side, 3), np.uint8))
    job = {"id": "p", "kind": "pixel", "inputs": "?.npy", "ops": [{"op": "gray"}], "output": "all.npy"}
    assert "cannot stack" in triroute.run([job]).expect(4).stderr
