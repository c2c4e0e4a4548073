"""Adds up the checks and the test cases of one tests/run: tally.py RESULTS TESTLOG..."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

# A case's line as cmocka prints it, or as unittest does.
CASES = {
    "passed": r"^\[ +OK \] (\S+)$|^(test\S+) .* \.\.\. ok$",
    "failed": r"^\[ +(?:FAILED|ERROR) +\] (\w+)$|^(?:FAIL|ERROR): (\S+)",
    "skipped": r"^\[ +SKIPPED \] (\w+)$|^(test\S+) .* \.\.\. skipped",
}


def tally_program(program):
    output = program.get("stdout", "") + program.get("stderr", "")
    cases = {outcome: {"".join(names) for names in re.findall(pattern, output, re.M)}
             for outcome, pattern in CASES.items()}
    verdict = {"OK": "passed", "SKIP": "skipped"}.get(program["result"], "failed")
    # A program that lists no cases, or that died between two, counts as one itself.
    if not cases[verdict] and not (verdict == "passed" and cases["skipped"]):
        cases[verdict].add("as a whole")
    for name in sorted(cases["skipped"]):
        print(f"skipped: {program['name']}: {name}")
    return Counter({outcome: len(names) for outcome, names in cases.items()})


def main(results, *testlogs):
    total = Counter("passed" if log.with_suffix(".passed").exists() else "failed"
                    for log in results.glob("*.log"))
    for testlog in testlogs:
        programs = testlog.read_text().splitlines() if testlog.exists() else []
        if not programs:
            print(f"no test ran in {testlog.parents[1]}")
            total["failed"] += 1
        for line in programs:
            total += tally_program(json.loads(line))
    print(", ".join(f"{total[outcome]} {outcome}" for outcome in CASES))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
