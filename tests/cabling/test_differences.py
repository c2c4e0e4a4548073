"""What `diff` tells of a fabric that differs from its plan."""

import random
import unittest

from plans import (ADAPTER, HEADING, SWITCH, PlanCase, cables_of, cross, rails, rename, sheet_of,
                   tree)


def end(fabric, name, port, label=None):
    label = label or (name if " " in name else f"{name}[{port}]")
    return dict(name=label, guid=f'0x{fabric.nodes[name]["guid"]:016x}', port=port)


def remove(fabric, name):
    for port in list(fabric.nodes[name]["ports"]):
        fabric.cut(name, port)
    del fabric.nodes[name]


class Kinds(PlanCase):
    def test_a_moved_cable_has_both_ends(self):
        fabric = tree()
        fabric.cut("leaf1", 1)
        fabric.join("leaf2", 9, "n04 mlx5_0", 1)
        host = end(fabric, "n04 mlx5_0", 1)
        self.assertEqual(self.diff(HEADING + "leaf1,1,n04,1\n", fabric)["changes"], [{
            "change": "cable-moved", "text": "n04 mlx5_0 leads to leaf2[9], not leaf1[1]",
            "guid": host["guid"], "port": host, "expected": end(fabric, "leaf1", 1),
            "found": end(fabric, "leaf2", 9), "line": 2, "notes": None,
            "remedy": "Move the plug in leaf2[9] to leaf1[1]."}])

    def test_a_partial_plan_is_silent_on_the_rest(self):
        fabric = tree()
        cross(fabric, ("leaf1", 1), ("leaf2", 5))
        self.assertEqual(self.counts(HEADING + "leaf0,5,spine0,1\n", fabric)["in_place"], 1)

    def test_a_swap_is_mended_within_one_box(self):
        for one, other in [(("leaf0", 5), ("leaf0", 6)), (("spine0", 1), ("spine0", 2))]:
            fabric = tree()
            cross(fabric, one, other)
            row, = self.diff(sheet_of(tree()), fabric)["changes"]
            self.assertEqual(row["remedy"], "Exchange the plugs in %s[%d] and %s[%d]."
                             % (*one, *other))
            self.assertEqual((row["other"]["expected"], row["other"]["found"]),
                             (row["found"], row["expected"]))
        fabric = rails()
        cross(fabric, ("g0r0", 3), ("g0r1", 3))
        row, = self.diff(sheet_of(rails()), fabric)["changes"]
        self.assertEqual(row["remedy"], "Exchange the plugs in gpu2 mlx5_0 and gpu2 mlx5_1.")

    def test_a_ring_of_three_names_what_is_in_the_way(self):
        fabric = tree()
        cross(fabric, ("leaf0", 1), ("leaf0", 2))
        cross(fabric, ("leaf0", 1), ("leaf0", 3))
        rows = self.diff(sheet_of(tree()), fabric)["changes"]
        self.assertEqual([row["change"] for row in rows], ["cable-moved"] * 3)
        self.assertEqual(rows[0]["remedy"], "Move the plug in leaf0[2] to leaf0[1], "
                         "once the cable from n02 mlx5_0 is out of it.")

    def test_an_absent_node_is_told_once(self):
        fabric = tree()
        remove(fabric, "spine1")
        remove(fabric, "n00 mlx5_0")
        rename(fabric, "other mlx5_0", "n15")
        self.assertEqual(self.told(sheet_of(tree()), fabric), [
            "node-removed: n00 mlx5_0 is not in the fabric; leaf0[1] should lead to it",
            "node-removed: spine1, with 4 cables, is not in the fabric; "
            "leaf0[6] should lead to it",
            "node-removed: n15 mlx5_0 is not in the fabric; "
            "leaf3[4] leads to other mlx5_0 instead"])
        self.assertEqual(self.diff(sheet_of(tree()), fabric)["changes"][1]["expected"],
                         dict(name="spine1[1]", guid=None, port=1))

    def test_a_port_with_no_far_end_must_be_empty(self):
        self.assertEqual(self.told(HEADING + "leaf0,1,,\nleaf0,9,spare,\nabsent,1,,\n", tree()),
                         ["cable-added: leaf0[1] leads to n00 mlx5_0, but should be empty"])

    def test_a_port_that_the_node_lacks(self):
        self.assertEqual(
            self.told(HEADING + "leaf0,41,spine0,1\n", tree()),
            ["no-such-port: leaf0[41] should lead to spine0[1], but its node has no such port"])


