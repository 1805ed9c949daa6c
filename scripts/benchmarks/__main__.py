"""Times triroute beside its peers. Exits 1 where results disagree; a missed target is only shown."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Bench, Row, hardware, table


def benchmark_names() -> list[str]:
    modules = Path(__file__).parent.glob("*.py")
    return sorted(module.stem for module in modules if "\ndef run(" in module.read_text())


def main() -> int:
    known = benchmark_names()
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each contender (default: 5)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}; use any of {', '.join(known)}")
    if options.rounds < 1:
        parser.error("--rounds has to be at least 1")

    rows: list[Row] = []
    for name in options.names or known:
        with tempfile.TemporaryDirectory(prefix=f"triroute-bench-{name}-") as scratch:
            bench = Bench(Path(scratch), options.rounds)
            importlib.import_module(f"benchmarks.{name}").run(bench)
            rows += bench.rows
    print(f"{hardware()}; medians of {options.rounds} alternating runs, ± half their range\n\n{table(rows)}")
    return 1 if any(row.verdict == "WRONG" for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
