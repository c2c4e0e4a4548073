"""ibsmquery against the live daemon, and the demo."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from case import FabricCase, needs_ibsim
from lab import cabling
from lab.simulator import PATIENCE_SECONDS, Process, Simulator


class Query(FabricCase):
    def setUp(self):
        super().setUp()
        self.manager = self.bring_up()

    def ask(self, *words, status=0):
        answer = self.manager.query("--json", *words)
        self.assertEqual(answer.returncode, status, answer.stdout + answer.stderr)
        self.assertNotRegex(answer.stderr, "Sanitizer|runtime error")
        return json.loads(answer.stdout)

    def traced(self, source, target):
        hops = self.ask("trace", source, target)["forward"]
        return [source] + [hop["to"]["name"].partition("[")[0] for hop in hops]

    def test_it_shows_what_the_fabric_has(self):
        fabric = self.assert_sound()
        status = self.ask("status")
        self.assertEqual([status[key] for key in ("condition", "switches", "adapters", "links")],
                         ["up", 20, 16, len(fabric.neighbours) // 2])
        for listing in ("nodes", "lids"):
            self.assertEqual({row["name"]: row["lid"] for row in self.ask(listing)[listing]},
                             fabric.lids)
        self.assertEqual(len(self.ask("links")["links"]), status["links"])
        self.assertEqual(self.traced("node2", "node13"), fabric.route("node2", "node13"))
        dump = self.manager.query("routes", "--dump", "spine3").stdout
        self.assertEqual({int(lid, 16): int(port)
                          for lid, port in re.findall(r"^(0x\w+) (\d+)", dump, re.M)},
                         fabric.tables["spine3"])
        self.assertTrue(self.ask("check")["sound"])

    def test_it_names_a_pulled_cable(self):
        self.assertEqual(self.ask("health")["faults"], 0)
        self.assert_mends_a_cable(self.manager)
        self.assertIn("leaf5[3]", json.dumps(self.ask("health", status=1)))
        self.assertRegex(self.manager.query("events").stdout, r"link down: .*leaf5\[3\]")
        self.assertEqual(self.traced("node10", "node1"), self.read().route("node10", "node1"))

    def test_it_follows_the_events_until_the_manager_stops(self):
        command = ["ibsmquery", "--socket", str(self.manager.socket), "events", "--follow"]
        follower = Process(self.sim, command, self.sim.env)
        follower.await_line("SUBNET UP")
        self.sim.pull("leaf5", 3)
        follower.await_line(r"link down: .*leaf5\[3\]")
        self.assertEqual(self.manager.stop(), 0)
        follower.await_line("ibsmd has stopped")
        self.assertEqual(follower.wait(), 1)

    def test_a_drain_moves_the_routes_and_outlasts_a_restart(self):
        def crossings():
            fabric = self.assert_sound()
            hosts = [host.name for host in self.sim.hosts]
            return sum("core1" in fabric.route(a, b) for a in hosts for b in hosts)

        self.assertGreater(crossings(), 0)
        self.ask("drain", "core1")
        self.await_sweep(self.manager, "moving routes off")
        self.assertEqual(crossings(), 0)
        self.assertEqual(self.manager.stop(), 0)
        self.manager = self.bring_up()
        self.assertEqual(crossings(), 0)
        self.ask("undrain", "core1")
        self.await_sweep(self.manager, "moving routes back")
        self.assertGreater(crossings(), 0)

    def test_a_stalled_client_holds_up_nothing(self):
        with socket.socket(socket.AF_UNIX) as stalled:
            stalled.connect(str(self.manager.socket))
            stalled.send(b"{")
            self.assert_mends_a_cable(self.manager)
            self.assertEqual(self.ask("status")["condition"], "up")


@needs_ibsim
class Demo(unittest.TestCase):
    def run_demo(self, *arguments, typed=""):
        with tempfile.TemporaryDirectory() as scratch:
            done = subprocess.run([sys.executable, "-m", "lab.demo", *arguments], input=typed,
                                  env=os.environ | {"TMPDIR": scratch}, text=True,
                                  capture_output=True, timeout=PATIENCE_SECONDS)
            self.assertEqual(os.listdir(scratch), [])
        return done

    def assert_shows_a_new_route(self, done):
        self.assertEqual(done.returncode, 0, done.stderr)
        story = re.search(r"SUBNET UP.*== ibsmquery trace(.*)== Pulling the cable at port (\d+) of "
                          r"(\w+).*== ibsmquery trace(.*?)(==|$)", done.stdout, re.S)
        self.assertIn(f"{story[3]}[{story[2]}]", story[1])
        self.assertNotIn(f"{story[3]}[{story[2]}]", story[4])
        self.assertIn("reaches", story[4])

    def test_on_its_own_fat_tree_and_then_by_hand(self):
        done = self.run_demo("--stay", typed="pull leaf1 99\npull node5\nlinks core15\nquit\n")
        self.assert_shows_a_new_route(done)
        explored = done.stdout.partition("demo>")[2]
        self.assertIn("leaf1 has no cable at port 99", explored)
        self.assertIn("core15[8]", explored)

    def test_on_a_capture(self):
        with Simulator(cabling.fat_tree(4)) as simulator:
            capture = simulator.folder / "capture"
            capture.write_text("$ sudo ibnetdiscover\n" + simulator.diagnose("ibnetdiscover"))
            self.assert_shows_a_new_route(self.run_demo(capture))

    def test_on_a_file_that_is_no_capture(self):
        done = self.run_demo(Path(__file__).with_name("asan.supp"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot simulate", done.stderr)
