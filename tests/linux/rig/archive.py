"""The archives that the guest's initramfs is made of."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from rig.packages import output


class Tree:
    """A folder that becomes one archive."""

    def __init__(self, root: Path, unpacked: Path):
        self.root, self.unpacked = root, unpacked
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")

    def place(self, path: str | Path) -> Path:
        """Where a file of this machine, or of the unpacked packages, goes."""
        target = self.root / str(path).removeprefix(f"{self.unpacked}/").lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    def libraries_of(self, program: str | Path) -> list[str]:
        search = {"LD_LIBRARY_PATH": str(self.unpacked / "usr/lib/x86_64-linux-gnu")}
        needs = subprocess.run(["ldd", program], text=True, capture_output=True,
                               env=os.environ | search).stdout
        return re.findall(r"(/.+) \(0x", needs)

    def add(self, source: str | Path, path: str | Path | None = None) -> None:
        """Copies a file, with the libraries that it needs."""
        shutil.copy(source, self.place(path or source))
        for library in self.libraries_of(source) if os.access(source, os.X_OK) else []:
            if not self.place(library).exists():
                shutil.copy(library, self.place(library))

    def pack(self) -> bytes:
        archive = self.root.with_suffix(".cpio")
        output("sh", "-c", 'find . | cpio -o -H newc -R 0:0 >"$0"', archive, cwd=self.root)
        return archive.read_bytes()
