"""A snapshot as it was released. Never change snapshot-1: add a file for a new version.

It is of two leaves and two spines on ibsim, with node3 unplugged and one uplink drained.
"""

import json
import os
import subprocess
import unittest
from pathlib import Path


def ask(command, *words):
    snapshot = Path(__file__).with_name("snapshot-1")
    line = [os.environ["IBSMQUERY"], "--file", snapshot, "--json", command, *words]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


class Version1(unittest.TestCase):
    def test_status_and_events(self):
        self.assertEqual(ask("status")["last_round"]["cause"], "drain")
        self.assertEqual(ask("events")["events"][3]["text"],
                         "SUBNET UP: 4 switches, 4 adapter ports")

    def test_nodes_links_and_routes(self):
        nodes = {node["name"]: node for node in ask("nodes")["nodes"]}
        self.assertEqual((nodes["leaf0"]["lid"], nodes["node3"]["state"]), (6, "gone"))
        links = {link["from"]["name"]: link for link in ask("links")["links"]}
        self.assertEqual((links["leaf0[3]"]["state"], links["leaf0[3]"]["rate"]),
                         ("drained", "4xHDR"))
        route = ask("routes", "leaf0")["routes"][0]
        self.assertEqual((route["destination"]["name"], route["port"]), ("node2", 4))

    def test_groups_partitions_and_counters(self):
        members = ask("groups")["groups"][0]["members"]
        self.assertEqual(sorted(member["name"] for member in members), ["node1", "node2"])
        self.assertEqual(ask("partitions")["partitions"][0]["full"], 7)
        counter = ask("counters")["counters"][0]
        self.assertEqual((counter["port"]["name"], counter["counter"], counter["total"]),
                         ("leaf0[1]", "symbol_errors", 7))


if __name__ == "__main__":
    unittest.main()
