"""The trials of route quality. Both managers' tables are read back and rated alike."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Iterator

from lab import cabling
from lab.simulator import LabError, Simulator
from managers import BUILD, Manager, time_query

LARGEST_DUMPED = 1024
JOB_HOSTS, JOB_REPEATS = 512, 9
LATE_SHARE, HEALING_SECONDS = 0.4, 20


def rate(simulator: Simulator, *words: str) -> dict[str, float]:
    capture, tables = simulator.folder / "capture", simulator.folder / "tables"
    capture.write_text(simulator.diagnose("ibnetdiscover"))
    tables.write_text(simulator.diagnose("dump_fts", "-n"))
    command = [str(BUILD / "tools/ibsmquery"), "--json", "--file", str(capture), *words,
               "--tables", str(tables)]
    answer = subprocess.run(command, text=True, capture_output=True, check=False)
    if not answer.stdout:
        raise LabError(f"ibsmquery {words[0]} failed: {answer.stderr}")
    figures: dict[str, float] = json.loads(answer.stdout)
    return figures


def measure_job(simulator: Simulator, manager: Manager, name: str) -> tuple[float | None, ...]:
    """One ring through random hosts, of which only ibsmd can be told."""
    hosts = random.Random(1).sample(simulator.hosts, min(JOB_HOSTS, len(simulator.hosts)))
    ring, times = ",".join(host.name for host in hosts), []
    for _ in range(JOB_REPEATS if name == "ibsmd" else 0):
        time_query(manager.program, "job", "remove", "ring")
        times.append(time_query(manager.program, "job", "add", "ring", "--hosts", ring))
    is_rated = len(simulator.hosts) <= LARGEST_DUMPED
    shares = rate(simulator, "load", "--hosts", ring) if is_rated else {}
    if times:
        time_query(manager.program, "job", "remove", "ring")
    return (shares.get("share"), shares.get("mean_flow_share"),
            statistics.median(times) if times else None)


def measure_history(radix: int, name: str) -> Iterator[tuple[str | float, ...]]:
    for history, tier in (("cold", None), ("late leaves", "leaf"), ("late spines", "spine")):
        with Simulator(cabling.fat_tree(radix)) as simulator:
            # The manager's own leaf and one spine above it must be there from the start.
            others = [node for node in simulator.nodes if tier and node.name.startswith(tier)][1:]
            late = random.Random(1).sample(others, int(LATE_SHARE * len(others)))
            for node in late:
                simulator.pull(node.id)
            Manager(simulator, name)
            for node in late:
                simulator.plug(node.id)
            time.sleep(HEALING_SECONDS if late else 0)
            figures = rate(simulator, "check")
            yield history, name, figures["shift_bw"], figures["random_bw"], figures["busiest_link"]
