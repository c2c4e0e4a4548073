"""A private ibsim, and the programs that run on its hosts."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from lab import cabling

# Only ibsim's preload library shows an adapter of this name. A program that is told to use it
# finds no port at all, instead of a real one, if the library fails to load.
ADAPTER = "ibsim0"
PATIENCE_SECONDS = 120

T = TypeVar("T")


class LabError(Exception):
    pass


def wait_until(what: str, test: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := test()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.02)
    return result


def find_preload_library() -> Path:
    for folder in ("/usr", "/usr/local"):
        for pattern in ("lib*/umad2sim/libumad2sim.so", "lib/*/umad2sim/libumad2sim.so"):
            for path in Path(folder).glob(pattern):
                return path
    raise LabError("libumad2sim.so is missing: install ibsim")


class Simulator(ExitStack):
    """Leaving it as a context ends whatever was started on it, and removes its folder."""

    def __init__(self, topology: str) -> None:
        super().__init__()
        self.nodes = cabling.parse(topology)
        self.hosts = [node for node in self.nodes if node.is_host()]
        if not self.hosts:
            raise LabError("no adapter has a cable on port 1, so a manager has nowhere to run")
        try:
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ibsm-")))
            self._start(topology)
        except BaseException:
            self.close()
            raise

    def _start(self, topology: str) -> None:
        # The caller's own settings could lead to another simulator, or to its service manager.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(
            ("IBSIM_", "SIM_", "NOTIFY_SOCKET", "WATCHDOG_", "JOURNAL_STREAM"))}
        self.env["IBSIM_SOCKNAME"] = self.folder.name
        self.preload = str(find_preload_library())
        (self.folder / "topology").write_text(topology)
        room = {"-N": len(self.nodes), "-S": sum(node.is_switch for node in self.nodes),
                "-P": sum(node.ports + 1 for node in self.nodes)}
        limits = [word for flag, count in room.items() for word in (flag, str(count + 8))]
        with (self.folder / "ibsim.log").open("w") as log:
            self._ibsim = self.enter_context(subprocess.Popen(
                ["ibsim", "-s", *limits, "topology"], cwd=self.folder, env=self.env, bufsize=0,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, start_new_session=True))
        self.callback(self._ibsim.kill)
        self._read_to_prompt()
        self.console("# Returns once clients can attach.")
        if self.run("ibstat", "--list_of_cas").split() != [ADAPTER]:
            raise LabError(f"{self.preload} does not hide this host's own adapters")

    def _read_to_prompt(self) -> None:
        assert self._ibsim.stdout
        seen = b""
        while not seen.endswith(b"sim> "):
            if not (more := self._ibsim.stdout.read(65536)):
                log = (self.folder / "ibsim.log").read_text(errors="replace")
                raise LabError(f"ibsim has stopped: {log[-400:]}")
            seen += more

    def console(self, command: str) -> None:
        assert self._ibsim.stdin
        self._ibsim.stdin.write(command.encode() + b"\n")
        self._read_to_prompt()

    def pull(self, node: str, port: int | None = None) -> None:
        """Pulls one cable of the node with this id, or all of them."""
        self.console(f'Unlink "{node}"' + (f"[{port}]" if port else ""))

    def plug(self, node: str, port: int | None = None) -> None:
        self.console(f'ReLink "{node}"' + (f"[{port}]" if port else ""))

    def env_on(self, host: int) -> dict[str, str]:
        return self.env | {"LD_PRELOAD": self.preload, "SIM_HOST": self.hosts[host].id}

    def run(self, *command: str | Path, host: int = 0) -> str:
        """Runs a libibumad program on a host, and returns its output. It must succeed."""
        done = subprocess.run(command, cwd=self.folder, env=self.env_on(host), text=True,
                              errors="replace", stdin=subprocess.DEVNULL, capture_output=True,
                              timeout=PATIENCE_SECONDS)
        if done.returncode:
            raise LabError(f"{command[0]} failed: {(done.stdout + done.stderr)[-400:]}")
        return done.stdout

    def diagnose(self, tool: str, *arguments: str | Path, host: int = 0) -> str:
        """Runs one of infiniband-diags."""
        return self.run(tool, "-C", ADAPTER, *arguments, host=host)

    def home_of(self, host: int) -> Path:
        """What outlasts a manager on that host."""
        home = self.folder / f"host{host}"
        home.mkdir(exist_ok=True)
        return home


class Process:
    """A program that keeps running on a host."""

    def __init__(self, simulator: Simulator, command: list[str], env: dict[str, str]) -> None:
        with tempfile.NamedTemporaryFile(dir=simulator.folder, suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            self.process = simulator.enter_context(subprocess.Popen(
                command, cwd=simulator.folder, env=env, stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, start_new_session=True))
        simulator.callback(self.process.kill)
        self._awaited = 0

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def skip_log(self) -> str:
        """Returns what has not been awaited yet, and puts it out of await_line's sight."""
        text = self.log()
        news, self._awaited = text[self._awaited:], len(text)
        return news

    def await_line(self, pattern: str) -> re.Match[str]:
        """Finds the pattern after the last line that was awaited. The match is a whole line."""
        line = re.compile(f"^.*?(?:{pattern}).*\n", re.M)

        def search() -> re.Match[str] | None:
            ended = self.process.poll() is not None
            found = line.search(self.log(), self._awaited)
            if ended and not found:
                raise LabError(f"it exited with {self.process.returncode} before '{pattern}'")
            return found

        try:
            found = wait_until(f"'{pattern}'", search)
        except LabError as error:
            raise LabError(f"{error}; its log ends:\n{self.log()[-2000:]}") from None
        self._awaited = found.end()
        return found

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)

    def stop(self) -> int:
        self.process.terminate()
        return self.wait()

    def cpu_seconds(self) -> float:
        # The clock that clock_getcpuclockid(3) gives on Linux.
        return time.clock_gettime(~self.process.pid << 3 | 2)


class Ibsmd(Process):
    """
    The ibsmd on PATH, with a configuration, state and socket of its host's own. With no `adapter`,
    the configuration must keep it off this machine's real ports.
    """

    def __init__(self, simulator: Simulator, *flags: str, host: int = 0,
                 env: dict[str, str] | None = None, adapter: str | None = ADAPTER) -> None:
        if not shutil.which("ibsmd"):
            raise LabError("ibsmd is not on PATH")
        home = simulator.home_of(host)
        self.config, self.socket = home / "ibsmd.conf", home / "socket"
        self.config.touch()
        command = ["ibsmd", *(["--ca", adapter] if adapter else []), "--config", str(self.config),
                   "--state-dir", str(home / "state"), "--socket", str(self.socket), *flags]
        super().__init__(simulator, command, simulator.env_on(host) | (env or {}))

    def query(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["ibsmquery", "--socket", self.socket, *words], text=True,
                              stdin=subprocess.DEVNULL, capture_output=True,
                              timeout=PATIENCE_SECONDS)
