"""How well a warm profile predicts a run, and what planning costs."""

import json
import statistics
import time
from typing import Any

from .harness import ROOT, Bench, Command, Row

PREDICTION_TARGET = 0.10
PLANNING_TARGET = 0.01
WARMING_RUNS = 2


def predicted_against_measured(bench: Bench, work: str, command: Command) -> None:
    reports = []
    for _ in range(WARMING_RUNS + bench.rounds):
        command.clear()
        command()
        reports.append(command.report)
    warm = reports[WARMING_RUNS:]
    errors = [abs(report["time"]["predicted"] / report["time"]["value"] - 1) for report in warm]
    measured, predicted = (statistics.median(report["time"][key] for report in warm) for key in ("value", "predicted"))
    error = statistics.median(errors)
    bench.add(
        Row(
            f"Prediction: {work}",
            triroute=f"{predicted:.2f} s predicted",
            peer=f"{measured:.2f} s measured",
            ratio=f"{error:.1%} off, {max(errors):.1%} at worst",
            target=f"{PREDICTION_TARGET:.0%}",
            verdict="met" if error <= PREDICTION_TARGET else "missed",
        )
    )
    share = max(report["planning_time"] / report["time"]["value"] for report in reports)
    verdict = "met" if share < PLANNING_TARGET else "missed"
    bench.add(
        Row(f"Planning's share: {work}", f"{share:.3%} at most", target=f"{PLANNING_TARGET:.0%}", verdict=verdict)
    )


def demo(bench: Bench) -> None:
    manifest = json.loads((ROOT / "manifests/demo.json").read_text())
    manifest["vars"] = {name: count * 50 for name, count in manifest["vars"].items()}
    manifest["jobs"][2]["model"] = ROOT / "fixtures/data/tiles.onnx"
    predicted_against_measured(bench, "the demo, 50 times over", bench.command(manifest))


def repeated(bench: Bench, name: str, paths: list[Any], times: int) -> dict[str, Any]:
    listing = bench.scratch / f"{name}.txt"
    listing.write_text("".join(f"{path}\n" for path in paths * times))
    return {"list": listing}


def cifar(bench: Bench) -> None:
    work = "30,000 CIFAR images into ResNet-8"
    images = bench.public_data(work, "images/cifar10/images")
    model = bench.public_data(work, "models/resnet8-cifar10/model.onnx")
    if images is None or model is None:
        return
    inputs = repeated(bench, "cifar", sorted(images.iterdir()), 30)
    jobs = [
        {"id": "prep", "kind": "pixel", "inputs": inputs, "ops": [{"op": "tensor", "scale": 1, "layout": "hwc"}]},
        {"id": "classify", "kind": "infer", "inputs": {"from": "prep"}, "model": model, "output": "scores.npy"},
    ]
    predicted_against_measured(bench, work, bench.command({"jobs": jobs}))


def photographs(bench: Bench) -> None:
    work = "400 large photographs to thumbnails"
    images = bench.public_data(work, "images")
    if images is None:
        return
    inputs = repeated(bench, "photos", [*sorted(images.glob("exif/*.jpg")), *images.glob("jpeg/medium_*.jpg")], 40)
    ops = [{"op": "resize", "short_side": 320, "filter": "lanczos"}]
    job = {"id": "thumbs", "kind": "pixel", "inputs": inputs, "ops": ops, "output": "{index}.jpg"}
    predicted_against_measured(bench, work, bench.command({"jobs": [job]}))


def many_items(bench: Bench) -> None:
    """The same jobs on a three-processor machine, with a thousand items each and with a million."""
    times = []
    for count in (1000, 1_000_000):
        manifest = json.loads((ROOT / "manifests/demo.json").read_text())
        manifest |= {"vars": dict.fromkeys(manifest["vars"], count), "targets": {"deadline": "1 h", "energy": "1 kWh"}}
        manifest["jobs"][2] |= {"model": ROOT / "fixtures/data/tiles.onnx", "precision": "auto"}
        plan = bench.command(
            manifest, "--machine", str(ROOT / "fixtures/machines/laptop-npu.json"), "--json", verb="plan"
        )
        times.append(statistics.median(json.loads(plan())["planning_time"] for _ in range(bench.rounds)))
    bench.add(
        Row(
            "Planning a million items a job",
            triroute=f"{times[1] * 1e3:.2f} ms",
            peer=f"a thousand: {times[0] * 1e3:.2f} ms",
            ratio=f"{times[1] / times[0]:.2f}x",
            target="the same",
            verdict="met" if times[1] < 2 * times[0] else "missed",
        )
    )


def many_jobs(bench: Bench) -> None:
    """The whole `plan` command, on a layered graph over three devices."""
    seconds, peaks = [], []
    for count in (10_000, 100_000):
        jobs = [
            {"id": f"j{i}", "kind": "abstract", "after": [f"j{i - gap}" for gap in (50, 77) if i >= gap]}
            for i in range(count)
        ]
        devices = [
            {
                "id": kind,
                "class": kind,
                "slots": 4,
                "costs": {f"j{i}": {"time": 1 + i * step % 17} for i in range(count)},
            }
            for kind, step in (("cpu", 3), ("gpu", 7), ("npu", 11))
        ]
        machine = bench.scratch / f"machine-{count}.json"
        machine.write_text(json.dumps({"devices": devices}))
        plan = bench.command({"jobs": jobs}, "--machine", str(machine), "--effort", "quick", verb="plan")
        start = time.perf_counter()
        peaks.append(plan.peak_memory())
        seconds.append(time.perf_counter() - start)
    growth = max(seconds[1] / seconds[0], peaks[1] / peaks[0])
    bench.add(
        Row(
            "`plan --effort quick` on 100,000 jobs",
            triroute=f"{seconds[1]:.2f} s",
            peer=f"10,000 jobs: {seconds[0]:.2f} s, {peaks[0] / 2**20:.0f} MiB",
            ratio=f"{seconds[1] / seconds[0]:.1f}x time, {peaks[1] / peaks[0]:.1f}x memory",
            target="near 10x",
            verdict="met" if growth < 15 else "missed",
            memory=f"{peaks[1] / 2**20:.0f} MiB",
        )
    )


def run(bench: Bench) -> None:
    for benchmark in (demo, cifar, photographs, many_items, many_jobs):
        benchmark(bench)
