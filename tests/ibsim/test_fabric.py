"""Bringing a fabric up and keeping it up."""

import re

from case import FabricCase


class Fabric(FabricCase):
    def test_cold_start(self):
        self.assertEqual(self.read().states, {"Initialize"})
        manager = self.bring_up()
        self.assert_sound()
        self.assertIn("SUBNET UP: 20 switches, 16 adapter ports", manager.log())
        self.assertNotRegex(manager.log(), "warning|error")

    def test_cold_start_with_minhop(self):
        self.bring_up("--routing", "minhop")
        self.assertEqual(len(self.assert_sound().route("node0", "node15")), 7)

    def test_cold_start_while_five_switches_drop_a_tenth(self):
        lossy = ["leaf0", "leaf6", "spine1", "spine4", "core2"]
        for switch in lossy:
            self.sim.console(f'Error "{switch}" 10')
        manager = self.bring_up("--sweep-interval", "1")
        for switch in lossy:
            self.sim.console(f'Error "{switch}" 0')
        self.assert_sound()
        self.assertRegex(manager.query("--json", "status").stdout, r'"lost_smps": [1-9]')

    def test_tables_return_with_the_cable(self):
        manager = self.bring_up()
        before = self.assert_sound()
        self.assert_mends_a_cable(manager)
        self.assertRegex(manager.log(), r"link down: .*leaf5\[3\]")
        self.sim.plug("leaf5", 3)
        self.await_sweep(manager, "link up")
        self.assertEqual(self.assert_sound(), before)

    def test_a_rebooted_host_gets_its_lid_and_costs_no_table(self):
        manager = self.bring_up()
        before = self.assert_sound()
        self.sim.console('Clear "node9"')
        self.assertEqual(self.await_sweep(manager, "link down.*node9"), 0)
        self.assert_sound(absent=1)
        self.sim.plug("node9")
        self.assertEqual(self.await_sweep(manager, "link up.*node9"), 0)
        self.assertEqual(self.assert_sound(), before)

    def test_its_own_link_is_waited_for(self):
        self.sim.pull("node0")
        manager = self.start()
        manager.await_line("waiting for a link")
        self.sim.plug("node0")
        manager.await_line("SUBNET UP")
        self.assert_sound()

    def test_a_restart_writes_no_table(self):
        first = self.bring_up()
        before = self.assert_sound()
        self.assertEqual(first.stop(), 0)
        second = self.start()
        self.assertEqual(self.await_sweep(second, "keeping the tables"), 0)
        second.await_line("SUBNET UP")
        self.assertEqual(self.assert_sound(), before)
        self.assert_mends_a_cable(second)

    def test_once_exits_0_when_the_subnet_is_up(self):
        self.assertEqual(self.start("--once").wait(), 0)
        self.assert_sound()

    def test_once_exits_1_when_a_node_is_silent(self):
        self.sim.console('Error "node9" 100')
        manager = self.start("--once")
        self.assertEqual(manager.wait(), 1)
        self.assertIn("subnet degraded", manager.log())
        self.assertNotIn("SUBNET UP", manager.log())

    def test_a_dry_run_writes_nothing(self):
        before = self.read()
        rehearsal = self.start("--dry-run")
        self.assertEqual(rehearsal.wait(), 0)
        self.assertEqual(self.read(), before)
        self.assertEqual([path.name for path in self.sim.home_of(0).iterdir()], ["ibsmd.conf"])
        foreseen = int(re.search(r"would write (\d+) table blocks", rehearsal.log())[1])
        self.assertEqual(self.await_sweep(self.start(), "now master"), foreseen)
