"""Puts together a small Linux system for the guest, from Debian's packages and a build of ibsm."""

import json
import shutil
import sys
from pathlib import Path

from rig.archive import Tree
from rig.kernel import add_modules, plain_kernel
from rig.packages import SEARCH_PATH, fetch, output

INIT = Path(__file__).resolve().parents[1] / "guest/init"
SERVICE = "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/init serve\n"


def add_system(tree: Tree) -> None:
    for folder in "proc sys dev run tmp mnt log etc/ibsm var/tmp var/lib var/log".split():
        tree.place(folder).mkdir()
    tree.place("/var/run").symlink_to("../run")
    tree.place("/etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:99:99::/:/bin/sh\n")
    tree.place("/etc/group").write_text("root:x:0:\nnogroup:x:99:\n")
    for path in ("bin/busybox", "usr/sbin/opensm", "usr/sbin/osmtest"):
        tree.add(tree.unpacked / path)
    for applet in output(tree.unpacked / "bin/busybox", "--list").split():
        tree.place(f"/busybox/{applet}").symlink_to("/bin/busybox")
    tree.add("/bin/dash", "/bin/sh")
    tree.add("/lib/x86_64-linux-gnu/libgcc_s.so.1")  # opened by pthread_exit()
    for name in ("ip", "ping", "modprobe", "saquery", "sminfo"):
        tree.add(shutil.which(name, path=SEARCH_PATH) or sys.exit(f"{name} is not installed"),
                 f"/sbin/{name}")


def add_systemd(tree: Tree) -> None:
    """Only the units that lead to multi-user.target and the journal: no logins and no network."""
    for path in ("/lib/systemd/systemd", "/lib/systemd/systemd-journald", "/bin/systemctl",
                 "/bin/journalctl", "/etc/os-release"):
        tree.add(path)
    units = Path("/lib/systemd/system")
    for pattern in ("*.target", "*.slice", "systemd-journald.s*", "modprobe@.service"):
        for unit in units.glob(pattern):
            shutil.copy(unit, tree.place(unit), follow_symlinks=False)
    tree.place(units / "trials.service").write_text(SERVICE)
    for name in ("trials.service", "systemd-journald.service"):
        tree.place(units / "sysinit.target.wants" / name).symlink_to(f"../{name}")
    tree.place("/etc/machine-id").write_text("1" * 32 + "\n")


def add_build(tree: Tree, build: Path, programs: dict[str, Path]) -> None:
    """ibsm's programs and units go where meson installs them, which the units rely on."""
    for program in programs.values():
        if any("san.so" in library for library in tree.libraries_of(program)):
            sys.exit(f"{program} is built with sanitizers, for which the guest has no room")
    for source, path in json.loads((build / "meson-info/intro-installed.json").read_text()).items():
        if Path(path).name in programs or "/systemd/" in path:
            tree.add(programs.get(Path(path).name, source), path)
        if path.endswith("/ibsmd") and path not in ("/usr/sbin/ibsmd", "/usr/local/sbin/ibsmd"):
            sys.exit(f"{build} must have the prefix /usr or /usr/local")
    tree.add(INIT, "/init")
    for name in ("fabric", "ask", "connect"):
        tree.add(build / "tests/linux" / name, f"/bin/{name}")


def make_image(build: Path, programs: dict[str, Path], scratch: Path) -> tuple[Path, Path]:
    """The kernel and the initramfs, as files in `scratch`."""
    tree, initramfs = Tree(scratch / "tree", build / "unpacked"), scratch / "initramfs"
    add_build(tree, build, programs)
    fetch(tree.unpacked)
    add_modules(tree, scratch)
    add_system(tree)
    add_systemd(tree)
    initramfs.write_bytes(tree.pack())
    return plain_kernel(tree.unpacked, scratch), initramfs
