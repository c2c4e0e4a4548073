"""ibsmquery on files: a capture of a large tree, and a dump of a smaller one's tables."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from lab import cabling
from lab.simulator import LabError
from managers import BUILD

CAPTURE_RADIX, TABLES_RADIX, RUNS = 48, 22, 3


def run_query(*words: str | Path) -> tuple[float, float]:
    """Seconds and peak MB. GNU time's child starts small, where ours would start at our size."""
    started = time.monotonic()
    done = subprocess.run(["time", "--format", "%M", "ibsmquery", *words], text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise LabError(f"ibsmquery {words[0]} failed: {done.stderr}")
    return time.monotonic() - started, int(done.stderr.split()[-1]) / 1024


def measure_offline() -> Iterator[tuple[int, str, float, float]]:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        large, small, tables = (Path(folder, name) for name in ("large", "small", "tables"))
        large.write_text(cabling.fat_tree(CAPTURE_RADIX))
        small.write_text(cabling.fat_tree(TABLES_RADIX))
        with tables.open("w") as dump:
            subprocess.run(["ibsmquery", "--file", small, "routes", "--dump"], stdout=dump,
                           check=True)
        title = f"check --tables, of {tables.stat().st_size >> 20} MB"
        for radix, name, words in (
                (CAPTURE_RADIX, "check", ["check", "--file", large]),
                (CAPTURE_RADIX, "map", ["map", "--file", large]),
                (CAPTURE_RADIX, "whatif", ["whatif", "--file", large, "--without", "spine0"]),
                (TABLES_RADIX, title, ["check", "--file", small, "--tables", tables])):
            seconds, megabytes = zip(*(run_query(*words) for _ in range(RUNS)))
            yield radix ** 3 // 4, name, statistics.median(seconds), max(megabytes)
