"""The fuzz targets' seeds, and every input that once broke one."""

import subprocess
import sys


def test_no_seed_or_past_finding_breaks_its_parser(triroute, root):
    subprocess.run([sys.executable, root / "tests/fuzz/seeds.py", triroute.folder / "seeds"], check=True)
    for seeds in (triroute.folder / "seeds").iterdir():
        inputs = [*seeds.iterdir(), *(root / "tests/fuzz/findings").glob(f"{seeds.name}-*")]
        env = triroute.env | {"TRIROUTE_FUZZ_TARGET": seeds.name}
        replay = [triroute.binary.parent / "tests/fuzz/fuzz", *inputs]
        assert subprocess.run(replay, env=env, timeout=60, check=False).returncode == 0, seeds.name
