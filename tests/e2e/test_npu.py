"""A model's update against an NPU's support list and remembered costs. The NPU is simulated."""

import re
import shutil


def test_the_closing_table_says_why_the_npu_was_left_out(triroute, root):
    folder = root / "fixtures/npu"
    arguments = ["--machine", folder / "machine.json", "--out", triroute.out]
    run = triroute("run", folder / "manifest.json", *arguments, "--set", "model=updated").expect(0)
    assert re.search("npu0 left out of classify:? +Erf is not among its operators", run.text)
    assert "left out" not in triroute("run", folder / "manifest.json", *arguments).expect(0).text


def test_a_model_that_changes_under_its_name_is_timed_afresh(triroute, root):
    def evidence(model):
        shutil.copy(root / f"fixtures/npu/{model}.onnx", triroute.folder / "m.onnx")
        inputs = {"random": {"shape": [16]}, "count": 2000}
        job = {"id": "c", "kind": "infer", "model": "m.onnx", "inputs": inputs}
        return triroute.plan([job], "--json").expect(0).json["decisions"][0]["measured"]["cpu/onednn"]["source"]

    assert [evidence(model) for model in ("original", "original", "updated")] == ["this run", "profile", "this run"]
