"""Reading the manual's pages, and following one as a reader would. docs/development.md has the rules."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from html import unescape
from pathlib import Path

import cmarkgfm

from conftest import ROOT

FENCE = re.compile(
    r"^(?: *<!-- (?P<note>[a-z ]+): (?P<detail>[^\n]+) -->\n)?"
    r"(?P<indent> *)```(?P<info>[^\n]*)\n(?P<text>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)

# A loaded machine may miss any job's own target and slow any run down, so those checks alone fail no example.
TRIROUTE = """#!/bin/bash
printed=$("$TRIROUTE_BINARY" "$@")
status=$?
printf '%s\\n' "$printed"
missed=$(awk '$1 == "FAIL" { print $2 }' <<<"$printed")
[[ $status == 1 && $missed ]] && ! grep -qvxE 'regression|throughput|latency_p95' <<<"$missed" && exit 0
exit $status
"""


@dataclass
class Block:
    place: str
    language: str
    name: str  # the word after the language
    text: str
    note: str | None
    detail: str | None

    @property
    def is_excused(self):
        return self.note in ("tested by", "not run")

    @property
    def is_file(self):
        return bool(self.name) and self.language != "text"

    @property
    def commands(self):
        """A shell block's lines, joined where they continue, and without comments."""
        lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in self.text.replace("\\\n", " ").splitlines())
        return [line for line in lines if line] if self.language == "sh" else []

    @property
    def manifest(self):
        document = json.loads(self.text)
        return {"jobs": [document]} if "kind" in document else document


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        text = path.read_text()
        self.html = cmarkgfm.github_flavored_markdown_to_html(text)
        self.blocks = []
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start("info")) + 1
            language, _, name = fence["info"].partition(" ")
            content = re.sub("(?m)^" + fence["indent"], "", fence["text"])
            self.blocks.append(Block(f"{self.name}:{line}", language, name, content, fence["note"], fence["detail"]))

    def find(self, pattern):
        return [unescape(found) for found in re.findall(pattern, self.html, re.DOTALL)]

    @property
    def spans(self):
        """What is set as code within a sentence or a table."""
        return self.find(r"<code>([^<]*)</code>(?!</pre>)")

    @property
    def anchors(self):
        titles = (re.sub(r"<.*?>", "", title) for title in self.find(r"<h\d>(.*?)</h\d>"))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


PAGES = {page.name: page for page in map(Page, [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])}


class Reader:
    """Does what each block says, in the folder of the fixture `triroute`."""

    def __init__(self, triroute):
        self.triroute = triroute
        self.printed = ""
        # The README's commands are those of a checkout.
        triroute.write("build/triroute", TRIROUTE).chmod(0o755)
        path = [triroute.folder / "build", Path(sys.executable).parent, os.environ["PATH"]]
        self.env = {**triroute.env, "PATH": ":".join(map(str, path)), "TRIROUTE_BINARY": str(triroute.binary)}

    def follow(self, blocks):
        for block in blocks:
            if block.is_excused:
                continue
            assert block.note is None or (block.note, block.language) == ("run with", "json"), block.place
            if block.is_file:
                users = [other for other in blocks if other is not block and not other.is_excused]
                assert any(Path(block.name).name in other.text for other in users), f"{block.place} is never used"
                self.triroute.write(block.name, block.text)
            else:
                actions = {"sh": self.run_script, "json": self.run_manifest, "text": self.compare, "diff": self.apply}
                assert block.language in actions, f"{block.place}: nothing accounts for this block"
                actions[block.language](block)

    def shell(self, block, script, stdin="", folder=None):
        argv = ["bash", "-euxo", "pipefail", "-c", script]
        options = {"env": self.env, "input": stdin, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run(argv, cwd=folder or self.triroute.folder, check=False, **options)
        self.printed = done.stdout + done.stderr
        assert done.returncode == 0, f"{block.place}\n{self.printed}"

    def run_script(self, block):
        self.shell(block, re.sub(r"# exit (\d+).*", r"&& status=0 || status=$?; test $status = \1", block.text))

    def run_manifest(self, block):
        """A lone job that reads another gets the one of that name from the manual's first manifest."""
        manifest = block.manifest
        assert "jobs" in manifest, f"{block.place} is neither a manifest nor a job; give it a file name"
        absent = set(re.findall(r'"from": "(\w+)', block.text)) - {job["id"] for job in manifest["jobs"]}
        first = PAGES["docs/manifest.md"].blocks[0].manifest
        manifest["jobs"] += [job for job in first["jobs"] if job["id"] in absent]
        manifest = {"vars": first["vars"], "power": {"cpu": {"idle": "1 mW", "active": "2 mW"}}} | manifest
        self.shell(block, f"triroute run {self.triroute.manifest(manifest)} {block.detail or ''}")

    def compare(self, block):
        assert block.name in ("", "output"), block.place
        for passage in block.text.split("...\n") if block.name else []:
            assert passage in self.printed, f"{block.place}\n{self.printed}"

    def apply(self, block):
        self.shell(block, "git apply --unidiff-zero --check", stdin=block.text, folder=ROOT)
