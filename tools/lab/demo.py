"""Runs ibsmd on a simulated fabric, pulls a cable, and shows the route before and after."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

from lab import cabling
from lab.cabling import End, Node
from lab.simulator import Ibsmd, LabError, Simulator

RADIX = 8
EXPLORING = """\
Type an ibsmquery command (health, nodes, trace A B, events; help lists them), or:
  pull NODE [PORT]   pull one cable, or all of a node's
  plug NODE [PORT]   put it back
  quit"""


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def read_capture(path: str) -> str:
    """ibsmquery reads a capture in any form, and prints the one that ibsim reads."""
    done = subprocess.run(["ibsmquery", "--file", path, "topology"], stdout=subprocess.PIPE,
                          text=True)
    if done.returncode:
        raise LabError(f"cannot simulate {path}")
    return done.stdout


def slow_to_hdr(topology: str) -> str:
    """ibsim would run a link whose speed it does not know at SDR."""
    too_fast = re.compile(r"(?<=\dx)(NDR|XDR)$", re.M)
    if speeds := sorted(set(too_fast.findall(topology))):
        print(f"Note: ibsim cannot show {' or '.join(speeds)}, so those links run at HDR here. "
              "`ibsmquery --file CAPTURE links` shows their real rates.")
    return too_fast.sub("HDR", topology)


def ask(manager: Ibsmd, *words: str) -> str:
    answer = manager.query(*words)
    if answer.returncode:
        raise LabError(f"ibsmquery {words[0]} failed: {answer.stdout}{answer.stderr}")
    return answer.stdout


def show(manager: Ibsmd, *words: str) -> None:
    heading(f"ibsmquery {shlex.join(words)}")
    print(ask(manager, *words), end="")


def handle_of(node: Node, nodes: list[Node]) -> str:
    """Its name, unless that would not do on a command line."""
    unique = sum(other.name.lower() == node.name.lower() for other in nodes) == 1
    return node.name if unique and node.name[:1].isalpha() else f"{node.guid:#018x}"


def spare_cable(simulator: Simulator, manager: Ibsmd, pair: list[str]) -> End | None:
    """A cable on the pair's route that the fabric can do without."""
    by_guid = {node.guid: node for node in simulator.nodes}
    whole = len(cabling.reachable(simulator.hosts[0]))
    for hop in reversed(json.loads(ask(manager, "--json", "trace", *pair))["forward"][1:-1]):
        end = by_guid[int(hop["from"]["guid"], 16)], hop["from"]["port"]
        if len(cabling.reachable(simulator.hosts[0], without=end)) == whole:
            return end
    return None


def show_repair(simulator: Simulator, manager: Ibsmd) -> None:
    near = simulator.hosts[0]
    others = cabling.reachable(near)[1:]
    far = ([node for node in others if node.is_host() and len(node.links) == 1] or others)[-1]
    pair = [handle_of(node, simulator.nodes) for node in (near, far)]
    show(manager, "trace", *pair)
    if not (cable := spare_cable(simulator, manager, pair)):
        heading("No cable on that route has a way round it, so none is pulled")
        return
    heading(f"Pulling the cable at port {cable[1]} of {cable[0].name}")
    manager.skip_log()
    simulator.pull(cable[0].id, cable[1])
    for pattern in ("link down", r"sweep \d+ \("):
        print(manager.await_line(pattern)[0], end="")
    show(manager, "trace", *pair)


def move_cable(simulator: Simulator, verb: str, words: list[str]) -> None:
    named = [node for node in simulator.nodes if words[:1] in ([node.name], [f"{node.guid:#018x}"])]
    if len(named) != 1 or len(words) > 2:
        raise ValueError(f"{verb} takes one node's name or GUID, and perhaps a port")
    if words[1:] and words[1] not in map(str, named[0].links):
        raise ValueError(f"{named[0].name} has no cable at port {words[1]}")
    move = simulator.pull if verb == "pull" else simulator.plug
    move(named[0].id, *map(int, words[1:]))


def explore(simulator: Simulator, manager: Ibsmd) -> None:
    heading("The fabric stays up")
    print(f"From another terminal: {shutil.which('ibsmquery')} --socket {manager.socket} status")
    print(EXPLORING)
    while True:
        try:
            words = shlex.split(input("\ndemo> "))
            if words == ["quit"]:
                return
            if words[:1] in (["pull"], ["plug"]):
                move_cable(simulator, words[0], words[1:])
            elif words:
                subprocess.run(["ibsmquery", "--socket", manager.socket, *words],
                               stdin=subprocess.DEVNULL)
        except ValueError as error:
            print(error)
        except EOFError:
            if sys.stdin.isatty():
                return
            print("\nWith no terminal, it stays up until SIGINT or SIGTERM.", flush=True)
            signal.pause()


def demonstrate(capture: str | None, stay: bool) -> None:
    topology = slow_to_hdr(read_capture(capture)) if capture else cabling.fat_tree(RADIX)
    with Simulator(topology) as simulator:
        heading(f"Starting ibsmd on a simulation of {capture or 'a fat tree'}")
        manager = Ibsmd(simulator)
        manager.await_line("SUBNET UP|subnet degraded")
        print(manager.log(), end="")
        show(manager, "status")
        show_repair(simulator, manager)
        if stay:
            explore(simulator, manager)
        if manager.stop():
            raise LabError(f"ibsmd failed:\n{manager.log()[-2000:]}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/demo", add_help=False)
    parser.add_argument("capture", nargs="?")
    parser.add_argument("--stay", action="store_true")
    arguments = parser.parse_args()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        demonstrate(arguments.capture, arguments.stay)
    except KeyboardInterrupt:
        return 130
    except (LabError, OSError, subprocess.TimeoutExpired) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
