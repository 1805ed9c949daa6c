"""What the tests of shards and of Slurm share."""

import numpy as np
from PIL import Image


def tree(folder):
    """Every file below a folder, with its bytes."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shell(script, *arguments):
    return ["sh", "-c", script, "sh", *arguments]


def command(name, argv, **keys):
    return {"id": name, "kind": "command", "argv": argv, **keys}


def mixed_jobs(folder, pictures=11):
    """Every kind of source and output, with jobs before, beside and after those that are divided."""
    random = np.random.default_rng(5)
    for index in range(pictures):
        path = folder / "pictures" / f"set {index % 2}" / f'it\'s "{index}".png'
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (9 + index, 12, 3), dtype=np.uint8)).save(path)
    np.save(folder / "rows.npy", random.integers(-9, 9, (10, 2, 3)).astype(np.float32))
    np.save(folder / "b.npy", random.integers(-9, 9, (3, 2)).astype(np.float32))
    small = [{"op": "resize", "width": 4, "height": 4}]
    noise = {"random": {"shape": [2, 3], "dtype": "f32", "seed": 3}, "count": 7}

    def product(name, a, output):
        return {"id": name, "kind": "matmul", "operands": {"a": a, "b": {"from": "b"}}, "output": output}

    return [
        command("first", ["echo", "ready"], output="first.txt"),
        command("b", ["cp", "b.npy", "{output}"], output="b.npy"),
        {"id": "small", "kind": "pixel", "inputs": "pictures/**/*.png", "ops": small, "output": "small/{path}"},
        {"id": "gray", "kind": "pixel", "inputs": {"from": "small"}, "ops": [{"op": "gray"}], "output": "gray.npy"},
        command("names", ["echo", "{index},{stem}"], inputs={"from": "gray"}, output="names.csv", header="n,name"),
        command("each", ["echo", "{index} {name}"], inputs={"count": 8}, after=["first"], output="each/{index}.txt"),
        command("batches", shell('wc -l < "$1"', "{inputs}"), inputs={"count": 14}, batch=4, output="batches.txt"),
        command("pair", ["echo", "{index}"], inputs={"count": 2}, output="pair.txt"),
        product("table", {"rows": "rows.npy"}, "table.csv"),
        product("lines", noise, "lines.jsonl"),
        command("alone", ["echo", "alone"], output="alone.txt"),
        command("count", shell('cat "$1"/each/*', "{results}"), after=["each"], output="count.txt"),
        command("last", shell('wc -l < "$1"', "{input}"), inputs={"from": "count"}, output="last.txt"),
    ]
