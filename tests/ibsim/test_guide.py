"""
Runs the commands of docs/guide.md, docs/json.md and README.md, and compares what they print. With
IBSM_REWRITE_GUIDE=1 it writes their output into the pages instead.
"""

import json
import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from case import needs_ibsim
from lab import cabling
from lab.cabling import Node
from lab.simulator import Ibsmd, Simulator, wait_until

ROOT = Path(__file__).resolve().parents[2]
STEP = re.compile(r"^<!-- scene: (.*) -->$|^    \$ (.*)\n((?:\n*    (?!\$ ).*\n)*)", re.M)

PLAN = """From,From Port,To,To Port,Rack
leaf1,1,gpu01 mlx5_0,1,A1
leaf1,2,gpu03 mlx5_0,1,A1
leaf1,3,gpu02 mlx5_0,1,A1
"""

QUESTIONS = ["status", "health", "events --since 1d", "nodes", "links", "lids", "routes leaf1",
             "groups", "groups 0xc000", "partitions", "partitions red", "isolation", "jobs",
             "counters --all", "trace gpu01 gpu05", "path gpu01 gpu05", "users leaf1:6", "check",
             "whatif --without leaf2", "load", "map", "diff plan.csv", "report plan.csv",
             "drain spine1 leaf2 --reason why", "status", "undrain spine1 leaf2",
             "acknowledge --all", "job add j --hosts gpu[01,05]", "job remove j", "reroute",
             "partition add green gpu07", "partition remove green", "resweep", "reload",
             "forget --all"]


def pod():
    """ibsim gives a port the speed of its first cable, so the spare switch has some too."""
    leaves = [Node(f"leaf{i}", f"leaf{i}", True, 12) for i in range(1, 5)]
    spines = [Node(f"spine{i}", f"spine{i}", True, 12) for i in range(1, 5)]
    hosts = [Node(f"sm{i}", f"sm{i} mlx5_0", False, 1) for i in (1, 2)]
    for server in range(8):
        for rail in range(2):
            hosts.append(Node(f"gpu{server}-{rail}", f"gpu{server + 1:02} mlx5_{rail}", False, 1))
            cabling.join(hosts[-1], leaves[server // 4 * 2 + rail])
    for leaf in leaves:
        for spine in spines:
            cabling.join(leaf, spine)
    cabling.join(hosts[0], leaves[0])
    cabling.join(hosts[1], leaves[2])
    spare, crate = Node("spare", "spine4", True, 12), Node("crate", "crate", True, 12)
    for _ in leaves:
        cabling.join(spare, crate)
    nodes = hosts + leaves + spines + [spare, crate]
    for number, node in enumerate(nodes, 1):
        node.guid = 0x0200_0000_0000_0000 + (number << 8)
    return "\n".join(map(cabling.describe, nodes))


def steady(text):
    """Without what differs from run to run."""
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d(:[\d.]+)?", "DATE", text)
    return re.sub(r"by (\S+ \()?uid \d+\)?", "by USER", re.sub(r"\d+ s ago", "N s ago", text))


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


@needs_ibsim
class Guide(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.sim = Simulator(pod())
        self.addCleanup(self.sim.close)
        (self.sim.folder / "plan.csv").write_text(PLAN)
        (self.sim.folder / "opensm").mkdir()
        (self.sim.folder / "opensm/opensm.conf").write_text(
            "sm_priority 10\nrouting_engine ar_updn\n")

    def shell(self, command):
        script = ('ibsmquery() { if [ "$1" = import-opensm ]; then command ibsmquery "$@"; '
                  'else command ibsmquery --socket "$SOCKET" "$@"; fi; }; ' + command)
        done = subprocess.run(["bash", "-f", "-c", script], cwd=self.sim.folder, text=True,
                              env=os.environ | {"SOCKET": str(self.master.socket)}, check=False,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return done.stdout

    def until(self, command, text):
        wait_until(f"'{text}' from {command}", lambda: text in self.shell(f"ibsmquery {command}"))

    def set_errors(self, count):
        self.sim.console(f'PerformanceSet "leaf1"[6] PortCounters.SymbolErrorCounter={count}')

    def first_start(self):
        self.master = Ibsmd(self.sim, "--counter-interval", "1")
        self.master.await_line("SUBNET UP")
        self.until("status", "master, subnet up")

    def default_partition_closed(self):
        self.master.config.write_text("[partition default]\nlimited = all\n")

    def a_bad_cable(self):
        wait_until("a reading", lambda: json.loads(
            self.shell("ibsmquery --json counters leaf1:6"))["ports_read"])
        self.set_errors(9400)
        self.master.await_line("9400 new errors")

    def a_new_cable(self):
        self.sim.pull("leaf1", 6)
        self.master.await_line("link down")
        self.set_errors(0)
        self.sim.plug("leaf1", 6)
        self.master.await_line("link up")

    def a_new_switch(self):
        self.sim.pull("spine4")
        self.master.await_line("spine4 is gone")
        self.sim.pull("spare")
        for leaf in range(1, 5):
            self.sim.console(f'Link "spare"[{leaf}] "leaf{leaf}"[8]')
            self.master.await_line("link up")

    def a_standby(self):
        (self.sim.home_of(1) / "ibsmd.conf").write_text(self.master.config.read_text())
        Ibsmd(self.sim, "--counter-interval", "1", host=1).await_line("standing by")
        self.until("status | grep sm2", "current")

    def the_master_is_back(self):
        self.until("status", "master, subnet up")
        self.until("status | grep sm2", "standby")

    def play(self, step):
        if step[1]:
            getattr(self, step[1].replace(" ", "_"))()
            return step[0]
        lines = self.shell(step[2]).rstrip().splitlines()
        played = f"    $ {step[2]}\n" + "".join(f"    {line}".rstrip() + "\n" for line in lines)
        return step[0] if steady(played) == steady(step[0]) else played

    def check_page(self, path, least_steps=3):
        page = path.read_text()
        played, steps = STEP.subn(self.play, page)
        self.assertGreaterEqual(steps, least_steps)
        if os.environ.get("IBSM_REWRITE_GUIDE"):
            path.write_text(played)
        self.assertEqual(page, played)

    def test_the_readme(self):
        self.check_page(ROOT / "README.md")

    @unittest.skipUnless(shutil.which("jq"), "jq is not installed")
    def test_the_json_example(self):
        self.check_page(ROOT / "docs/json.md", least_steps=2)

    def test_the_guide_and_then_the_json_keys(self):
        self.check_page(ROOT / "docs/guide.md")
        manual = (ROOT / "docs/json.md").read_text() + (ROOT / "docs/cabling.md").read_text()
        for question in QUESTIONS:
            keys = keys_in(json.loads(self.shell(f"ibsmquery --json {question}")))
            self.assertEqual([key for key in keys if f"`{key}`" not in manual], [], question)
