"""Fixtures for driving the built binary as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TRIROUTE_BINARY", ROOT / "build" / "triroute")).resolve()


@dataclass
class Outcome:
    exit: int
    stdout: str
    stderr: str
    out: Path

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())

    @property
    def trace(self):
        return json.loads((self.out / "trace.json").read_text())["traceEvents"]

    @property
    def results(self):
        return self.out / "results"

    @property
    def text(self):
        return self.stdout + self.stderr

    def check(self, name):
        return next(check for check in self.report["checks"] if check["name"] == name)

    def expect(self, exit):
        assert self.exit == exit, self.text
        return self


class Triroute:
    """The binary, working in a folder of its own with an empty cache."""

    def __init__(self, folder, driver_cache):
        self.binary = BINARY
        self.folder = folder
        self.out = folder / "out"
        self.env = {**os.environ, "XDG_CACHE_HOME": str(folder / ".cache"), "POCL_CACHE_DIR": str(driver_cache)}
        self.env.pop("GITHUB_STEP_SUMMARY", None)
        # The machine's own meters would replace the modelled energy that tests expect.
        self.env["TRIROUTE_SYSFS"] = str(folder / ".no-sysfs")

    def __call__(self, *args, env=None, stdin=None):
        done = subprocess.run(
            [self.binary, *map(str, args)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        return Outcome(done.returncode, done.stdout, done.stderr, self.out)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def manifest(self, content):
        """Writes a manifest given whole, as text, or as its list of jobs."""
        return self.write("m.json", {"jobs": content} if isinstance(content, list) else content).name

    def run(self, manifest, *args, **options):
        return self("run", self.manifest(manifest), "--out", self.out, *args, **options)

    def plan(self, manifest, *args, **options):
        return self("plan", self.manifest(manifest), *args, **options)


@pytest.fixture
def triroute(tmp_path, tmp_path_factory):
    # One for the whole session: each of pytest-xdist's workers has a base of its own, below the session's.
    base = tmp_path_factory.getbasetemp()
    return Triroute(tmp_path, (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "pocl")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def public_data():
    """Other people's files with known answers, kept beside the project where they are present at all."""
    folder = Path(os.environ.get("TRIROUTE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