class Names(PlanCase):
    def test_every_way_to_name_a_node(self):
        fabric = rename(tree(), "MF0;top:MQM8700/U1", "spine0")
        rename(fabric, "n00.example.org mlx5_0", "n00")
        guid = fabric.nodes["n00 mlx5_0"]["guid"]
        digits = f"{guid:016x}"
        for row in ["leaf0,5,top,1", "leaf0,5,MF0;top:MQM8700/U1,1", "leaf0,1,n00,1",
                    "leaf0,1,n00,", "leaf0,1,n00,mlx5_0", f"leaf0,1,{guid:#x},1",
                    "leaf0.example.org,2,n01.example.org,1", "leaf0,2,n01.example.org,mlx5_0",
                    "leaf0,2,n01  mlx5_0,1", "leaf0,2,n01,1\nleaf0,9,None,",
                    f"leaf0,1,{guid + 1:#x},", f"leaf0,1,{digits},1",
                    "leaf0,1,%s,1" % ":".join(digits[at:at + 4] for at in range(0, 16, 4))]:
            with self.subTest(row):
                self.assertEqual(self.counts(HEADING + row, fabric),
                                 dict(cables=1, in_place=1, by_place=0, by_shared_name=0))
        self.assertIn("leaf0.2 is not in", self.told(HEADING + "leaf0.2,2,n01,1", fabric)[0])
        for name in "n01.example.org", "n01.example.org mlx5_0", "leaf0.example.org:2":
            link, = self.result(fabric, "links", name)["links"]
            self.assertEqual({link["from"]["name"], link["to"]["name"]}, {"leaf0[2]", "n01 mlx5_0"})
        self.save("names", f'{guid:#x} "mapped"\n')
        self.save("plan", HEADING + "leaf0,1,mapped,1\n")
        self.assertIn("1 of 1", self.text(fabric, "--names", "names", "diff", "plan"))

    def test_two_names_of_one_node(self):
        guid = f'{tree().nodes["leaf0"]["guid"]:#x}'
        plan = HEADING + "leaf0,5,spine0,1\n"
        self.assertEqual(self.counts(plan + f"spine0,1,{guid},5\n", tree())["cables"], 1)
        self.assertEqual(
            self.told(plan + f"{guid},5,spine1,1\n", tree()),
            ["plan-conflict: leaf0[5] is planned to lead both to spine0[1] and to spine1[1]"])

    def test_a_shared_name_stands_for_any_of_its_nodes(self):
        fabric = rename(tree(), "top", "spine")
        self.assertEqual(self.counts(HEADING + "leaf0,5,top,1\n", fabric)["by_shared_name"], 1)
        row, = self.diff(HEADING + "leaf0,5,top,2\n", fabric)["changes"]
        self.assertEqual((row["expected"], row["found"]["guid"]),
                         (dict(name="top[2]", guid=None, port=2), end(fabric, "spine0", 1)["guid"]))
        row, = self.diff(HEADING + "low,5,top,1\n", rename(fabric, "low", "leaf"))["changes"]
        self.assertEqual(row["change"], "ambiguous-name")

    def test_a_server_stands_for_any_of_its_adapters(self):
        plan = HEADING + "g0r0,1,gpu0,1\ng0r1,1,gpu0,2\ng0r0,2,gpu1,\ng0r1,2,gpu1,\n"
        self.assertEqual(self.counts(plan, rails())["by_shared_name"], 4)
        fabric = rails()
        cross(fabric, ("g0r0", 1), ("g0r0", 2))
        self.assertEqual(self.told(plan, fabric), [
            "cables-swapped: g0r0[1] and g0r0[2] are crossed: "
            "gpu0 mlx5_0 leads to g0r0[2], and gpu1 mlx5_0 to g0r0[1]"])
        fabric = rails()
        remove(fabric, "gpu0 mlx5_1")
        remove(fabric, "gpu0 mlx5_9")
        self.assertEqual(self.told(plan, fabric), ["cable-removed: g0r1[1] to gpu0[2] has no link"])

    def test_an_adapter_with_no_name_is_known_by_its_place(self):
        fabric = rename(tree(), ADAPTER, "n")
        self.assertEqual(self.counts(sheet_of(tree()), fabric)["by_place"], 16)
        self.assertIn("For 16, the adapter has no name yet", self.text(fabric, "diff", "plan"))
        self.assertEqual(self.diff(HEADING + "leaf0,1,0x99,1\n", fabric)["plan"]["in_place"], 0)
        remove(fabric, "n05 mlx5_0")
        self.assertEqual(self.told(sheet_of(tree()), fabric), [
            "node-removed: n05 mlx5_0 is not in the fabric; leaf1[2] should lead to it"])

    def test_a_switch_with_no_name_is_known_by_most_of_its_cables(self):
        fabric = rename(tree(), SWITCH, "leaf", "spine")
        cross(fabric, ("leaf0", 1), ("leaf1", 1))
        cross(fabric, ("leaf2", 5), ("leaf2", 6))
        self.assertEqual(
            [row["remedy"] for row in self.diff(sheet_of(tree()), fabric)["changes"]],
            ["Exchange the plugs in leaf0[1] and leaf1[1].",
             "Exchange the plugs in leaf2[5] and leaf2[6]."])


