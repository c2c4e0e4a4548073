"""Plays one trial in a guest of its own, and makes a row of each step."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

from rig.guest import Failure
from rig.hosts import HOSTS
from rig.subnet import Subnet

KERNEL_FAULT = re.compile(r"BUG:|WARNING:|Oops|blocked for more")
BOOT_SECONDS = 600  # on this machine's clock

Row = dict[str, object]  # a step's figures, by name
Steps = Iterator[str | Row]
Trial = Callable[[Subnet, str, str], Steps]


def plug_all(subnet: Subnet) -> None:
    subnet.do("modprobe ib_umad")
    for host in HOSTS:
        subnet.plug(host)
    subnet.do("sleep 0.5")  # for the links to train


def refusals(subnet: Subnet) -> Counter[str]:
    """What went wrong on the way, even if it came right."""
    lines = subnet.do("grep -E 'refused|class 0x3 .* status 0x.00' /log/fabric; true").splitlines()
    return Counter("refused_smps" if "refused" in line else "sa_errors" for line in lines)


def logs_of(subnet: Subnet) -> str:
    with suppress(Failure):
        return subnet.attempt("dmesg -r | grep -E '^<[0-4]>' | grep -v debugfs >/log/kernel;"
                              "journalctl -q >/log/journal 2>&1; tail -n 3000 /log/*")[1]
    return ""


def play(name: str, trial: Trial, kind: str, standby_kind: str, image: tuple[Path, Path],
         logs: Path) -> Generator[Row, None, None]:
    console, with_systemd = logs / f"{name}-{kind}.log", name == "systemd"
    row: Row = {}
    started = 0.0

    def finished() -> Row:
        return {"trial": name, "sm": kind, "step": "boot", "fault": None,
                "seconds": round(subnet.now - started, 1)} | row

    with closing(Subnet(*image, console, with_systemd)) as subnet:
        try:
            subnet.reply(BOOT_SECONDS)
            if not with_systemd:
                plug_all(subnet)
            for said in trial(subnet, kind, standby_kind):
                if isinstance(said, dict):
                    row |= said
                    continue
                if row:
                    yield finished()
                row, started = {"step": said}, subnet.now
                subnet.do(f"echo {subnet.now} ---- {shlex.quote(said)} >>/log/fabric")
            if fault := KERNEL_FAULT.search(subnet.do("dmesg | tail -n 300")):
                raise Failure(f"the kernel says {fault[0]}")
            row |= refusals(subnet)
        except Failure as failure:
            earlier = f"{row['fault']}; " if row.get("fault") else ""
            row["fault"] = earlier + (str(failure) or "a check failed with no output")
        last, text = finished(), logs_of(subnet)
    with console.open("a") as file:
        print(text, file=file)
    yield last
