"""What the tests of cabling plans share."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from test_files import SHARED, Case, Fabric, rails, tree  # noqa: E402

__all__ = ["ADAPTER", "HEADING", "SHARED", "SWITCH", "Fabric", "PlanCase", "cables_of", "cross",
           "rails", "rename", "sheet_of", "tree"]

HEADING = "From,From Port,To,To Port\n"
ADAPTER = "MT4129 ConnectX7   Mellanox Technologies"
SWITCH = "Quantum Mellanox Technologies"


def cables_of(fabric):
    """Each once, from the end that was made first."""
    order = {name: number for number, name in enumerate(fabric.nodes)}
    return [(name, port, far, number)
            for name, node in fabric.nodes.items()
            for port, (far, number, _) in node["ports"].items()
            if (order[name], port) < (order[far], number)]


def sheet_of(fabric):
    return HEADING + "".join("%s,%d,%s,%d\n" % cable for cable in cables_of(fabric))


def cross(fabric, one, other):
    """Exchanges the plugs in two ports."""
    fars = [fabric.nodes[name]["ports"][port][:2] for name, port in (one, other)]
    fabric.join(*one, *fars[1])
    fabric.join(*other, *fars[0])


def rename(fabric, description, *prefixes):
    for name, node in fabric.nodes.items():
        if name.startswith(prefixes):
            node["name"] = description
    return fabric


class PlanCase(Case):
    def diff(self, plan, fabric, status=1):
        return self.result(fabric, "diff", self.save("plan", plan), status=status)

    def told(self, plan, fabric):
        return [f'{row["change"]}: {row["text"]}' for row in self.diff(plan, fabric)["changes"]]

    def counts(self, plan, fabric):
        result = self.diff(plan, fabric, status=0)
        self.assertEqual(result["changes"], [])
        return result["plan"]

    def refusal(self, plan):
        return self.text(tree(), "diff", self.save("plan", plan), status=1)