class Planted(PlanCase):
    def plant(self, chance, fabric):
        """Spoils some cables, and returns for each mistake its kind and its lines in the sheet."""
        cables = cables_of(fabric)
        lines = chance.sample(range(2, len(cables) + 2), 24)
        mistakes, spare = set(), iter(range(20, 41))
        for _ in range(chance.randrange(1, 8)):
            kind = chance.choice(["swap", "ring", "move", "pull"])
            chosen = [lines.pop() for _ in range(dict(swap=2, ring=3).get(kind, 1))]
            ends = [cables[line - 2][:2] for line in chosen]
            for other in ends[1:]:
                cross(fabric, ends[0], other)
            if kind == "swap":
                mistakes.add(("cables-swapped", frozenset(chosen)))
                continue
            far = cables[chosen[0] - 2][2:]
            if kind != "ring":
                fabric.cut(*ends[0])
            if kind == "move":
                fabric.join(f"leaf{chance.randrange(8)}", next(spare), *far)
            name = "cable-removed" if kind == "pull" else "cable-moved"
            mistakes |= {(name, frozenset([line])) for line in chosen}
        return mistakes

    def test_exactly_the_planted_mistakes_are_told(self):
        for seed in range(150):
            with self.subTest(seed=seed):
                fabric = tree(8, 12, 6)
                plan, guids = sheet_of(fabric), {}
                planned = {}
                for name, node in fabric.nodes.items():
                    guids[f'0x{node["guid"]:016x}'] = name
                    planned.update({(name, at): far[:2] for at, far in node["ports"].items()})
                mistakes = self.plant(random.Random(seed), fabric)
                if seed % 2:
                    rename(fabric, SWITCH, "leaf", "spine")
                rows = self.diff(plan, fabric)["changes"]
                told = [(row["change"], frozenset([row["line"], row.get("other", row)["line"]]))
                        for row in rows]
                self.assertCountEqual(told, mistakes)
                for row in rows:
                    at, expected, found = [row[key] and (guids[row[key]["guid"]], row[key]["port"])
                                           for key in ("port", "expected", "found")]
                    self.assertEqual(expected, planned[at])
                    if found:
                        self.assertEqual(found, fabric.nodes[at[0]]["ports"][at[1]][:2])


class Captures(PlanCase):
    def test_each_change_of_cabling_has_its_ends(self):
        old, new = tree(), tree()
        new.cut("leaf0", 5)
        new.cut("leaf1", 1)
        new.join("leaf2", 9, "n04 mlx5_0", 1)
        new.join("leaf2", 10, "leaf3", 10)
        new.join("leaf3", 6, "spine1", 4, "2xHDR")
        new.cable("leaf3", "fresh mlx5_0")
        remove(new, "n00 mlx5_0")
        self.assertEqual(
            {row["change"]: (row["port"], row["expected"], row["found"])
             for row in self.diff(old, new)["changes"]},
            {"cable-removed": (end(old, "leaf0", 5), end(old, "spine0", 1), None),
             "cable-moved": (end(old, "n04 mlx5_0", 1), end(old, "leaf1", 1), end(new, "leaf2", 9)),
             "cable-added": (end(new, "leaf2", 10), None, end(new, "leaf3", 10)),
             "rate-changed": (end(old, "leaf3", 6), end(old, "spine1", 4), end(old, "spine1", 4)),
             "node-added": (end(new, "leaf3", 11), None, end(new, "fresh mlx5_0", 1)),
             "node-removed": (end(old, "leaf0", 1), end(old, "n00 mlx5_0", 1), None)})

    def test_nameless_nodes_go_by_their_old_names_and_take_one_line(self):
        new = rename(rename(tree(), SWITCH, "leaf", "spine"), ADAPTER, "n")
        new.cut("leaf1", 1)
        new.join("leaf2", 9, "n04 mlx5_0", 1)
        moved, renamed = self.text(new, "diff", self.save("old", tree()), status=1).splitlines()
        self.assertEqual(moved, "cable-moved   n04 mlx5_0 leads to leaf2[9], not leaf1[1]")
        self.assertIn("21 more had or have no name of their own", renamed)
        self.assertEqual([row.get("nameless") for row in self.diff(tree(), new)["changes"]],
                         [None] + [True] * 22)


if __name__ == "__main__":
    unittest.main()
