"""Nothing around the daemon can stop its loop."""

import fcntl
import os
import resource
import signal
import socket
import subprocess
import time

from case import FabricCase
from lab.simulator import ADAPTER, wait_until


class Stalls(FabricCase):
    def assert_routes_avoid_a_pulled_cable(self):
        def is_mended():
            fabric = self.read()
            return 3 not in fabric.tables["leaf5"].values()

        self.sim.pull("leaf5", 3)
        wait_until("the repair", is_mended)
        self.assert_sound()

    def test_a_log_that_is_not_read(self):
        reading, writing = os.pipe()
        self.addCleanup(os.close, reading)
        os.write(writing, b"x" * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
        home = self.sim.home_of(0)
        daemon = self.sim.enter_context(subprocess.Popen(
            ["ibsmd", "--ca", ADAPTER, "--config", "/dev/null", "--state-dir", home / "state",
             "--socket", home / "socket"], env=self.sim.env_on(0), cwd=self.sim.folder,
            stdout=subprocess.DEVNULL, stderr=writing))
        self.sim.callback(daemon.kill)
        os.close(writing)
        wait_until("the subnet", lambda: "subnet up" in subprocess.run(
            ["ibsmquery", "--socket", home / "socket", "status"], capture_output=True,
            text=True).stdout)
        self.assert_routes_avoid_a_pulled_cable()
        daemon.terminate()
        with open(reading, "rb", closefd=False) as log:
            self.assertIn(b"link down", log.read())
        self.assertEqual(daemon.wait(), 0)

    def test_a_configuration_that_cannot_be_read_to_its_end(self):
        manager = self.bring_up()
        manager.config.unlink()
        os.mkfifo(manager.config)
        manager.process.send_signal(signal.SIGHUP)
        self.assert_mends_a_cable(manager)
        self.assertEqual(manager.stop(), 0)

    def test_a_lack_of_descriptors(self):
        manager = self.bring_up()
        pid = manager.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(manager.socket))
            before = manager.cpu_seconds()
            time.sleep(1)
            self.assertLess(manager.cpu_seconds() - before, 0.5, "it spins")
            self.assert_mends_a_cable(manager)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        self.assertEqual(manager.query("status").returncode, 0)
