"""The guest under qemu, and the shell that it serves on its second serial port."""

import re
import select
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE = 30  # seconds on the guest's clock


class Failure(Exception):
    pass


def expect(is_so: object, complaint: str) -> None:
    if not is_so:
        raise Failure(complaint)


class Guest:
    """Its clock counts instructions, so a busy machine makes it slow but causes no timeouts."""

    def __init__(self, kernel: Path, image: Path, console: Path, with_systemd: bool = False):
        # With norandmaps qemu translates each program once, and not at every start.
        options = ("console=ttyS0 quiet panic=-1 mitigations=off norandmaps cryptomgr.notests "
                   "systemd.unit=multi-user.target")
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-nodefaults", "-no-reboot",
             "-display", "none", "-icount", "shift=0,sleep=off", "-m", "512",
             "-kernel", kernel, "-initrd", image,
             "-append", options + " with_systemd=1" * with_systemd,
             "-serial", f"file:{console}", "-serial", "stdio"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.now = 0.0  # its clock at the last reply

    def reply(self, timeout: float) -> tuple[int, str]:
        assert self.qemu.stdout
        text, deadline = b"", time.monotonic() + timeout
        while not (end := re.search(rb"@@ (\d+) ([\d.]+)\n$", text[-32:])):
            ready = select.select([self.qemu.stdout], [], [], max(0, deadline - time.monotonic()))
            if not ready[0] or not (more := self.qemu.stdout.read(65536)):
                raise Failure("the guest does not answer")
            text += more
        self.now = float(end[2])
        return int(end[1]), text[:-len(end[0])].decode(errors="replace").strip()

    def attempt(self, line: str, timeout: float = 300) -> tuple[int, str]:
        """The status and the output of one line of shell."""
        assert self.qemu.stdin
        try:
            self.qemu.stdin.write(line.encode() + b"\n")
        except BrokenPipeError:
            raise Failure("the guest has stopped") from None
        return self.reply(timeout)

    def works(self, line: str) -> bool:
        return self.attempt(line)[0] == 0

    def do(self, line: str) -> str:
        status, text = self.attempt(line)
        if status:
            raise Failure(f"`{line}` failed: {text[-300:]}")
        return text

    def until(self, complaint: str, condition: str | Callable[[], bool],
              patience: float = PATIENCE) -> None:
        """Waits for a function to return true, or for a line of shell to succeed."""
        deadline = self.now + patience
        while not (condition() if callable(condition) else self.works(condition)):
            if self.now > deadline:
                raise Failure(complaint)
            self.do("sleep 0.1")

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
