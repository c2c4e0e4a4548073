"""Checks that the folders use each other only as docs/architecture.md draws them."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]

# From the bottom up: what each folder stands on. It may also include what those stand on.
STANDS_ON = {
    "sm/base": [],
    "mad": ["sm/base"],
    "routing": ["sm/base"],
    "sm/fabric": ["mad", "routing"],
    "sm/cabling": ["sm/fabric"],
    "sm/config": ["sm/cabling"],
    "sm/intent": ["sm/config"],
    "sm/protocol": ["sm/fabric"],
    "tools": ["sm/intent", "sm/protocol"],
    "sm/context": ["sm/intent"],
    "sm/held": ["sm/fabric"],
    "sm/smp": ["sm/context"],
    "sm/election": ["sm/smp"],
    "sm/policy": ["sm/context", "sm/held"],
    "sm/mcast": ["sm/context", "sm/held"],
    "sm/sa": ["sm/election", "sm/policy", "sm/mcast"],
    "sm/vendor": ["sm/election", "sm/held"],
    "sm/discover": ["sm/sa", "sm/vendor"],
    "sm/program": ["sm/discover"],
    "sm/sweep": ["sm/program", "sm/protocol"],
    "sm/control": ["sm/sweep"],
    "sm/daemon": ["sm/control"],
}

# Each defines a layer's whole state, which no other folder may see.
PRIVATE = ["sm/sweep/conductor.h", "sm/sa/state.h", "sm/vendor/question.h",
           "sm/discover/internal.h", "sm/program/internal.h", "sm/policy/internal.h"]


def folder_of(path):
    parts = Path(path).parts
    return "/".join(parts[:2]) if parts[0] == "sm" else parts[0]


def below(folder):
    return {folder}.union(*map(below, STANDS_ON[folder]))


def sources(*tops):
    return {str(path.relative_to(ROOT)): path.read_text()
            for top in tops for path in sorted((ROOT / top).rglob("*.[ch]"))}


def includes(*tops):
    return [(path, header) for path, text in sources(*tops).items()
            for header in re.findall(r'^#include "(.*)"', text, re.M)]


def functions_in(program):
    listing = subprocess.run(["nm", "--defined-only", os.environ[program]], check=True,
                             capture_output=True, text=True).stdout
    return set(re.findall(r" T (\w+)$", listing, re.M))


class Layers(unittest.TestCase):
    def test_the_table_has_no_circle(self):
        order = list(STANDS_ON)
        for folder, others in STANDS_ON.items():
            self.assertLessEqual(set(others), set(order[:order.index(folder)]), folder)

    def test_no_folder_includes_one_above_it(self):
        found = includes("mad", "routing", "sm", "tools")
        self.assertEqual({folder_of(path) for path, _ in found}, set(STANDS_ON))
        self.assertEqual([(path, header) for path, header in found
                          if folder_of(header) not in below(folder_of(path))], [])

    def test_private_headers_stay_in_their_folder(self):
        found = [pair for pair in includes("sm", "tools", "tests") if pair[1] in PRIVATE]
        self.assertEqual({header for _, header in found}, set(PRIVATE))
        self.assertEqual([(path, header) for path, header in found
                          if folder_of(path) != folder_of(header)], [])
        self.assertEqual([(path, header) for path, header in found
                          if path.endswith(".h") and path not in PRIVATE], [])

    def test_only_the_conductor_closes_needs(self):
        users = {folder_of(path) for path, text in sources("sm").items() if "needs_take(" in text}
        self.assertEqual(users, {"sm/context", "sm/sweep"})

    def test_ibsmquery_links_nothing_of_the_manager(self):
        of_manager = {name for path, text in sources("sm").items()
                      if folder_of(path) not in below("tools") and path.endswith(".h")
                      for name in re.findall(r"(\w+)\(", text)} & functions_in("IBSMD")
        self.assertIn("sm_create", of_manager)
        shared = {name for path, text in sources("mad", "routing", "sm", "tools").items()
                  if folder_of(path) in below("tools") and path.endswith(".h")
                  for name in re.findall(r"(\w+)\(", text)}
        self.assertEqual((of_manager - shared) & functions_in("IBSMQUERY"), set())


if __name__ == "__main__":
    unittest.main()
