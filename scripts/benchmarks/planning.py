"""How good the plans are, and what they cost, beside HiGHS, HEFT and exhaustive search."""

import csv
import json
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import scheduling
from benchmarks.harness import Bench, Command, Row
from benchmarks.scheduling import Instance

SOLVER_SECONDS = 1.0


def plan_command(bench: Bench, instance: Instance, *arguments: str, count: int = 1) -> Command:
    """The command that plans the instance as abstract jobs on a simulated machine."""
    devices = [
        {
            "id": f"gpu{device - 1}" if device else "cpu",
            "class": "gpu" if device else "cpu",
            "slots": slots,
            "costs": {
                f"j{index}": {"time": job.times[device], "energy": job.energies.get(device, 0)}
                for index, job in enumerate(instance.jobs)
                if device in job.times
            },
        }
        for device, slots in enumerate(instance.slots)
    ]
    transfers = [
        {"from": f"j{before}", "to": f"j{index}", "time": time}
        for index, job in enumerate(instance.jobs)
        for before, time in job.needs.items()
        if time
    ]
    machine = Path(tempfile.mkdtemp(dir=bench.scratch)) / "machine.json"
    machine.write_text(json.dumps({"devices": devices, "transfers": transfers}))
    jobs = [
        {"id": f"j{index}", "kind": "abstract", "count": count, "after": [f"j{before}" for before in job.needs]}
        for index, job in enumerate(instance.jobs)
    ]
    return bench.command({"name": "plans", "jobs": jobs}, "--machine", str(machine), "--json", *arguments, verb="plan")


def plan(bench: Bench, instance: Instance, *arguments: str, count: int = 1) -> Any:
    return json.loads(plan_command(bench, instance, *arguments, count=count)(exits=(0, 3)))


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def excess(gaps: Sequence[float]) -> str:
    return f"{statistics.mean(gaps):.2%} on average, {max(gaps):.2%} at worst"


def slowest(plans: Sequence[Any]) -> str:
    return f"in at most {max(each['planning_time'] for each in plans):.2f} s"


def solver_excess(instances: Sequence[Instance], best: Sequence[float], deadline: float | None) -> str:
    found = [scheduling.highs(instance, SOLVER_SECONDS, deadline) for instance in instances]
    gaps = [value / known - 1 for value, known in zip(found, best, strict=True) if value is not None]
    unsolved = f", {len(found) - len(gaps)} unsolved" if len(gaps) < len(found) else ""
    return f"HiGHS {excess(gaps) if gaps else 'found nothing'}{unsolved}"


def best_known(folder: Path, column: str) -> dict[Path, float]:
    with (folder / "best.csv").open() as table:
        return {folder / row["instance"]: float(row[column]) for row in csv.DictReader(table)}


def least_time(bench: Bench) -> None:
    work = "Least time, 512 x 16: above the best published"
    if not (folder := bench.public_data(work, "plans/makespan")):
        return
    best = best_known(folder, "best_published")
    instances = [scheduling.read_makespan(path) for path in best]
    plans = [plan(bench, instance, "--effort", "best") for instance in instances]
    gaps = [each["time"]["value"] / known - 1 for each, known in zip(plans, best.values(), strict=True)]
    bench.add(
        Row(
            work,
            triroute=f"{excess(gaps)}, {slowest(plans)}",
            peer=solver_excess(instances, list(best.values()), None),
            target="0.3%, 0.6%",
            verdict=verdict(statistics.mean(gaps) <= 0.003 and max(gaps) <= 0.006),
        )
    )


