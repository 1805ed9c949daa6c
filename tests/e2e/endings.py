"""Runs that end in each way, for the tests of every report format."""

PLAIN = {"id": "plain", "kind": "command", "inputs": {"count": 3}, "argv": ["echo", "{index}"], "output": "o.txt"}
BROKEN = PLAIN | {"id": "broken", "argv": ["sh", "-c", "test $0 != 1 || { echo no luck >&2; exit 7; }", "{index}"]}
WORK = {"id": "work", "kind": "abstract", "count": 100}


def device(name, time, jobs=("work",), **keys):
    return {"id": name, "class": name[:3], "costs": {job: {"time": time, "energy": time / 2} for job in jobs}, **keys}


def simulate(triroute, manifest, devices, *arguments, **options):
    return triroute.run(
        manifest, "--machine", triroute.write("machine.json", {"devices": devices}), *arguments, **options
    )


def reference(triroute, root, *arguments, **options):
    folder = root / "fixtures/reference"
    machine = ("--machine", folder / "machine.json")
    return triroute("run", folder / "manifest.json", *machine, "--out", "out", *arguments, **options)


def many_jobs(triroute, count, **options):
    """Each has a target of its own, and the one in the middle misses it."""
    names = [f"job{number}" for number in range(count)]
    jobs = [WORK | {"id": name, "count": 1, "targets": {"throughput": "0.1 /s"}} for name in names]
    jobs[count // 2]["targets"] = {"throughput": "9 /s"}
    return simulate(triroute, jobs, [device("cpu", 1, names, slots=8)], "--effort", "quick", "--force", **options)


def fallback(triroute, _root, **options):
    lost = device("gpu0", 1, faults=[{"effect": "lost", "after_items": 10}])
    return simulate(triroute, [WORK | {"devices": "gpu", "fallback": "cpu"}], [device("cpu", 9), lost], **options)


def datasheet(triroute, root, *arguments, **options):
    machine = ("--machine", root / "fixtures/machines/laptop-npu.json")
    return triroute("run", root / "manifests/demo.json", *machine, "--out", "out", *arguments, **options)


# By name: the exit, and a function of the `triroute` and `root` fixtures that makes the run.
ENDINGS = {
    "pass": (0, reference),
    "miss": (1, lambda triroute, root: reference(triroute, root, "--pin", "*=cpu", "--force")),
    "refusal": (3, lambda triroute, root: reference(triroute, root, "--pin", "*=cpu")),
    "unsupported": (3, lambda triroute, root: reference(triroute, root, "--pin", "tiles=npu")),
    "error": (4, lambda triroute, _: triroute.run([PLAIN | {"output": "p.txt"}, BROKEN])),
    "wrong result": (1, lambda triroute, _: triroute.run([BROKEN | {"check": True}])),
    "left out": (0, lambda triroute, _: triroute.run({"targets": {"max_failed": 1}, "jobs": [BROKEN]})),
    "fallback": (0, fallback),
    "datasheet": (0, datasheet),
    "real": (
        0,
        lambda triroute, root: triroute(
            "run", root / "manifests/demo.json", "--out", "out", "--deadline=none", "--energy=none"
        ),
    ),
}


def end_in(name, triroute, root):
    status, make = ENDINGS[name]
    return make(triroute, root).expect(status)
