"""The daemon as a service manager and an administrator meet it."""

import json
import signal
import socket
import subprocess
import time

from case import FabricCase
from lab.simulator import ADAPTER, PATIENCE_SECONDS


class Service(FabricCase):
    def start_notifying(self, **where):
        """Returns the manager, and a function that waits for one of its messages."""
        systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(systemd.close)
        systemd.bind(str(self.sim.folder / "notify"))
        systemd.settimeout(PATIENCE_SECONDS)

        def await_message(wanted):
            deadline = time.monotonic() + PATIENCE_SECONDS
            while wanted not in systemd.recv(4096).decode().splitlines():
                self.assertLess(time.monotonic(), deadline, wanted)

        env = {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "900000"}
        return self.start(env=env, **where), await_message

    def test_it_tells_systemd_how_it_is(self):
        manager, await_message = self.start_notifying()
        for message in ("READY=1", "STATUS=master, subnet up", "WATCHDOG=1", "WATCHDOG=1"):
            await_message(message)
        manager.process.terminate()
        await_message("STOPPING=1")
        self.assertEqual(manager.wait(), 0)

    def test_it_is_ready_without_a_link(self):
        self.sim.pull("node0")
        manager, await_message = self.start_notifying()
        for message in ("READY=1", "STATUS=no link", "WATCHDOG=1"):
            await_message(message)
        self.assertNotIn("SUBNET UP", manager.log())

    def start_waiting(self):
        """No adapter has a port 99, so not even a faulty ibsmd would find a real one."""
        home = self.sim.home_of(0)
        (home / "ibsmd.conf").write_text("port = 99\n")
        (home / "state").mkdir()
        (home / "state/chosen-port.99").write_text("ibsm-port 1\nguid 0x00000000000000ab\n")
        manager, await_message = self.start_notifying(adapter=None)
        await_message("STATUS=waiting for port 0x00000000000000ab")
        manager.await_line("waiting for port 0x00000000000000ab")
        manager.await_line(f"to use another port, .* remove {home}/state/chosen-port.99")
        return manager, await_message

    def test_it_shows_life_and_can_be_stopped_while_its_port_is_gone(self):
        manager, await_message = self.start_waiting()
        for message in ("WATCHDOG=1", "WATCHDOG=1"):
            await_message(message)
        self.assertEqual(manager.stop(), 0)
        self.assertEqual(self.read().states, {"Initialize"})

    def test_a_reload_ends_the_wait_if_it_names_another_port(self):
        manager, await_message = self.start_waiting()
        manager.config.write_text("port = 99\npriority = high\n")
        manager.process.send_signal(signal.SIGHUP)
        manager.await_line(r"ibsmd.conf:2: .*priority")
        manager.await_line("the one in force stays")
        manager.config.write_text(f"ca = {ADAPTER}\n")
        manager.process.send_signal(signal.SIGHUP)
        await_message("STATUS=master, subnet up")
        self.assert_sound()

    def test_the_journal_gets_a_priority_in_place_of_the_time(self):
        def complaint(inode_offset):
            log = self.sim.folder / "journal"
            with log.open("w") as stream:
                named = f"{log.stat().st_dev}:{log.stat().st_ino + inode_offset}"
                subprocess.run(["ibsmd", "--config", "/dev/null", "--ca", ADAPTER, "--port", "2"],
                               env=self.sim.env_on(0) | {"JOURNAL_STREAM": named}, stderr=stream,
                               cwd=self.sim.folder, timeout=PATIENCE_SECONDS)
            return log.read_text()

        self.assertRegex(complaint(0), "(?m)^<4>there is no such port")
        self.assertRegex(complaint(1), r"(?m)^[\d:. -]+ warning: there is no such port")

    def test_sigterm_leaves_the_fabric_running(self):
        manager = self.bring_up()
        before = self.assert_sound()
        self.assertEqual(manager.stop(), 0)
        self.assertEqual(self.assert_sound(), before)
        self.assertFalse(manager.socket.exists())

    def test_sigusr1_is_harmless(self):
        manager = self.bring_up()
        manager.process.send_signal(signal.SIGUSR1)
        self.assert_mends_a_cable(manager)

    def test_a_socket_left_by_a_crash_is_replaced(self):
        crashed = self.bring_up()
        before = self.assert_sound()
        crashed.process.kill()
        crashed.wait()
        self.assertTrue(crashed.socket.is_socket())
        self.assertIn("not running", crashed.query("status").stderr)
        self.assertIn("subnet up", self.bring_up().query("status").stdout)
        self.assertEqual(self.assert_sound(), before)

    def test_sighup_takes_a_good_file_and_refuses_a_bad_one(self):
        manager = self.bring_up()
        manager.config.write_text("priority = 7\n")
        manager.process.send_signal(signal.SIGHUP)
        self.await_sweep(manager, "has been read again")
        self.assertIn("priority 7", self.sim.diagnose("sminfo"))

        manager.config.write_text("priority = 3\nrouting = sideways\n")
        manager.process.send_signal(signal.SIGHUP)
        manager.await_line(r"ibsmd.conf:2: .*routing")
        manager.await_line("the one in force stays")
        self.assertIn("priority 7", self.sim.diagnose("sminfo"))
        self.assert_mends_a_cable(manager)

    def test_a_bad_start_touches_nothing(self):
        self.assertEqual(self.start("--priority", "16").wait(), 2)
        self.assertEqual(self.start("--port", "2").wait(), 1)
        (self.sim.home_of(0) / "ibsmd.conf").write_text("priority = high\n")
        self.assertEqual(self.start().wait(), 1)
        self.assertEqual(self.read().states, {"Initialize"})

    def test_it_is_silent_at_rest(self):
        manager = self.bring_up("--sweep-interval", "1", "--counter-interval", "1")
        before = manager.query("--json", "status").stdout
        time.sleep(2.5)
        self.assertEqual(manager.skip_log(), "")
        self.assertGreater(smps_in(manager.query("--json", "status").stdout), smps_in(before))


def smps_in(status):
    return json.loads(status)["totals"]["smps"]
