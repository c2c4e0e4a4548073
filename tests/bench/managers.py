"""Either subnet manager on a simulator, with what tap.c has counted of it."""

import mmap
import os
import re
import struct
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from lab.simulator import Ibsmd, LabError, Process

BUILD = Path(os.environ.get("IBSM_BUILD", "build-bench"))
OPENSM_FLAGS = ["-R", "ftree,updn", "--maxsmps", "64"]
COUNTS = struct.Struct("7Q")
QUIET_SECONDS = 0.6
LONGEST_SECONDS = 1800


class Counts(NamedTuple):
    smps: int
    smps_to_last_set: int
    blocks: int
    last_smp_at: int
    last_set_at: int
    last_block_at: int
    longest_pause: int


class Cost(NamedTuple):
    """From a cause to the last Set, and to the last table block if there was one."""
    ms: float
    routed_ms: float | None
    smps: int
    blocks: int
    cpu_seconds: float
    smps_before: int


def port_guid(host):
    return host.guid + 1  # as ibsim numbers them


def start_opensm(simulator, env):
    home = simulator.home_of(0)
    (home / "opensm.conf").touch()
    libraries = ":".join(str(path.parent) for path in BUILD.glob("opensm/**/libopensm.so.?"))
    command = ["opensm", "--guid", hex(port_guid(simulator.hosts[0])),
               "--config", str(home / "opensm.conf"), "--Pconfig", str(home / "no-partitions"),
               "--log_file", str(home / "opensm.log"), *OPENSM_FLAGS]
    return Process(simulator, command, simulator.env_on(0) | env | {
        "OSM_CACHE_DIR": str(home), "OSM_TMP_DIR": str(home), "LD_LIBRARY_PATH": libraries})


def time_query(ibsmd, *words):
    started = time.monotonic()
    if (answer := ibsmd.query(*words)).returncode:
        raise LabError(f"ibsmquery {words[0]} failed: {answer.stderr}")
    return (time.monotonic() - started) * 1000


class Manager:
    """Starts 'ibsmd' or 'OpenSM' on the first host, and waits for it to come to rest."""

    def __init__(self, simulator, name, record=None):
        self.resting_share = 0.1  # of a core
        with tempfile.NamedTemporaryFile(dir=simulator.folder, delete=False) as file:
            file.truncate(COUNTS.size)
            self._counts = simulator.enter_context(mmap.mmap(file.fileno(), 0))
        # LD_PRELOAD cannot name a path with a blank, as the build folder's may be.
        tap = simulator.folder / "libtap.so"
        if not tap.exists():
            tap.symlink_to(BUILD.resolve() / "tests/bench/libtap.so")
        env = {"LD_PRELOAD": f"{tap}:{simulator.preload}", "TAP_COUNTS": file.name}
        if record:
            env["TAP_RECORD"] = str(record)
        before, started = self.counts(), time.monotonic_ns()
        self.program = (Ibsmd if name == "ibsmd" else start_opensm)(simulator, env=env)
        self.start = self._cost_since(before, started, 0)

    def counts(self):
        return Counts(*COUNTS.unpack(self._counts))

    def react_to(self, cause):
        before, cpu_seconds = self.counts(), self.program.cpu_seconds()
        started = time.monotonic_ns()
        cause()
        return self._cost_since(before, started, cpu_seconds)

    def _cost_since(self, before, started, cpu_seconds):
        after = self._rest_after(started)
        blocks = after.blocks - before.blocks
        return Cost(ms=(after.last_set_at - started) / 1e6,
                    routed_ms=(after.last_block_at - started) / 1e6 if blocks else None,
                    smps=after.smps_to_last_set - before.smps, blocks=blocks,
                    cpu_seconds=self.program.cpu_seconds() - cpu_seconds,
                    smps_before=before.smps)

    def _rest_after(self, started):
        """At rest it has reacted, and since then set nothing and used little of a core."""
        while time.monotonic_ns() < started + LONGEST_SECONDS * 1e9:
            before, cpu_seconds = self.counts(), self.program.cpu_seconds()
            time.sleep(QUIET_SECONDS)
            if self.program.process.poll() is not None:
                raise LabError(f"the manager has exited: {self.program.log()[-400:]}")
            if (started < before.last_set_at == self.counts().last_set_at
                    and self.program.cpu_seconds() - cpu_seconds
                    < QUIET_SECONDS * self.resting_share):
                return self.counts()
        raise LabError("the manager never came to rest")

    def peak_mb(self):
        status = Path(f"/proc/{self.program.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
