"""trace.json against the rules by which Perfetto reads Chrome's trace-event JSON."""

import json
import math
from collections import Counter, defaultdict

import pytest

from endings import ENDINGS, PLAIN, WORK, device, end_in, simulate

METADATA = {
    "process_name": ("name", str),
    "thread_name": ("name", str),
    "process_sort_index": ("sort_index", int),
    "thread_sort_index": ("sort_index", int),
}


def is_number(value):
    return type(value) in (int, float) and math.isfinite(value)


def nanoseconds(microseconds):
    assert is_number(microseconds) and microseconds >= 0
    return round(microseconds * 1000)


def check_nesting(slices):
    """Perfetto drops a slice that partly overlaps another on its thread."""
    ends = []
    for start, end in sorted(slices, key=lambda span: (span[0], -span[1])):
        ends = [later for later in ends if later > start]
        assert not ends or end <= ends[-1], f"a slice from {start} to {end} ns crosses the end of another"
        ends.append(end)


def checked_events(text):
    document = json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))
    assert list(document) == ["traceEvents"]
    threads, begun, named = defaultdict(list), {}, Counter()
    for event in document["traceEvents"]:
        kind, arguments = event["ph"], event.get("args", {})
        assert [type(event[key]) for key in ("pid", "tid", "name")] == [int, int, str], event
        assert kind in "XMCbei" and type(arguments) is dict, event
        if kind == "M":
            key, wanted = METADATA[event["name"]]
            assert type(arguments[key]) is wanted, event
            named[event["name"], event["pid"], event["tid"]] += 1
            continue
        start = nanoseconds(event["ts"])
        assert named["process_name", event["pid"], 0] == 1, event
        if kind == "X":
            assert named["thread_name", event["pid"], event["tid"]] == 1, event
            threads[event["pid"], event["tid"]].append((start, start + nanoseconds(event["dur"])))
        elif kind == "C":
            assert arguments and all(map(is_number, arguments.values())), event
        elif kind == "i":
            assert event["s"] in "gpt", event
        elif kind == "b":
            assert begun.setdefault((event["cat"], event["id"]), event) is event
        else:
            opening = begun.pop((event["cat"], event["id"]))
            assert (opening["name"], opening["pid"]) == (event["name"], event["pid"]) and opening["ts"] <= event["ts"]
    assert not begun
    for slices in threads.values():
        check_nesting(slices)
    return document["traceEvents"]


def events_of(run):
    return checked_events((run.out / "trace.json").read_bytes().decode())


def test_the_rules_tell_nesting_from_overlap():
    check_nesting([(0, 9), (0, 4), (4, 9), (9, 9), (9, 12)])
    with pytest.raises(AssertionError, match="crosses"):
        check_nesting([(0, 9), (2, 3), (4, 10)])


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_ending_leaves_a_trace_that_keeps_the_rules(triroute, root, ending):
    run = end_in(ending, triroute, root)
    events, report = events_of(run), run.report
    assert sum(event["ph"] == "b" for event in events) == len(report["routes"])
    if report["routes"]:
        microseconds = {"s": 1e6, "ticks": 1e3}[report["units"]["time"]] * report["time"]["value"]
        end = max(event["ts"] + event["dur"] for event in events if event["ph"] == "X")
        assert end == pytest.approx(microseconds, abs=1)


def test_wide_commands_that_share_the_cores_keep_the_rules(triroute):
    wide = PLAIN | {"id": "wide", "cores": 2, "output": "wide.txt"}
    events = events_of(triroute.run([PLAIN | {"inputs": {"count": 40}}, wide], "--cores", 3).expect(0))
    assert sum(event["args"]["items"] for event in events if event.get("cat") == "compute") == 43


def test_a_trace_too_long_for_a_span_a_chunk_keeps_the_rules(triroute):
    names = [f"job{number}" for number in range(450)]
    jobs = [WORK | {"id": name, "count": 640} for name in names]
    run = simulate(
        triroute, jobs, [device("cpu", 1e-7, names, slots=3), device("gpu0", 3e-8, names)], "--effort", "quick"
    )
    assert any(event["args"].get("chunks", 0) > 1 for event in events_of(run.expect(0)) if event["ph"] == "X")
