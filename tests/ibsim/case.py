"""What the runs on ibsim share: a fresh fabric, and its state as infiniband-diags read it back."""

import os
import re
import shutil
import unittest
from pathlib import Path
from typing import NamedTuple

from lab import cabling
from lab.simulator import Ibsmd, Simulator

os.environ["ASAN_OPTIONS"] = (
    f"verify_asan_link_order=0:suppressions='{Path(__file__).resolve().with_name('asan.supp')}'")

needs_ibsim = unittest.skipUnless(shutil.which("ibsim") and shutil.which("iblinkinfo"),
                                  "ibsim or infiniband-diags is not installed")

LINK = re.compile(r'0x\w+ " *(\w+)" +(\d+) +(\d+)\[ *\] ==\(.*?(\w+)/ *LinkUp\)==> +'
                  r'0x\w+ +\d+ +\d+\[ *\] "(\w+)"')


class Reading(NamedTuple):
    lids: dict  # by node
    neighbours: dict  # by node and port
    states: set  # that the ports with a link are in
    tables: dict  # by switch, the port for each LID

    def route(self, source, target):
        """The nodes on the way, as far as it goes."""
        way = [source] if source in self.tables else [source, self.neighbours[source, 1]]
        while way[-1] in self.tables and way[-1] not in way[:-1]:
            port = self.tables[way[-1]].get(self.lids[target])
            if port == 0:
                break
            way.append(self.neighbours.get((way[-1], port), "nowhere"))
        return way


@needs_ibsim
class FabricCase(unittest.TestCase):
    """On 16 hosts: node0 and node1 are on leaf0, whose ports 3 and 4 lead to spine0 and spine1."""

    def setUp(self):
        self.sim = Simulator(cabling.fat_tree(4))
        self.addCleanup(self.sim.close)

    def start(self, *flags, **where):
        manager = Ibsmd(self.sim, *flags, **where)
        self.addCleanup(self.assert_ends_cleanly, manager)
        return manager

    def assert_ends_cleanly(self, manager):
        if manager.process.poll() is None:
            self.assertEqual(manager.stop(), 0, manager.log())
        self.assertFalse(re.search("Sanitizer|runtime error", manager.log()), manager.log())

    def bring_up(self, *flags, **where):
        manager = self.start(*flags, **where)
        manager.await_line("SUBNET UP")
        return manager

    def read(self):
        links = LINK.findall(self.sim.diagnose("iblinkinfo", "--line"))
        dumps = re.split(r"Unicast lids .*\((\w+)\):", self.sim.diagnose("dump_fts", "-n"))
        return Reading(
            lids={node: int(lid) for node, lid, _, _, _ in links},
            neighbours={(node, int(port)): far for node, _, port, _, far in links},
            states={state for _, _, _, state, _ in links},
            tables={switch: {int(lid, 16): int(port)
                             for lid, port in re.findall(r"^(0x\w+) (\d+)", dump, re.M)}
                    for switch, dump in zip(dumps[1::2], dumps[2::2])})

    def assert_sound(self, absent=0):
        """Every port is Active, and every node reaches every other. Returns the reading."""
        fabric = self.read()
        self.assertEqual(fabric.states, {"Active"})
        self.assertEqual(len(set(fabric.lids.values()) - {0}), len(self.sim.nodes) - absent)
        self.assertEqual([(a, b) for a in fabric.lids for b in fabric.lids
                          if a != b and fabric.route(a, b)[-1] != b], [])
        return fabric

    def await_sweep(self, manager, news):
        """Waits for that line and for the end of its sweep. Returns the blocks written."""
        manager.await_line(news)
        return int(manager.await_line(r"sweep \d+ .* (\d+) table blocks?")[1])

    def assert_mends_a_cable(self, manager):
        self.sim.pull("leaf5", 3)
        self.assertGreater(self.await_sweep(manager, "link down"), 0)
        self.assert_sound()
