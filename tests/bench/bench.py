"""Measures ibsmd beside OpenSM on ibsim, and prints the figures as Markdown."""

import argparse
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

from bandwidth import JOB_HOSTS, LARGEST_DUMPED, measure_history, measure_job
from lab import cabling
from lab.simulator import LabError, Simulator
from limits import POLL_SECONDS, measure_counters, measure_limits
from managers import BUILD, OPENSM_FLAGS, Manager, port_guid, time_query
from offline import measure_offline
from plot import repair_plot, share_plot

RADIX_BY_HOSTS = {radix ** 3 // 4: radix for radix in range(4, 50, 2)}
MANAGERS = ("ibsmd", "OpenSM")
PARTS = ("cold", "repair", "restart", "paths", "query", "tenants", "jobs", "history", "limits",
         "counters", "offline", "plan", "model")
OWN_FABRIC_PARTS = ("limits", "counters", "offline", "model")
QUERY_REPEATS = 9
TENANT_HOSTS = 512
SNAPSHOT_REQUEST = b'{"version": 1, "request": "snapshot"}\n'

# For each part its title, its method and its columns after the number of hosts.
TABLES = {
    "cold": ("Cold start", "From the start of the process to its last Set.",
             "manager", "ms", "SMPs", "table blocks", "peak MB", "processor s"),
    "repair": ("Repair", "From the change in the simulator to the last table block, and to the "
               "last Set. ibtracert then checks the routes between the first leaf and the last.",
               "event", "manager", "routed ms", "done ms", "SMPs", "table blocks"),
    "restart": ("Restart", "A new process on the running fabric, to its last Set.",
                "manager", "ms", "SMPs", "table blocks"),
    "paths": ("Path queries", "One host asks for every other in turn, 32 at a time, for 2 s.",
              "manager", "queries a second", "processor us a query"),
    "query": ("ibsmquery", f"The whole command, {QUERY_REPEATS} times, while one client has "
              "stalled in its request and another does not read its answer.",
              "command", "median ms", "worst ms"),
    "tenants": ("Tenants", f"The whole ibsmquery command for up to {TENANT_HOSTS} hosts, "
                f"{QUERY_REPEATS} times, with the default partition closed.",
                "command", "median ms", "worst ms", "SMPs", "table blocks"),
    "jobs": ("A job", f"One ring through up to {JOB_HOSTS} random hosts.",
             "manager", "share", "mean flow share", "job add, median ms"),
    "history": ("History", "40% of one tier's switches come late, and 20 s pass.",
                "history", "manager", "shift_bw", "random_bw", "busiest_link"),
    "limits": ("Beside the limit", "Medians of ibsmd's time to its last Set, and of a client "
               "that sends the same SMPs, 64 at a time, and does nothing else.",
               "event", "SMPs", "ibsmd ms", "replay ms", "times the replay"),
    "counters": ("Counters", f"One poll of all ports at counter-interval = {POLL_SECONDS}, and the "
                 "median time for a pulled cable.", "poll s", "repair ms, no polling",
                 "repair ms, polling", "peak MB"),
    "offline": ("Commands on files", "Medians.", "command", "s", "peak MB"),
    "plan": ("Planning", "ibsm's is from bench_plan. OpenSM's routing step is its longest pause "
             "between two SMPs before the first table block.", "ibsm ms", "OpenSM ftree ms"),
}


def cell(value):
    if isinstance(value, float):
        decimals = (value < 100) + (value < 10)
        return f"{value:,.{decimals}f}"
    return f"{value:,}" if isinstance(value, int) else value or "-"


def print_table(part, rows):
    title, method, *columns = TABLES[part]
    lines = [["hosts", *columns]] + [[cell(value) for value in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    is_text = [isinstance(value, str) for value in rows[0]]
    lines.insert(1, ["-" * (width - 1) + ("-" if text else ":")
                     for width, text in zip(widths, is_text)])
    print(f"\n## {title}\n\n{method}\n")
    for line in lines:
        print("|", " | ".join(word.ljust(width) if text else word.rjust(width)
                              for word, width, text in zip(line, widths, is_text)), "|")


def run_program(path, *arguments):
    return subprocess.run([BUILD / path, *map(str, arguments)], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def run_client(simulator, mode, path, host=0):
    """Returns the number of answers, and the seconds that they took."""
    count, seconds = simulator.run(BUILD / "tests/bench/client", mode, path, host=host).split()
    return int(count), float(seconds)


def check_routes(simulator, radix):
    """Between the first leaf's hosts and the last's, so that doing nothing cannot win."""
    near, far = simulator.hosts[:radix // 2], simulator.hosts[-radix // 2:]
    guids = [(hex(port_guid(a)), hex(port_guid(b))) for a in near for b in far]
    pairs = simulator.folder / "pairs"
    pairs.write_text("".join(f"{a} {b}\n{b} {a}\n" for a, b in guids))
    traces = simulator.diagnose("ibtracert", "--Guid", "--ports-file", pairs)
    if len(re.findall("^To ", traces, re.M)) != 2 * len(guids):
        raise LabError(f"a route is broken: {traces[-400:]}")


def measure_repairs(simulator, manager, radix):
    leaf, host = simulator.hosts[-1].links[1][0].id, simulator.hosts[len(simulator.hosts) // 2].id
    core = simulator.nodes[-1].id
    for event, cause in (("cable down", partial(simulator.pull, leaf, radix)),
                         ("cable up", partial(simulator.plug, leaf, radix)),
                         ("host down", partial(simulator.console, f'Clear "{host}"')),
                         ("host up", partial(simulator.plug, host)),
                         ("switch down", partial(simulator.pull, core))):
        cost = manager.react_to(cause)
        check_routes(simulator, radix)
        yield event, cost


def measure_paths(simulator, manager):
    guids = simulator.folder / "guids"
    guids.write_bytes(b"".join(port_guid(host).to_bytes(8, "big") for host in simulator.hosts))
    cpu_seconds = manager.program.cpu_seconds()
    count, seconds = run_client(simulator, "paths", guids, host=-1)
    return count / seconds, (manager.program.cpu_seconds() - cpu_seconds) / count * 1e6


def measure_queries(simulator, ibsmd):
    with socket.socket(socket.AF_UNIX) as asking, socket.socket(socket.AF_UNIX) as reading:
        for client, request in ((asking, b"{"), (reading, SNAPSHOT_REQUEST)):
            client.connect(str(ibsmd.socket))
            client.sendall(request)
        if not re.match(rb'{"ok": ?true', reading.recv(64)):
            raise LabError("ibsmd has refused the stalling client's request")
        pair = simulator.hosts[0].name, simulator.hosts[-1].name
        for words in (["status"], ["nodes"], ["trace", *pair]):
            times = [time_query(ibsmd, *words) for _ in range(QUERY_REPEATS)]
            yield words[0], statistics.median(times), max(times)


def measure_tenants(simulator, manager):
    ibsmd, hosts = manager.program, f"node[1-{min(TENANT_HOSTS, len(simulator.hosts) - 1)}]"
    ibsmd.config.write_text("[partition default]\nlimited = all\n")
    time_query(ibsmd, "reload")
    commands = {"partition add": ["blue", "--index0", hosts], "isolation": [],
                "partition remove": ["blue"]}
    runs = defaultdict(list)
    for _ in range(QUERY_REPEATS):
        for command, words in commands.items():
            before, ms = manager.counts(), time_query(ibsmd, *command.split(), *words)
            after = manager.counts()
            runs[command].append((ms, after.smps - before.smps, after.blocks - before.blocks))
    for command, rows in runs.items():
        times, smps, blocks = zip(*rows)
        yield command, statistics.median(times), max(times), statistics.median(smps), max(blocks)


def measure_manager(hosts, name, options, rows):
    """Every part that runs on one fabric. Returns the cold start's counts."""
    radix = RADIX_BY_HOSTS[hosts]
    with Simulator(cabling.fat_tree(radix)) as simulator:
        manager = Manager(simulator, name)
        cold, counts = manager.start, manager.counts()
        rows["cold"].append((hosts, name, cold.ms, cold.smps, cold.blocks, manager.peak_mb(),
                             cold.cpu_seconds))
        check_routes(simulator, radix)
        if "paths" in options.parts:
            rows["paths"].append((hosts, name, *measure_paths(simulator, manager)))
        if "query" in options.parts and name == "ibsmd" and hosts == max(options.hosts):
            rows["query"] += [(hosts, *row) for row in measure_queries(simulator, manager.program)]
        if "jobs" in options.parts:
            rows["jobs"].append((hosts, name, *measure_job(simulator, manager, name)))
        if "restart" in options.parts:
            manager.program.stop()
            manager = Manager(simulator, name)
            cost = manager.start
            check_routes(simulator, radix)
            rows["restart"].append((hosts, name, cost.ms, cost.smps, cost.blocks))
        if "repair" in options.parts:
            rows["repair"] += [(hosts, event, name, cost.routed_ms, cost.ms, cost.smps, cost.blocks)
                               for event, cost in measure_repairs(simulator, manager, radix)]
        if "tenants" in options.parts and name == "ibsmd":
            rows["tenants"] += [(hosts, *row) for row in measure_tenants(simulator, manager)]
    return counts


def plan_ms(hosts):
    figures = run_program("tests/routing/bench_plan", RADIX_BY_HOSTS[hosts]).splitlines()[1]
    return float(figures.split()[3])


def measure_size(hosts, options, rows):
    starts = {}
    for name in options.managers if set(options.parts) - set(OWN_FABRIC_PARTS) else ():
        print(f"{name} on {hosts:,} hosts", file=sys.stderr)
        starts[name] = measure_manager(hosts, name, options, rows)
        if "history" in options.parts and hosts == LARGEST_DUMPED:
            rows["history"] += [(hosts, *row)
                                for row in measure_history(RADIX_BY_HOSTS[hosts], name)]
    if "limits" in options.parts and "ibsmd" in options.managers:
        rows["limits"] += [(hosts, *row) for row in measure_limits(RADIX_BY_HOSTS[hosts])]
    if "counters" in options.parts and "ibsmd" in options.managers and hosts == max(options.hosts):
        rows["counters"].append((hosts, *measure_counters(RADIX_BY_HOSTS[hosts])))
    if "plan" in options.parts and "OpenSM" in starts:
        rows["plan"].append((hosts, plan_ms(hosts), starts["OpenSM"].longest_pause / 1e6))


def report(options, rows):
    events = list(dict.fromkeys(row[1] for row in rows["repair"]))
    rows["repair"].sort(key=lambda row: (row[0], events.index(row[1])))
    for part in TABLES:
        if part in options.parts and rows[part]:
            print_table(part, rows[part])
    series = defaultdict(dict)
    for hosts, event, name, routed_ms, *_ in rows["repair"]:
        if event == "cable down":
            series[name][hosts] = routed_ms
    if series:
        options.plot.write_text(repair_plot(series))
        print(f"The plot is in {options.plot}", file=sys.stderr)


def plot_shares(options, rows):
    trials = defaultdict(dict)
    for hosts, name, share, *_ in rows["jobs"]:
        if share:
            trials[f"A job's ring, {hosts:,} hosts"][name] = share
    for hosts, history, name, shift_bw, *_ in rows["history"]:
        trials[f"Shifts, {hosts:,} hosts, {history}"][name] = shift_bw
    if trials:
        options.plot.with_name("shares.svg").write_text(share_plot("Share of line rate", trials))


def print_program(title, path, *arguments):
    print(f"\n## {title}\n\n```\n{run_program(path, *arguments)}```", flush=True)


def describe_setting(options):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}.")
    if "OpenSM" in options.managers:
        print(f"OpenSM runs as `opensm {' '.join(OPENSM_FLAGS)}`, and ibsmd with its defaults.")


def read_options():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--hosts", nargs="+", type=int, choices=RADIX_BY_HOSTS, metavar="N",
                        default=[128, 1024, 3456, 11664],
                        help="sizes of three-level tree, each a radix^3 / 4 (%(default)s)")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, metavar="PART",
                        help=f"some of {', '.join(PARTS)} (all)")
    parser.add_argument("--managers", nargs="+", choices=MANAGERS, default=MANAGERS,
                        metavar="NAME", help="ibsmd or OpenSM (both)")
    parser.add_argument("--plot", type=Path, default=BUILD / "repair.svg", metavar="FILE",
                        help="where the plot of repair time goes (build-bench/repair.svg); "
                        "shares.svg goes beside it")
    parser.add_argument("--check-call", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def benchmark(options):
    rows = defaultdict(list)
    if "OpenSM" in options.managers and not shutil.which("opensm"):
        raise LabError("there is no opensm on PATH; --managers ibsmd does without")
    describe_setting(options)
    try:
        for hosts in sorted(set(options.hosts)):
            measure_size(hosts, options, rows)
        if "offline" in options.parts:
            rows["offline"] += measure_offline()
    finally:
        report(options, rows)
        plot_shares(options, rows)
    if "plan" in options.parts:
        radixes = [RADIX_BY_HOSTS[hosts] for hosts in sorted(options.hosts)]
        print_program("The router alone", "tests/routing/bench_plan", *radixes)
    if "model" in options.parts:
        print_program("Estimates for hardware, from the model", "tests/simulate/model_benchmark")


def main():
    options = read_options()
    try:
        if not options.check_call:
            benchmark(options)
    except (LabError, subprocess.SubprocessError) as error:
        sys.exit(f"benchmark: {error}")


if __name__ == "__main__":
    main()
