"""Scheduling problems, and the peers that the planner is compared with."""

import bisect
import csv
import math
import random
from dataclasses import dataclass, field
from pathlib import Path

import highspy
import numpy as np


@dataclass
class Job:
    times: dict[int, float]  # by device
    energies: dict[int, float] = field(default_factory=dict)
    needs: dict[int, float] = field(default_factory=dict)  # the transfer from each earlier job


@dataclass
class Instance:
    slots: list[int]
    jobs: list[Job]


def read_makespan(path: Path) -> Instance:
    jobs, devices, _, *times = map(float, path.read_text().split())
    rows = np.reshape(times, (int(jobs), int(devices))).tolist()
    return Instance([1] * int(devices), [Job(dict(enumerate(row))) for row in rows])


def read_assignment(path: Path) -> Instance:
    """Cost is energy, and weight over capacity is time, so the deadline is 1."""
    devices, jobs, *numbers = map(int, path.read_text().split())
    costs, weights = np.reshape(numbers[:-devices], (2, devices, jobs)).transpose(0, 2, 1)
    rows = zip((weights / numbers[-devices:]).tolist(), costs.tolist(), strict=True)
    return Instance([1] * devices, [Job(dict(enumerate(times)), dict(enumerate(cost))) for times, cost in rows])


def read_heft_example(folder: Path) -> Instance:
    def table(name: str) -> list[list[float]]:
        rows = list(csv.reader((folder / name).read_text().splitlines()))
        return [[float(cell) for cell in row[1:]] for row in rows[1:]]

    transfers = table("heft_task_connectivity.csv")
    jobs = [
        Job(dict(enumerate(times)), needs={before: row[index] for before, row in enumerate(transfers) if row[index]})
        for index, times in enumerate(table("heft_task_exe_time.csv"))
    ]
    return Instance([1] * len(jobs[0].times), jobs)


def read_factorisation(path: Path) -> Instance:
    rows = [line.replace(",", " ").split() for line in path.read_text().splitlines()]
    position = {row[0]: index for index, row in enumerate(rows)}
    jobs = [
        Job(
            {device: float(time) for device, time in enumerate(row[1:3]) if float(time) >= 0},
            needs={position[name]: 0 for name in row[3:]},
        )
        for row in rows
    ]
    return Instance([16, 2], jobs)


def random_graph(seed: int, jobs: int, slots: list[int]) -> Instance:
    dice = random.Random(seed)
    instance = Instance(slots, [])
    for index in range(jobs):
        earlier = range(max(0, index - 1000), index)
        needs = dice.sample(earlier, min(index, dice.randint(0, 2)))
        times = {device: float(dice.randint(1, 30)) for device in range(len(slots))}
        instance.jobs.append(Job(times, needs={before: dice.randint(0, 20) for before in needs}))
    return instance


def highs(instance: Instance, seconds: float, deadline: float | None) -> float | None:
    """The least time that it finds for jobs without edges or, given a deadline, the least energy."""
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("time_limit", seconds)
    scale = deadline or sum(min(job.times.values()) for job in instance.jobs) / len(instance.slots)
    devices = range(len(instance.slots))
    chosen = [[solver.addBinary(obj=job.energies.get(device, 0)) for device in devices] for job in instance.jobs]
    end = solver.addVariable(ub=1) if deadline else solver.addVariable(obj=1)
    for choices in chosen:
        solver.addConstr(solver.qsum(choices) == 1)
    for device in devices:
        load = (job.times[device] / scale * on[device] for job, on in zip(instance.jobs, chosen, strict=True))
        solver.addConstr(solver.qsum(load) <= end)
    solver.run()
    value = float(solver.getInfo().objective_function_value)
    return None if math.isinf(value) else value * (1 if deadline else scale)


def ready_time(job: Job, device: int, placed: dict[int, tuple[int, float]]) -> float:
    """`placed` has the device and finish of each job that it needs."""
    arrivals = (placed[before][1] + (time if placed[before][0] != device else 0) for before, time in job.needs.items())
    return max(arrivals, default=0)


def first_gap(busy: list[tuple[float, float]], ready: float, length: float) -> float:
    for start, finish in busy:
        if ready + length <= start:
            break
        ready = max(ready, finish)
    return ready


def heft(instance: Instance) -> float:
    """Heterogeneous Earliest Finish Time (Topcuoglu, Hariri and Wu, 2002), with insertion."""
    ranks = [0.0] * len(instance.jobs)
    for index, job in reversed(list(enumerate(instance.jobs))):
        ranks[index] += float(np.average(list(job.times.values()), weights=[instance.slots[on] for on in job.times]))
        for before, transfer in job.needs.items():
            ranks[before] = max(ranks[before], ranks[index] + transfer)

    busy: list[list[list[tuple[float, float]]]] = [[[] for _ in range(slots)] for slots in instance.slots]
    placed: dict[int, tuple[int, float]] = {}
    for index in sorted(range(len(ranks)), key=lambda index: -ranks[index]):
        job = instance.jobs[index]
        finish, device, slot = min(
            (first_gap(periods, ready_time(job, device, placed), time) + time, device, slot)
            for device, time in job.times.items()
            for slot, periods in enumerate(busy[device])
        )
        bisect.insort(busy[device][slot], (finish - job.times[device], finish))
        placed[index] = device, finish
    return max(finish for _, finish in placed.values())


def graph_bound(instance: Instance) -> float:
    """For two devices: the longest chain at best, or all the work shared out perfectly, whichever takes longer."""
    finishes: list[float] = []
    for job in instance.jobs:
        finishes.append(min(job.times.values()) + max((finishes[before] for before in job.needs), default=0))
    loads = np.array([[job.times.get(device, np.inf) for device in (0, 1)] for job in instance.jobs]) / instance.slots
    shared = max((loads * [price, 1 - price]).min(axis=1).sum() for price in np.linspace(0, 1, 2001)[1:-1])
    return max(*finishes, float(shared))


def exhaustive(instance: Instance) -> float:
    """The least time on devices of one slot. Any plan can be listed in the order in which its jobs finish."""

    def extend(placed: dict[int, tuple[int, float]], free: list[float], best: float) -> float:
        if len(placed) == len(instance.jobs):
            return max(free)
        for index, job in enumerate(instance.jobs):
            if index in placed or not job.needs.keys() <= placed.keys():
                continue
            for device, time in job.times.items():
                finish = max(free[device], ready_time(job, device, placed)) + time
                if max(free) <= finish < best:
                    after = [finish if other == device else until for other, until in enumerate(free)]
                    best = min(best, extend({**placed, index: (device, finish)}, after, best))
        return best

    return extend({}, [0] * len(instance.slots), math.inf)
