"""Two managers on one fabric."""

import re
import signal

from case import FabricCase
from lab.simulator import wait_until

OTHER = 15


class Election(FabricCase):
    def setUp(self):
        super().setUp()
        self.master = self.bring_up("--priority", "5")
        self.before = self.assert_sound()

    def start_standby(self):
        standby = self.start("--master-timeout", "3", host=OTHER)
        standby.await_line("standing by")
        wait_until("its notice", lambda: "standby" in self.master.query("status").stdout)
        return standby

    def role_of(self, node):
        return re.search(r"SMINFO_(\w+)", self.sim.diagnose(
            "sminfo", str(self.before.lids[node]), host=7))[1]

    def hosts_turn_to(self, node):
        port_info = self.sim.diagnose("smpquery", "portinfo", str(self.before.lids["node9"]))
        return int(re.search(r"SMLid:\.+(\d+)", port_info)[1]) == self.before.lids[node]

    def assert_master_is(self, node):
        self.assertEqual(self.role_of(node), "MASTER")
        self.assertTrue(self.hosts_turn_to(node))
        self.assertEqual(self.assert_sound(), self.before)

    def test_a_newcomer_stands_by_and_writes_nothing(self):
        standby = self.start_standby()
        self.assertEqual(self.role_of("node15"), "STANDBY")
        self.assert_master_is("node0")
        self.assertNotIn("SUBNET UP", standby.log())

    def test_once_exits_1_beside_a_master(self):
        visitor = self.start("--once", "--lmc", "2", host=OTHER)
        self.assertEqual(visitor.wait(), 1)
        self.assertIn("writing nothing: the master is on node0", visitor.log())
        self.assert_master_is("node0")

    def test_a_standby_takes_over_from_a_dead_master(self):
        standby = self.start_standby()
        self.master.process.kill()
        self.master.wait()
        self.assertEqual(self.await_sweep(standby, "now master"), 0)
        standby.await_line("SUBNET UP")
        self.assert_master_is("node15")
        self.assert_mends_a_cable(standby)

    def test_a_better_newcomer_is_handed_the_fabric(self):
        better = self.start("--priority", "10", host=OTHER)
        better.await_line("now master.*has handed over")
        better.await_line("SUBNET UP")
        self.assertEqual(self.role_of("node0"), "STANDBY")
        self.assert_master_is("node15")

    def test_a_master_that_is_stopped_hands_over(self):
        standby = self.start_standby()
        self.assertEqual(self.master.stop(), 0)
        standby.await_line("now master.*has handed over")
        standby.await_line("SUBNET UP")
        self.assert_master_is("node15")

    def test_a_frozen_master_is_replaced_and_asks_before_it_writes_again(self):
        standby = self.start_standby()
        self.master.process.send_signal(signal.SIGSTOP)
        try:
            standby.await_line("SUBNET UP")
            self.assert_master_is("node15")
        finally:
            self.master.process.send_signal(signal.SIGCONT)
        self.master.await_line("stalled for")
        standby.await_line("handing over")
        wait_until("its return", lambda: self.hosts_turn_to("node0"))
        self.assertEqual(self.role_of("node15"), "STANDBY")
        self.assert_master_is("node0")

    def test_a_drain_passes_to_the_standby_and_is_not_revived_by_the_old_master(self):
        standby = self.start_standby()
        drain = self.master.query("drain", "core0")
        self.assertEqual((drain.returncode, "warning" in drain.stdout), (0, False), drain.stdout)
        self.master.process.kill()
        self.master.wait()
        standby.await_line("core0 was drained earlier")
        standby.await_line("SUBNET UP")
        self.assertIn("moving routes off core0", standby.query("events", "core0").stdout)
        self.assertEqual(standby.query("undrain", "core0").returncode, 0)
        returned = self.bring_up("--priority", "5")
        self.assertNotIn("drained", returned.log())
        self.assert_master_is("node0")

    def test_a_handover_returns_with_a_new_master_and_outlasts_a_reload(self):
        standby = self.start_standby()
        self.assertIn("node15 is master", self.master.query("handover").stdout)
        standby.await_line("SUBNET UP")
        self.assertEqual(self.master.query("reload").returncode, 0)
        self.assertEqual(self.role_of("node0"), "NOTACT")
        self.master.skip_log()
        self.assertEqual(standby.query("handover", "--undo").returncode, 0)
        self.master.await_line("SUBNET UP")
        self.assert_master_is("node0")
