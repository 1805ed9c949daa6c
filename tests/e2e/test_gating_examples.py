"""The CI examples: their commands are run as they stand, on a project whose change is slower than its base."""

import json
import os
import shutil
import subprocess

import pytest
import yaml


def project(folder, seconds):
    folder.mkdir(exist_ok=True)
    (folder / "batch.json").write_text(json.dumps({"jobs": [{"id": "work", "kind": "abstract"}]}))
    device = {"id": "cpu", "class": "cpu", "costs": {"work": {"time": seconds}}}
    (folder / "machine.json").write_text(json.dumps({"devices": [device]}))


@pytest.fixture
def runner(triroute):
    """Runs a script with a `triroute` that takes its times from the machine file beside the manifest."""
    wrapper = f'#!/bin/sh\nexec "{triroute.binary}" "$@" --machine "$(dirname "$2")/machine.json"\n'
    triroute.write("bin/triroute", wrapper).chmod(0o755)
    path = f"{triroute.folder / 'bin'}:{os.environ['PATH']}"

    def run(script, folder, **variables):
        env = {**triroute.env, "PATH": path, "TMPDIR": str(triroute.folder), **variables}
        return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, check=False).returncode

    return run


@pytest.mark.parametrize(("base", "exit"), [(2, 0), (1, 1), (None, 0)])
def test_the_github_example_gates(root, tmp_path, runner, base, exit):
    workflow = yaml.safe_load((root / "manifests/ci/github.yml").read_text())
    steps = {step.get("name"): step for step in workflow["jobs"]["gate"]["steps"]}
    project(tmp_path / "head", 2)
    if base:
        project(tmp_path / "base", base)
    variables = {**workflow["env"], "GITHUB_STEP_SUMMARY": str(tmp_path / "page.md")}
    assert runner(steps["Time the base"]["run"], tmp_path, **variables) == (0 if base else 2)
    assert steps["Time the base"]["continue-on-error"]
    assert runner(steps["Judge the change"]["run"], tmp_path, **variables) == exit
    assert (tmp_path / "page.md").read_text().strip() == (tmp_path / "reports/head/summary.md").read_text().strip()
    assert all(list(tmp_path.glob(path)) for path in steps["Publish the reports"]["with"]["path"].split())


@pytest.mark.skipif(not shutil.which("git"), reason="git is absent")
def test_the_gitlab_example_gates(root, tmp_path, runner):
    job = yaml.safe_load((root / "manifests/ci/gitlab.yml").read_text())["performance"]
    folder = tmp_path / "project"
    for seconds in (1, 2):
        project(folder, seconds)
        assert runner("git init; git add .; git -c user.name=a -c user.email=a@example.org commit -m a", folder) == 0
    assert runner("\n".join(job["script"]), folder, CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD~", **job["variables"]) == 1
    assert all((folder / path).exists() for path in [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]])


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is absent; conda-forge has it")
def test_the_github_example_passes_actionlint(root):
    subprocess.run(["actionlint", root / "manifests/ci/github.yml"], check=True)
