"""The forms of `ibsmquery slurm`."""

import unittest

from test_files import Case, Fabric, rails, tree

try:
    import yaml
except ImportError:
    yaml = None


def pods(count, leaves):
    """Three tiers, in which the order of the leaves' names says nothing of their pods."""
    fabric = Fabric()
    for leaf in range(count * leaves):
        for host in range(3):
            fabric.cable(f"leaf{leaf}", f"n{3 * leaf + host:02} mlx5_0")
        fabric.cable(f"leaf{leaf}", f"spine{leaf % count}")
    for pod in range(count):
        fabric.cable(f"spine{pod}", "core")
    return fabric


class Forms(Case):
    def lines(self, fabric, form, *words):
        return self.text(fabric, "slurm", "--form", form, *words).splitlines()[1:]

    def test_the_tree_is_the_default_and_other_words_are_refused(self):
        self.assertEqual(self.text(tree(), "slurm", "--form", "TREE"), self.text(tree(), "slurm"))
        for form in "ring", "":
            self.assertIn("tree, block or yaml",
                          self.text(tree(), "slurm", "--form", form, status=2))

    def test_rails_make_one_block(self):
        self.assertEqual(self.lines(rails(), "block"), [
            "BlockName=g0r0 Nodes=gpu[0-5]", "BlockName=g1r0 Nodes=gpu[6-11]", "BlockSizes=6,12"])

    def test_the_blocks_of_a_pod_stand_together(self):
        lines = self.lines(pods(2, 2), "block")
        self.assertEqual([line.split()[0] for line in lines],
                         [f"BlockName=leaf{leaf}" for leaf in (0, 2, 1, 3)] + ["BlockSizes=3,6,12"])

    def test_sizes_are_those_that_every_block_can_meet(self):
        self.assertEqual(self.lines(pods(3, 2), "block")[-1], "BlockSizes=3,6")
        self.assertEqual(self.lines(pods(2, 3), "block")[-1], "BlockSizes=3")
        self.assertEqual(self.lines(tree(), "block", "--hosts", "n[01-15]")[-1], "BlockSizes=3,12")

    def test_a_block_that_spoils_the_sizes_is_named(self):
        self.assertIn("up to 4 nodes, but leaf0 has 1",
                      self.lines(tree(), "block", "--hosts", "n[03-15]")[0])

    def test_no_name_is_too_long_for_slurm(self):
        fabric = Fabric()
        for name in "ab":
            fabric.cable(name * 64, f"n{name} mlx5_0")
        fabric.cable("a" * 64, "b" * 64)
        for row in self.result(fabric, "slurm")["switches"]:
            self.assertLessEqual(len(row["name"]), 64)

    @unittest.skipUnless(yaml, "PyYAML is not installed")
    def test_yaml_holds_both_and_names_stay_text(self):
        fabric = Fabric()
        for leaf, host in ("007", "no"), ("null", "n1"):
            fabric.cable(leaf, f"{host} mlx5_0")
            fabric.cable(leaf, "a:{b}")
        self.assertEqual(yaml.safe_load(self.text(fabric, "slurm", "--form", "yaml")), [
            {"topology": "ib-tree", "cluster_default": True, "tree": {"switches": [
                {"switch": "007", "nodes": "no"}, {"switch": "null", "nodes": "n1"},
                {"switch": "a--b-", "children": "007,null"}]}},
            {"topology": "ib-block", "cluster_default": False, "block": {
                "block_sizes": [1, 2],
                "blocks": [{"block": "007", "nodes": "no"}, {"block": "null", "nodes": "n1"}]}}])
