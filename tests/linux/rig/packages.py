"""
Debian packages that are unpacked and never installed. Installed, the kernel would be booted,
OpenSM would manage every adapter of this machine, and busybox-static would replace its busybox.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def output(*command: str | Path, advice: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(command, text=True, capture_output=True, stdin=subprocess.DEVNULL,
                          env=os.environ | {"PATH": SEARCH_PATH, "LC_ALL": "C"}, cwd=cwd)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}{advice}")
    return done.stdout


def apt(*command: str, cwd: Path | None = None) -> str:
    return output(*command, advice="This needs Debian 12 on amd64; `apt-get update` may help.",
                  cwd=cwd)


def needs_of(package: str, pattern: str) -> list[str]:
    return re.findall(rf"Depends: ({pattern}\S*)", apt("apt-cache", "depends", package))


def extract(packages: Path, into: Path) -> None:
    for package in packages.glob("*.deb"):
        output("dpkg-deb", "--extract", package, into)


def download(names: list[str], folder: Path) -> None:
    folder.mkdir(parents=True)
    apt("apt-get", "download", *names, cwd=folder)


def fetch(folder: Path) -> None:
    """Fills the folder if it is not there yet. The headers stay packed, in headers/."""
    if folder.exists():
        return
    print(f"Fetching Linux, OpenSM and busybox into {folder}", file=sys.stderr)
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    (kernel,) = needs_of("linux-image-amd64", "linux-image-")
    headers = kernel.replace("image", "headers")
    download([headers, *needs_of(headers, "linux-(?:headers|kbuild)-")], draft / "headers")
    download([kernel, "busybox-static", "opensm", *needs_of("opensm", "lib(?:opensm|osm)")],
             draft / "packed")
    extract(draft / "packed", draft)
    shutil.rmtree(draft / "packed")
    output("depmod", "-b", draft, kernel.removeprefix("linux-image-"))
    draft.rename(folder)
