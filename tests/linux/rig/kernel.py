"""The guest's kernel: Debian's own, with its InfiniBand modules and our driver."""

import hashlib
import lzma
import re
import shutil
import sys
from pathlib import Path

from rig.archive import Tree
from rig.packages import extract, output

DRIVER = Path(__file__).resolve().parents[1] / "driver"
MODULES = ["ib_umad", "ib_ipoib", "rdma_ucm"]


def version_in(unpacked: Path) -> str:
    (modules,) = (unpacked / "lib/modules").iterdir()
    return modules.name


def plain_kernel(unpacked: Path, scratch: Path) -> Path:
    """Decompressing it under emulation would take longer than most trials."""
    packed = (unpacked / f"boot/vmlinuz-{version_in(unpacked)}").read_bytes()
    kernel, start = scratch / "vmlinux", packed.index(b"\xfd7zXZ\0\0")
    kernel.write_bytes(lzma.LZMADecompressor().decompress(packed[start:]))
    return kernel


def build_driver(unpacked: Path, scratch: Path) -> Path:
    """Away from the build folder, whose path may have a blank, which kbuild cannot bear."""
    print("Building the driver", file=sys.stderr)
    extract(unpacked / "headers", scratch)
    headers = scratch / f"usr/src/linux-headers-{version_in(unpacked)}"
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{scratch}/usr/src/"))
    sources = scratch / "driver"
    shutil.copytree(DRIVER, sources)
    output("make", "-C", headers, f"M={sources}", "modules")
    return sources / "vhca.ko"


def driver(unpacked: Path, scratch: Path) -> Path:
    """It is kept beside its kernel, under a name that changes with its sources."""
    sources = b"".join(path.read_bytes() for path in sorted(DRIVER.iterdir()))
    kept = unpacked / f"vhca-{hashlib.sha256(sources).hexdigest()[:16]}.ko"
    if not kept.exists():
        Path(shutil.copy(build_driver(unpacked, scratch), kept.with_suffix(".new"))).rename(kept)
    return kept


def add_modules(tree: Tree, scratch: Path) -> None:
    version = version_in(tree.unpacked)
    tree.add(driver(tree.unpacked, scratch), f"/lib/modules/{version}/vhca.ko")
    needed = output("modprobe", "-C", "/dev/null", "-d", tree.unpacked, "-S", version,
                    "--show-depends", "-a", *MODULES)
    for module in set(re.findall(r"insmod (.+\.ko)", needed)):
        tree.add(module)
    output("depmod", "-b", tree.root, version)
