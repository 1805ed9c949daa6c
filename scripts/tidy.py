"""Runs clang-tidy on every C++ file of a configured build: `tidy.py BUILD-FOLDER [PATH-PREFIX...]`.

Nearly all of clang-tidy's time goes on library headers, so the files of one target are checked as one unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLANG_TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
# Clang's own omp.h comes in a package that would displace other versions of its runtime. GCC's serves, once an
# attribute's arguments are dropped.
GCC_HEADERS = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
OPENMP_HEADER = ("-idirafter", GCC_HEADERS, "-D__malloc__(...)=__malloc__")

Flags = tuple[str, ...]


def sources_of(compiled: Path) -> list[Path]:
    """The file itself, or those that one of CMake's units includes."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return list(map(Path, re.findall(r'#include "(.+)"', compiled.read_text())))


def units_of(build: Path, prefixes: list[Path]) -> dict[tuple[str, Flags], list[Path]]:
    units: dict[tuple[str, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        target = command[command.index("-o") + 1].partition(".dir/")[0]
        for source in sources_of(Path(entry["file"])):
            if build not in source.parents and any(source.is_relative_to(prefix) for prefix in prefixes):
                units[target, meaningful(command)].append(source)
    return units


def meaningful(command: list[str]) -> Flags:
    """The flags that change what the code means; the rest are GCC's business."""
    return tuple(
        flag
        for previous, flag in pairwise(command)
        if previous == "-isystem" or flag.startswith(("-I", "-isystem", "-D", "-std=", "-fopenmp", "-m"))
    )


def findings_in(sources: list[Path], flags: Flags) -> str:
    # The static analyser follows paths through included .cpp files only in a unit of this name. In tests it would spend
    # minutes on the branches of assertion macros.
    prefix = "tests" if sources[0].is_relative_to(ROOT / "tests") else "UnifiedSource"
    with tempfile.NamedTemporaryFile("w", prefix=prefix, suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"  // NOLINT(bugprone-suspicious-include)\n' for source in sources)
        unit.flush()
        command = [*CLANG_TIDY, unit.name, "--", *flags, *OPENMP_HEADER]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr if done.returncode != 0 else ""


def main() -> int:
    build, *prefixes = (Path(argument).resolve() for argument in sys.argv[1:])
    units = units_of(build, prefixes or [ROOT])
    largest_first = sorted(units, key=lambda unit: -sum(source.stat().st_size for source in units[unit]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(lambda unit: findings_in(units[unit], unit[1]), largest_first))
    print(findings or f"clang-tidy: {sum(map(len, units.values()))} files are clean")
    return 1 if findings or not units else 0


if __name__ == "__main__":
    sys.exit(main())
