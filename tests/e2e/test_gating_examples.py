"""The CI examples: their commands are run as they stand, on a project whose change is slower than its base."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

COMMIT = "git init; git add .; git -c user.name=a -c user.email=a@example.org commit -m a"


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
        assert runner(COMMIT, folder) == 0
    assert runner("\n".join(job["script"]), folder, CI_MERGE_REQUEST_DIFF_BASE_SHA="HEAD~", **job["variables"]) == 1
    assert all((folder / path).exists() for path in [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]])


@pytest.fixture
def packager(triroute):
    """A source tree whose package is a word, and an apt-get that notes the files that it is given."""
    script = (
        '#!/bin/sh\necho built >>"$TMPDIR/log"; echo package >"$TMPDIR/triroute_1.deb"; ls "$TMPDIR/triroute_1.deb"'
    )
    triroute.write("triroute/scripts/package", script).chmod(0o755)
    triroute.write("bin/sudo", '#!/bin/sh\nexec "$@"').chmod(0o755)
    triroute.write("bin/apt-get", '#!/bin/sh\ncase $3 in ./*.deb) cat "$3" >>"$TMPDIR/log";; esac').chmod(0o755)
    return lambda: (triroute.folder / "log").read_text().split()


def test_the_github_example_installs_the_package_that_it_caches(root, tmp_path, runner, packager):
    jobs = yaml.safe_load((root / "manifests/ci/github.yml").read_text())["jobs"]
    cache, *building = jobs["package"]["steps"]
    assert all(step["if"] == f"steps.{cache['id']}.outputs.cache-hit != 'true'" for step in building)
    steps = {step.get("name", step.get("uses")): step for step in jobs["gate"]["steps"]}
    assert cache["with"].items() <= steps["actions/cache/restore@v4"]["with"].items()
    assert runner(building[-1]["run"], tmp_path) == 0
    (tmp_path / "gate").mkdir()
    shutil.move(tmp_path / cache["with"]["path"], tmp_path / "gate")
    assert runner(steps["Install triroute"]["run"], tmp_path / "gate") == 0
    assert packager() == ["built", "package"]


@pytest.mark.skipif(not shutil.which("git"), reason="git is absent")
def test_the_gitlab_example_builds_its_package_once(root, tmp_path, runner, packager):
    job = yaml.safe_load((root / "manifests/ci/gitlab.yml").read_text())["performance"]
    assert runner(f"{COMMIT}; git tag v1", tmp_path / "triroute") == 0
    variables = {"TRIROUTE_URL": (tmp_path / "triroute").as_uri(), "TRIROUTE_REF": "v1"}
    (cached,) = job["cache"]["paths"]
    (tmp_path / "first").mkdir()
    assert runner("\n".join(job["before_script"]), tmp_path / "first", **variables) == 0
    shutil.copytree(tmp_path / "first" / cached, tmp_path / "second" / cached)
    assert runner("\n".join(job["before_script"]), tmp_path / "second", **variables) == 0
    assert packager() == ["built", "package", "package"]


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is absent; conda-forge has it")
def test_the_github_example_passes_actionlint(root):
    subprocess.run(["actionlint", root / "manifests/ci/github.yml"], check=True)
