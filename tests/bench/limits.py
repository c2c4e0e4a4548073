"""ibsmd's times beside those of a bare client that sends the same SMPs and does nothing else."""

import json
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab import cabling
from lab.simulator import LabError, Simulator
from managers import BUILD, Cost, Manager, time_query

MAD_SIZE = 256
STARTS, EVENTS = 3, 7
POLL_SECONDS, FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 8, 5, 600


def pull_and_plug(simulator: Simulator, manager: Manager, radix: int) -> Iterator[tuple[str, Cost]]:
    leaf, core = simulator.hosts[-1].links[1][0].id, simulator.nodes[-1].id
    yield "cable down", manager.react_to(partial(simulator.pull, leaf, radix))
    yield "cable up", manager.react_to(partial(simulator.plug, leaf, radix))
    yield "core switch down", manager.react_to(partial(simulator.pull, core))
    manager.react_to(partial(simulator.plug, core))
    # Three losses within a minute would hold these links down.
    time_query(manager.program, "acknowledge", "--all")


def replay_ms(simulator: Simulator, record: Path, cost: Cost) -> float:
    part = simulator.folder / "part"
    with record.open("rb") as whole:
        whole.seek(cost.smps_before * MAD_SIZE)
        part.write_bytes(whole.read(cost.smps * MAD_SIZE))
    return 1000 * float(simulator.run(BUILD / "tests/bench/client", "replay", part).split()[1])


def measure_replays(radix: int) -> dict[str, list[float]]:
    """Recording costs time, so it has a run of its own."""
    times: dict[str, list[float]] = defaultdict(list)
    with Simulator(cabling.fat_tree(radix)) as simulator:
        first, second = simulator.folder / "first", simulator.folder / "second"
        cold = Manager(simulator, "ibsmd", record=first)
        cold.program.stop()
        manager = Manager(simulator, "ibsmd", record=second)
        events = dict(pull_and_plug(simulator, manager, radix))
        manager.program.stop()
        for _ in range(STARTS):
            times["restart"].append(replay_ms(simulator, second, manager.start))
            with Simulator(cabling.fat_tree(radix)) as blank:
                times["cold start"].append(replay_ms(blank, first, cold.start))
        for event in "cable down", "core switch down":
            times[event] = [replay_ms(simulator, second, events[event]) for _ in range(EVENTS)]
    return times


def measure_limits(radix: int) -> Iterator[tuple[str, int, float, float | None, float | None]]:
    costs: dict[str, list[Cost]] = defaultdict(list)
    for run in range(STARTS):
        with Simulator(cabling.fat_tree(radix)) as simulator:
            manager = Manager(simulator, "ibsmd")
            costs["cold start"].append(manager.start)
            manager.program.stop()
            manager = Manager(simulator, "ibsmd")
            costs["restart"].append(manager.start)
            for _ in range(EVENTS if run == 0 else 0):
                for event, cost in pull_and_plug(simulator, manager, radix):
                    costs[event].append(cost)
    replays = measure_replays(radix)
    for event, runs in costs.items():
        ms = statistics.median(cost.ms for cost in runs)
        replay = statistics.median(replays[event]) if event in replays else None
        yield (event, int(statistics.median(cost.smps for cost in runs)), ms, replay,
               ms / replay if replay else None)


def await_counters(manager: Manager) -> float:
    """The seconds from the first port that has been read to the last."""
    began, limit = None, time.monotonic() + LONGEST_POLL_SECONDS
    while (asked := time.monotonic()) < limit:
        answer = json.loads(manager.program.query("--json", "counters").stdout)
        began = began or (asked if answer["ports_read"] else None)
        if began and answer["ports_read"] == answer["ports"]:
            return asked - began
        time.sleep(0.1)
    raise LabError("some counters were never read")


def measure_counters(radix: int) -> tuple[float, float, float, float]:
    """Repairs with and without polling take turns, as the machine's speed drifts."""
    repairs: dict[int, list[float]] = {0: [], POLL_SECONDS: []}
    with Simulator(cabling.fat_tree(radix)) as simulator:
        (simulator.home_of(0) / "ibsmd.conf").write_text("counter-interval = 0\n")
        manager = Manager(simulator, "ibsmd")
        manager.resting_share = 1
        leaf, seconds = simulator.hosts[-1].links[1][0].id, None
        for interval in [POLL_SECONDS, 0] * STARTS:
            manager.program.config.write_text(f"counter-interval = {interval}\n")
            time_query(manager.program, "reload")
            seconds = seconds or await_counters(manager)
            time.sleep(FIRST_POLL_SECONDS if interval else 1)
            for _ in range(STARTS):
                repairs[interval].append(manager.react_to(partial(simulator.pull, leaf, radix)).ms)
                manager.react_to(partial(simulator.plug, leaf, radix))
                time_query(manager.program, "acknowledge", leaf)
        return (seconds, statistics.median(repairs[0]), statistics.median(repairs[POLL_SECONDS]),
                manager.peak_mb())
