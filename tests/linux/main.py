"""Tries subnet managers on a real Linux kernel, under qemu. Exits 1 if ibsmd fails a step."""

import argparse
import json
import sys
import tempfile
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from threading import Event

from rig.image import make_image
from rig.play import Row, play
from trials import TRIALS

KINDS = ["ibsmd", "opensm"]
PROGRAMS = ["sm/ibsmd", "tools/ibsmquery", "tools/http/ibsm-http"]  # as a build folder has them

Rows = Generator[Row, None, None]


def programs_in(folder: Path) -> dict[str, Path]:
    """The folder may be a build, a prefix such as /usr, or the one that holds them."""
    found = {}
    for built in PROGRAMS:
        name = Path(built).name
        places = [folder / each for each in (built, name, f"sbin/{name}", f"bin/{name}")]
        if present := [place for place in places if place.is_file()]:
            found[name] = present[0].resolve()
        elif name != "ibsm-http":  # older builds lack it, and only one step needs it
            raise argparse.ArgumentTypeError(f"there is no {name} in {folder}")
    return found


def parse_call() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/linux/run", description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL",
                        help=f"{', '.join(TRIALS)} (all of them)")
    parser.add_argument("--sm", choices=[*KINDS, "both"], default="ibsmd",
                        help="the manager to try (ibsmd)")
    parser.add_argument("--standby", choices=KINDS, help="the second manager (of the same kind)")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="trials at once (1)")
    parser.add_argument("--build", type=Path, metavar="FOLDER",
                        default=Path(__file__).resolve().parents[2] / "build-linux",
                        help="where to build and to unpack (build-linux)")
    parser.add_argument("--programs", type=lambda name: programs_in(Path(name)), metavar="FOLDER",
                        help="try the programs that are already built there")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep the logs there")
    parser.add_argument("--json", action="store_true", help="print an object for each step")
    parser.add_argument("--print-build", action="store_true", help=argparse.SUPPRESS)
    call = parser.parse_intermixed_args()
    if unknown := [name for name in call.trials if name not in TRIALS]:
        parser.error(f"there is no trial '{unknown[0]}'; choose from {', '.join(TRIALS)}")
    if call.jobs < 1:
        parser.error("--jobs must be 1 or more")
    call.runs = [(trial, kind) for trial in dict.fromkeys(call.trials or TRIALS)
                 for kind in (KINDS if call.sm == "both" else [call.sm])
                 if (trial, kind) != ("systemd", "opensm")]
    if not call.runs:
        parser.error("the trial 'systemd' is for ibsmd only")
    call.build = call.build.resolve()
    return call


def rows_in_order(plays: list[Rows], jobs: int) -> Rows:
    """Plays several at once, and yields their rows as if they came one after another."""
    interrupted = Event()
    queues: list[SimpleQueue[Row | None]] = [SimpleQueue() for _ in plays]

    def relay(rows: Rows, queue: SimpleQueue[Row | None]) -> None:
        try:
            with closing(rows):
                while not interrupted.is_set() and (row := next(rows, None)):
                    queue.put(row)
        finally:
            queue.put(None)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for queue, future in [(queue, pool.submit(relay, rows, queue))
                                  for rows, queue in zip(plays, queues)]:
                while row := queue.get():
                    yield row
                future.result()
        finally:
            interrupted.set()


def line_of(row: Row) -> str:
    figures = [f"{value}" if key == "path" else f"{key}={value}" for key, value in row.items()
               if key not in ("trial", "sm", "step", "seconds", "fault")]
    figures += [f"FAULT: {row['fault']}"] if row["fault"] else []
    return (f"{row['trial']:11}{row['sm']:8}{row['step']:42}{row['seconds']:>7}  " +
            " ".join(figures)).rstrip()


def run_trials(call: argparse.Namespace, scratch: Path) -> bool:
    image = make_image(call.build, call.programs or programs_in(call.build), scratch)
    logs, failed = call.logs or scratch, set()
    logs.mkdir(parents=True, exist_ok=True)
    plays = [play(trial, TRIALS[trial], kind, call.standby or kind, image, logs)
             for trial, kind in call.runs]
    if not call.json:
        print(f"{'trial':11}{'sm':8}{'step':42}seconds", flush=True)
    with closing(rows_in_order(plays, call.jobs)) as rows:
        for row in rows:
            print(json.dumps(row) if call.json else line_of(row), flush=True)
            if row["fault"]:
                failed.add((row["trial"], row["sm"]))
    names = "".join(f"; {trial} with {kind}" for trial, kind in sorted(failed))
    print(f"{len(plays) - len(failed)} passed, {len(failed)} failed{names}", file=sys.stderr)
    # OpenSM on its own is only there for comparison.
    return not any("ibsmd" in (kind, call.standby) for _, kind in failed)


def main() -> int:
    call = parse_call()
    if call.print_build:
        print(call.build, *([] if call.programs else PROGRAMS), sep="\n")
        return 0
    with tempfile.TemporaryDirectory(prefix="ibsm-") as scratch:
        return 0 if run_trials(call, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
