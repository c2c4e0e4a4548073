"""The daemon's threads under ThreadSanitizer. Only a build with that has this test."""

import json
import os
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from case import FabricCase
from lab import cabling
from lab.simulator import PATIENCE_SECONDS, Simulator, wait_until

os.environ["TSAN_OPTIONS"] = (
    f"halt_on_error=1:suppressions='{Path(__file__).resolve().with_name('tsan.supp')}'")


class Threads(FabricCase):
    """
    A race shows only if the loop touches something while a thread is at work. So the fabric is
    large enough for routing to take a while, and the loop is never left in peace.
    """

    def setUp(self):
        self.sim = Simulator(cabling.fat_tree(8))
        self.addCleanup(self.sim.close)
        self.core = next(hex(node.guid) for node in self.sim.nodes if node.name == "core1")
        self.manager = self.bring_up("--sweep-interval", "1", "--counter-interval", "1")
        self.assertIn("libtsan", Path(f"/proc/{self.manager.process.pid}/maps").read_text())

    def request(self, name, **arguments):
        """ibsmquery takes longer to start than a thread takes to end."""
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(PATIENCE_SECONDS)
            client.connect(str(self.manager.socket))
            client.sendall(json.dumps({"version": 1, "request": name} | arguments).encode() + b"\n")
            with client.makefile("rb") as stream:
                answer = json.loads(stream.readline())
                stream.read()
        self.assertTrue(answer["ok"], answer)
        return answer

    def state(self):
        (file,) = (self.sim.home_of(0) / "state").glob("*.state")
        return file.read_text()

    def ask_the_socket(self):
        for name in ("status", "snapshot", "events"):
            self.request(name)

    def ask_the_sa(self):
        for words in (["NR", "1"], ["--src-to-dst", "1:2"], ["LFTR", "2"], ["MCMR"]):
            self.sim.diagnose("saquery", "-t", "20000", *words, host=5)

    @contextmanager
    def pestered(self):
        def repeat(deed):
            while not done.is_set() and self.manager.process.poll() is None:
                deed()

        done = Event()
        with ThreadPoolExecutor() as pool:
            pests = [pool.submit(repeat, deed) for deed in (self.ask_the_socket, self.ask_the_sa)]
            try:
                yield
            finally:
                done.set()
        for pest in pests:
            pest.result()

    def change_everything(self, chance):
        """Each change comes a little after the last, and so often in the midst of its routing."""
        engine = chance.choice(["updn", "minhop"])
        self.manager.config.write_text(f"routing = {engine}\n")
        for undo in (False, True):
            changes = [
                lambda: self.request("reload"),
                lambda: self.request("reroute"),
                lambda: self.request("undrain" if undo else "drain", node=self.core),
                lambda: (self.sim.plug if undo else self.sim.pull)("leaf5", 5),
                lambda: (self.sim.plug if undo else self.sim.pull)("node77")]
            for change in chance.sample(changes, len(changes)):
                change()
                time.sleep(chance.uniform(0, 0.04))

    def await_rest(self):
        self.request("reroute")
        wait_until("the subnet", lambda: self.request("status")["status"]["condition"] == "up")

    def test_routing_and_storing_amid_queries_reloads_and_faults(self):
        chance = random.Random(1)
        with self.pestered():
            for _ in range(30):
                self.change_everything(chance)
            self.await_rest()
        self.assertGreater(self.request("status")["status"]["totals"]["sa_requests"], 0)
        self.assertIn("\nlid ", self.state())

    def test_a_stop_amid_routing_and_storing_and_the_start_after_it(self):
        self.request("drain", node=self.core)
        self.request("reroute")
        self.assertEqual(self.manager.stop(), 0)
        self.assertIn("\ndrain ", self.state())
        self.bring_up()
        self.assert_sound()

    def test_a_dry_run(self):
        self.assertEqual(self.start("--dry-run", host=9).wait(), 0)