def least_energy(bench: Bench) -> None:
    work = "Least energy under a deadline: above the optimum"
    if not (folder := bench.public_data(work, "plans/energy")):
        return
    best = best_known(folder, "optimum")
    instances = [scheduling.read_assignment(path) for path in best]
    arguments = "--effort", "best", "--objective", "energy", "--deadline", "1 s"
    plans = [plan(bench, instance, *arguments) for instance in instances]
    gaps = [each["energy"]["value"] / known - 1 for each, known in zip(plans, best.values(), strict=True)]
    feasible = sum(each["verdict"] == "fits" for each in plans)
    met = feasible == len(plans) and statistics.mean(gaps) <= 0.004
    bench.add(
        Row(
            work,
            triroute=f"{excess(gaps)}, {feasible} of {len(plans)} feasible, {slowest(plans)}",
            peer=solver_excess(instances, list(best.values()), 1),
            target="0.4%, all feasible",
            verdict="WRONG" if feasible == len(plans) and min(gaps) < -1e-9 else verdict(met),
        )
    )


def graphs(bench: Bench) -> None:
    if not (folder := bench.public_data("Job graphs", "plans/graphs")):
        return
    example = scheduling.read_heft_example(folder)
    time = plan(bench, example, "--effort", "best")["time"]["value"]
    peer = f"HEFT {scheduling.heft(example):g}"
    bench.add(Row("HEFT's example", f"{time:g}", peer, target="73", verdict=verdict(time == 73)))

    instances = [scheduling.read_factorisation(path) for path in sorted(folder.glob("s*.txt"))]
    plans = [plan(bench, instance, "--effort", "best") for instance in instances]
    ours = [each["time"]["value"] for each in plans]
    figures = list(zip(ours, map(scheduling.heft, instances), map(scheduling.graph_bound, instances), strict=True))
    # Where HEFT itself meets the bound there is no distance to close.
    closed = statistics.mean((heft - our) / (heft - bound) for our, heft, bound in figures if heft > bound * 1.000001)
    never_worse = all(our <= heft * 1.000001 for our, heft, _ in figures)
    bench.add(
        Row(
            "Job graphs: above the bound",
            triroute=f"{excess([our / bound - 1 for our, _, bound in figures])}, {slowest(plans)}",
            peer=f"HEFT {excess([heft / bound - 1 for _, heft, bound in figures])}",
            ratio=f"{closed:.0%} closed",
            target="50%, never worse",
            verdict=verdict(never_worse and closed >= 0.5),
        )
    )


def small_problems(bench: Bench) -> None:
    instances = [scheduling.random_graph(seed, jobs=5 + seed % 4, slots=[1, 1, 1]) for seed in range(40)]
    optimal = sum(plan(bench, each)["time"]["value"] == scheduling.exhaustive(each) for each in instances)
    count = f"{optimal} of {len(instances)} optimal"
    met = optimal == len(instances)
    bench.add(Row("Up to 8 jobs on 3 devices", count, "exhaustive search", target="all", verdict=verdict(met)))


def planning_time(bench: Bench, instance: Instance, effort: str, count: int = 1) -> float:
    command = plan_command(bench, instance, "--effort", effort, count=count)
    return statistics.median(float(json.loads(command())["planning_time"]) for _ in range(bench.rounds))


def cost_of_planning(bench: Bench) -> None:
    mix = scheduling.random_graph(1, jobs=3, slots=[64, 2, 1])
    thousand, million = (planning_time(bench, mix, "normal", count) for count in (1000, 1_000_000))
    bench.add(
        Row(
            "Planning 3 jobs at normal effort",
            triroute=f"{thousand * 1e3:.2f} ms for 1,000 items each, {million * 1e3:.2f} ms for 1,000,000",
            ratio=f"{million / thousand:.2f}x",
            target="under 10 ms, 1x",
            verdict=verdict(max(thousand, million) < 0.01 and million < 1.5 * thousand),
        )
    )
    few, many = (planning_time(bench, scheduling.random_graph(2, jobs, [16, 2]), "quick") for jobs in (10_000, 100_000))
    bench.add(
        Row(
            "Planning a graph at quick effort",
            triroute=f"{few:.3f} s for 10,000 jobs, {many:.3f} s for 100,000",
            ratio=f"{many / few:.1f}x",
            target="near 10x",
        )
    )


def run(bench: Bench) -> None:
    for benchmark in least_time, least_energy, graphs, small_problems, cost_of_planning:
        benchmark(bench)
