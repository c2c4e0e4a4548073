"""ibsmquery on captures and table dumps, from outside. $IBSMQUERY names the program."""

import itertools
import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = os.environ["IBSMQUERY"]
SOURCE = Path(__file__).resolve().parents[2]
SHARED = os.environ.get("IBSM_SHARED")


class Fabric:
    """Cabling that prints itself in ibnetdiscover's forms. A node's LID is its number."""

    def __init__(self):
        self.nodes = {}

    def add(self, name, switch):
        self.nodes[name] = dict(
            name=name,
            switch=switch,
            lid=len(self.nodes) + 1,
            ports={},
            guid=0x0002C90300000000 + 16 * (len(self.nodes) + 1),
        )
        return name

    def cable(self, a, b, rate="4xHDR"):
        for name in (a, b):
            if name not in self.nodes:
                self.add(name, " " not in name)
        at = max(self.nodes[a]["ports"], default=0) + 1
        to = max(self.nodes[b]["ports"], default=0) + 1
        self.join(a, at, b, to, rate)

    def join(self, a, at, b, to, rate="4xHDR"):
        self.nodes[a]["ports"][at], self.nodes[b]["ports"][to] = (b, to, rate), (a, at, rate)

    def cut(self, name, port):
        far, number, _ = self.nodes[name]["ports"].pop(port)
        del self.nodes[far]["ports"][number]

    def plain(self):
        def ident(node):
            return f'"{"S" if node["switch"] else "H"}-{node["guid"]:016x}"'

        lines = []
        for node in self.nodes.values():
            switch, lid = node["switch"], f'lid {node["lid"]} lmc 0'
            lines += [
                "",
                "vendid=0x2c9",
                f'{"switch" if switch else "ca"}guid={node["guid"]:#x}',
                f'Switch\t40 {ident(node)}\t\t# "{node["name"]}" base port 0 {lid}'
                if switch
                else f'Ca\t1 {ident(node)}\t\t# "{node["name"]}"',
            ]
            for port, (name, number, rate) in node["ports"].items():
                far = self.nodes[name]
                own = "" if switch else f'({node["guid"] + 1:x}) '
                lines.append(
                    f"[{port}]{own}\t{ident(far)}[{number}]\t\t# "
                    f'{"" if switch else lid + " "}"{name}" lid {far["lid"]} {rate}'
                )
        return "\n".join(lines) + "\n"

    def ports_form(self):
        def end(node, port):
            guid = node["guid"] + (not node["switch"])
            return f'{"SW" if node["switch"] else "CA"} {node["lid"]:5} {port:2} 0x{guid:016x}'

        return "".join(
            f"{end(node, port)} {rate.replace('x', 'x ')} - {end(self.nodes[name], number)} "
            f"( '{node['name']}' - '{name}' )\n"
            for node in self.nodes.values()
            for port, (name, number, rate) in node["ports"].items()
        )


def tree(leaves=4, hosts=4, spines=2):
    fabric = Fabric()
    for leaf in range(leaves):
        for host in range(hosts):
            fabric.cable(f"leaf{leaf}", f"n{leaf * hosts + host:02} mlx5_0")
        for spine in range(spines):
            fabric.cable(f"leaf{leaf}", f"spine{spine}")
    return fabric


def rails():
    """Two groups of six servers on two rails each, and one storage leaf for them all."""
    fabric = Fabric()
    for group, rail in itertools.product(range(2), range(2)):
        for server in range(6):
            fabric.cable(f"g{group}r{rail}", f"gpu{6 * group + server} mlx5_{rail}")
    for server in range(12):
        fabric.cable("storage", f"gpu{server} mlx5_9")
    for leaf, spine in itertools.product(
        [name for name in fabric.nodes if " " not in name], range(6)
    ):
        fabric.cable(leaf, f"spine{spine}")
    return fabric


def ring(size=6):
    fabric = Fabric()
    for number in range(size):
        fabric.cable(f"sw{number}", f"n{number} mlx5_0")
    for number in range(size):
        fabric.cable(f"sw{number}", f"sw{(number + 1) % size}")
    return fabric


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def save(self, name, content):
        content = content.plain() if isinstance(content, Fabric) else content
        (self.folder / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return name

    def run_on(self, content, *words):
        source = ["--file", self.save("fabric", content)] if content is not None else []
        done = subprocess.run(
            [PROGRAM, *source, *words], cwd=self.folder, capture_output=True, check=False
        )
        self.assertNotRegex(done.stderr.decode(), "Sanitizer|runtime error")
        return done

    def text(self, content, *words, status=0):
        done = self.run_on(content, *words)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        return (done.stdout + done.stderr).decode()

    def result(self, content, *words, status=0):
        return json.loads(self.text(content, "--json", *words, status=status))

    def findings(self, content, status=1):
        return [
            (row["kind"], row["text"])
            for row in self.result(content, "health", status=status)["findings"]
        ]


class Captures(Case):
    def test_every_form_reads_alike(self):
        fabric = tree()
        plain = fabric.plain()
        forms = {
            "-p": "DR path slid 0; dlid 0; 0,1 -> new Switch\n" + fabric.ports_form(),
            "-g": "Chassis 1 (guid 0x5)\n# Spine Nodes\n"
            + re.sub(r"(?m)^(\[\d+\])\t", r"\1[ext 7]\t", plain),
            "-f": plain.replace("4xHDR", "4xHDR s=1 w=2 v=4"),
            "terminal log": "[root@h ~]# ibnetdiscover\r\n\33[0m"
            + plain.replace("\t", "").replace("\n", "\r\n")
            + "h#",
            "BOM, no last newline": "\ufeff" + plain.rstrip(),
            "UTF-16": plain.encode("utf-16"),
        }
        expected = self.text(plain, "links")
        self.assertIn("leaf3[6]  spine1[4]", expected)
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.text(form, "links"), expected)
        self.assertEqual(self.text(self.text(plain, "topology"), "lids"), self.text(plain, "lids"))

    def test_a_cut_capture_is_never_taken_for_whole(self):
        for form in tree(2, 2, 1).plain(), tree(2, 2, 1).ports_form():
            for size in random.Random(1).sample(range(len(form) // 4, len(form) - 4), 12):
                self.assertRegex(self.text(form[:size], "nodes", status=1), r"fabric:\d+: ")

    def test_inconsistencies_name_their_line(self):
        plain = tree().plain()
        for old, new, message in [
            ("[2]\t", "[1]\t", "fabric:6: leaf0[1] is listed twice"),
            ("[2]\t", "[41]\t", "fabric:6: leaf0 has no port 41"),
            (
                '60"[1]',
                '60"[2]',
                "fabric:9: leaf0[5] leads to spine0[2], but that leads to leaf1[5]",
            ),
            ("caguid=0x2c90300000030", "caguid=0x2c90300000020", "is already that of n00 mlx5_0"),
        ]:
            self.assertIn(message, self.text(plain.replace(old, new, 1), "nodes", status=1))

    def test_damage_does_no_harm(self):
        rng, plain = random.Random(2), rails().plain()
        for command in ["check", "health", "map", "slurm", "load"] * 4:
            text = list(plain)
            for _ in range(2):
                text[rng.randrange(len(text))] = rng.choice('019"[] \n')
            self.assertIn(self.run_on("".join(text), command).returncode, (0, 1))

    def test_lids_are_kept_and_conflicts_mended(self):
        fabric = tree()
        fabric.nodes["n01 mlx5_0"]["lid"], fabric.nodes["n02 mlx5_0"]["lid"] = 700, 65535
        lids = {row["name"]: row["lid"] for row in self.result(fabric, "lids")["lids"]}
        self.assertEqual((lids["n01 mlx5_0"], len(set(lids.values()))), (700, 22))
        self.assertEqual([kind for kind, _ in self.findings(fabric, status=0)], ["bad-lid"])
        rows = self.result(fabric, "lids", "--lmc", "2")["lids"]
        self.assertEqual({row["lmc"] for row in rows if row["type"] == "adapter"}, {2})


class Routes(Case):
    def test_a_full_tree_is_rated_in_full(self):
        check = self.result(tree(4, 4, 4), "check")
        self.assertEqual((check["sound"], check["busiest_link"], check["shift_bw"]), (True, 12, 1))

    def test_a_credit_loop_is_named_hop_by_hop(self):
        self.text(ring(), "check")
        hops = self.result(ring(), "check", "--routing", "minhop", status=1)["credit_loop"]
        self.assertEqual(len(hops), 6)
        for hop, following in zip(hops, hops[1:] + hops[:1]):
            self.assertEqual(hop["to"]["guid"], following["from"]["guid"])

    def test_tables_are_judged_as_given(self):
        dump = self.text(tree(), "routes", "--dump")
        self.assertEqual(
            self.result(tree(), "check", "--tables", self.save("t", dump)),
            self.result(tree(), "check"),
        )
        # leaf0 is first; its host n00 has LID 2.
        self.save("t", dump.replace("0x0002 001", "0x0002 005", 1))
        self.assertEqual(
            self.result(tree(), "--tables", "t", "check", status=1)["unreachable_host_pairs"], 16
        )
        self.assertIn(
            "in a loop", self.text(tree(), "--tables", "t", "trace", "n15", "n00", status=1)
        )
        self.save("t", dump.replace("0x0002 001", "0x0002 255", 1))
        self.assertIn(
            "leaf0 has no route to LID 2",
            self.text(tree(), "--tables", "t", "path", "n15", "2", status=1),
        )

    def test_long_tables_read_alike_however_they_were_saved(self):
        lines = self.text(tree(), "routes", "--dump").splitlines()
        # U+0A0A has a newline's byte twice in UTF-16.
        padded = "".join(f"{line}\n# {chr(0xA0A) * (3000 + i)}\n" for i, line in enumerate(lines))
        expected = self.result(tree(), "check")
        for encoding in "utf-8", "utf-16-le", "utf-16-be":
            for ending in "\n", "\r\n", "\r":
                with self.subTest(encoding=encoding, ending=ending):
                    text = "\ufeff" + padded.replace("\n", ending)
                    self.save("t", text.encode(encoding))
                    self.assertEqual(self.result(tree(), "check", "--tables", "t"), expected)
                    self.save("t", (text + "0x0002 001").encode(encoding))
                    self.assertIn(f"t:{2 * len(lines) + 1}: a route before",
                                  self.text(tree(), "check", "--tables", "t", status=1))
        self.save("t", padded + "\0")
        self.assertIn(f"t:{2 * len(lines) + 1}: a NUL byte",
                      self.text(tree(), "check", "--tables", "t", status=1))

    def test_partial_tables_are_refused(self):
        dump = self.text(tree(), "routes", "--dump")
        for text, message in [
            (dump[: len(dump) // 2 - 200], "cut short"),
            (dump[: dump.rindex("Unicast")], "no table for spine1"),
            (dump.replace("0x0002 001", "0x0007 001", 1), "t:3: LID 7 is that of n00"),
            (dump.replace("22 lids", "23 valid lids", 1), "are lines missing"),
        ]:
            self.assertIn(
                message, self.text(tree(), "check", "--tables", self.save("t", text), status=1)
            )

    def test_load_finds_what_holds_a_job_back(self):
        self.assertEqual(self.result(tree(), "load")["share"], 1)
        # Four hosts send twelve of their fifteen flows over two uplinks.
        self.assertEqual(self.result(tree(), "load", "--pattern", "all-to-all")["share"], 0.625)
        self.assertEqual(
            self.result(tree(), "load", "--pattern", "shift", "--hosts", "n[00-03]")["share"], 1
        )
        self.assertEqual(
            self.result(tree(2, 4, 1), "load", "--hosts", "n[00,04,01,05]")["share"], 0.5
        )
        fabric = tree()
        fabric.join("leaf1", 1, "n04 mlx5_0", 1, "1xHDR")
        load = self.result(fabric, "load")
        self.assertEqual(
            (load["share"], load["hottest_links"][0]["from"]["name"]), (0.25, "n04 mlx5_0")
        )
        self.assertIn("n16 is not on", self.text(tree(), "load", "--hosts", "n[15-16]", status=2))
        self.assertIn(
            "at most 100000", self.text(tree(), "load", "--hosts", "n[0-999][0-999]", status=2)
        )


class Health(Case):
    def test_sound_fabrics_have_no_finding(self):
        spare = tree()
        spare.cable("spine0", "admin mlx5_0")
        for spine in range(2):
            spare.cable("empty-leaf", f"spine{spine}")
        for fabric in tree(), rails(), ring(), spare:
            self.assertEqual(self.findings(fabric, status=0), [])

    def test_slow_links(self):
        fabric = tree()
        fabric.join("leaf1", 5, "spine0", 2, "4xEDR")
        fabric.join("leaf2", 1, "n08 mlx5_0", 1, "1xHDR")
        fabric.join("leaf3", 1, "n12 mlx5_0", 1, "4xEDR")
        self.assertEqual(
            [(kind, text.split()[0]) for kind, text in self.findings(fabric)],
            [("slow-link", "leaf2[1]"), ("slow-link", "leaf1[5]"), ("odd-rate", "leaf3[1]")],
        )
        self.text(fabric, "health", "--ignore", "slow-link")

    def test_uneven_uplinks(self):
        fabric = tree()
        fabric.cut("leaf2", 5)
        self.assertEqual(
            self.findings(fabric),
            [("uneven-uplinks", "leaf2 has 1 uplink, while its peers have 2; "
              "it has fewer to spine0")],
        )
        fabric.cut("leaf2", 6)
        self.assertEqual(self.findings(fabric)[0][0], "split")

    def test_crossed_rails(self):
        fabric = rails()
        fabric.join("g0r0", 3, "gpu2 mlx5_1", 1)
        fabric.join("g0r1", 3, "gpu2 mlx5_0", 1)
        self.assertEqual(
            self.findings(fabric),
            [
                ("wrong-rail", "gpu2 mlx5_0 is cabled to g0r1[3], on the rail of mlx5_1"),
                ("wrong-rail", "gpu2 mlx5_1 is cabled to g0r0[3], on the rail of mlx5_0"),
            ],
        )


class Rails(Case):
    def missing(self, fabric, status=1):
        return [text for kind, text in self.findings(fabric, status) if kind == "missing-rail"]

    def pod(self, lacks):
        fabric = Fabric()
        for server, rail in itertools.product(range(12), range(4)):
            if not lacks(server, rail):
                fabric.cable(f"leaf-{rail}-{server // 4}", f"gpu{server:02} mlx5_{rail}")
        fabric.cable("leaf-0-0", "login mlx5_0")
        for leaf in [name for name in fabric.nodes if " " not in name]:
            fabric.cable(leaf, "spine")
        return fabric

    def test_a_login_node_with_one_adapter_lacks_nothing(self):
        self.assertEqual(self.missing(self.pod(lambda *_: False), status=0), [])

    def test_a_server_that_lacks_rails(self):
        self.assertEqual(
            self.missing(self.pod(lambda server, rail: (server, rail) == (5, 2))),
            ["gpu05 has 3 of the 4 adapters that 11 servers have; it lacks mlx5_2, "
             "which its neighbours have on leaf-2-1"])
        self.assertEqual(len(self.missing(self.pod(lambda server, rail: server == 5 and rail))), 3)

    def test_a_ring_keeps_to_its_rail_past_a_server_that_lacks_another(self):
        for lacked in range(4):
            fabric = self.pod(lambda server, rail: (server, rail) == (5, lacked))
            self.assertIn("no more than 75% of line rate",
                          self.text(fabric, "load", "--hosts", "gpu[04-06]"))

    def test_a_whole_leaf_that_is_missing_is_named(self):
        for gone in itertools.product(range(4), range(3)):
            found = self.missing(self.pod(lambda server, rail: (rail, server // 4) == gone))
            self.assertEqual(len(found), 4)
            self.assertIn("probably leaf-%d-%d" % gone, found[0])

    def test_the_yardstick_of_a_slow_link_is_the_commonest_rate(self):
        fabric = tree()
        fabric.cable("leaf0", "one mlx5_0", "1xHDR")
        fabric.cable("leaf0", "two mlx5_0", "2xHDR")
        self.assertIn("1xHDR, while links like it run at 4xHDR",
                      self.text(fabric, "health", status=1))


class Names(Case):
    def test_every_label_is_taken_back(self):
        fabric = tree()
        names = ["Acme", "acme", "MF0;spine0:QM/U1", "leaf3", "spine0", "MF0;spine0:QM/U1", "7",
                 "leaf3[5]", "leaf3:5", "x (0x0002c90300000010)", "0x0002c90300000010",
                 "twin", "twin"]
        keys = ["leaf0", "leaf1", "spine0", "leaf3"] + [f"n{host:02} mlx5_0" for host in range(9)]
        for key, name in zip(keys, names):
            fabric.nodes[key]["name"] = name
        for link in self.result(fabric, "links")["links"]:
            for end in link["from"], link["to"]:
                label = end.get("label", end["name"])
                self.assertEqual(self.result(fabric, "links", label)["links"][0]["from"], end)
        for name, key in ("spine0", "spine0"), ("MF0;spine0:QM/U1", "spine0"), ("leaf3", "leaf3"):
            self.assertEqual(self.result(fabric, "nodes", name)["nodes"][0]["lid"],
                             fabric.nodes[key]["lid"])
        self.assertRegex(self.text(fabric, "links"),
                         r"Acme \(0x0002c90300000010\)\[5\] +MF0;spine0:QM/U1\[1\]")

    def test_help_has_every_command_under_a_task(self):
        usage = self.text(None, "--help").partition("Options:")[0]
        listed = re.findall(r"(?m)^  ([a-z-]+) ", usage)
        source = (SOURCE / "tools/commands/commands.h").read_text()
        self.assertCountEqual(listed, re.findall(r"bool run_(\w+)", source) + ["import-opensm"])


class Reports(Case):
    def changes(self, old, new):
        rows = self.result(new, "diff", self.save("old", old), status=1)["changes"]
        return sorted(f'{row["change"]}: {row["text"]}' for row in rows)

    def test_diff(self):
        self.assertEqual(
            self.text(tree().ports_form(), "diff", self.save("old", tree())), "No changes.\n"
        )
        new = tree()
        new.cut("leaf0", 5)
        new.cut("leaf1", 1)
        new.join("leaf2", 9, "n04 mlx5_0", 1)
        new.join("leaf3", 6, "spine1", 4, "2xHDR")
        new.cable("leaf3", "fresh mlx5_0")
        new.nodes["n00 mlx5_0"]["guid"] += 0x1000
        self.assertEqual(
            self.changes(tree(), new),
            [
                "cable-moved: n04 mlx5_0 leads to leaf2[9], not leaf1[1]",
                "cable-removed: leaf0[5] to spine0[1]",
                "node-added: fresh mlx5_0 at leaf3[7]",
                "node-replaced: n00 mlx5_0 (0x0002c90300001020) "
                "stands for n00 mlx5_0 (0x0002c90300000020)",
                "rate-changed: leaf3[6] to spine1[4] runs at 2xHDR, not 4xHDR",
            ],
        )

    def test_a_plan_needs_no_guids(self):
        plan = 'Switch 8 "leaf0"\n[2] "n00 mlx5_0"[1]\n\nHca 1 "n00 mlx5_0"\n[1] "leaf0"[2]\n'
        self.assertEqual(
            self.changes(plan, tree(1, 1, 0)),
            ["cable-moved: n00 mlx5_0 leads to leaf0[1], not leaf0[2]"],
        )

    def slurm(self, fabric, *words):
        return [
            line
            for line in self.text(fabric, "slurm", *words).splitlines()
            if not line.startswith("#")
        ]

    def test_slurm_folds_rails_but_not_by_the_storage_leaf(self):
        fabric = rails()
        fabric.cable("g0r0", "Mellanox Technologies Aggregation Node")
        fabric.cable("g0r0", "MT4129 ConnectX7   Mellanox Technologies")
        self.assertEqual(
            self.slurm(fabric),
            [
                "SwitchName=g0r0 Nodes=gpu[0-5]",
                "SwitchName=g1r0 Nodes=gpu[6-11]",
                "SwitchName=spine0 Switches=g0r0,g1r0",
            ],
        )
        self.assertEqual(
            self.slurm(fabric, "--adapters", "*_9", "--hosts", "GPU[8-10]"),
            ["SwitchName=storage Nodes=GPU[8-10]"],
        )

    def test_slurm_takes_adapters_as_it_takes_hosts(self):
        fabric = Fabric()
        for number in 0, 1, 3, 10, 11:
            fabric.cable("leaf", f"n{number} mlx5_{number}")
        for adapters, hosts in ("mlx5_[10-11]", "n[10-11]"), ("mlx5_[0,3-10]", "n[0,3,10]"):
            self.assertEqual(
                self.slurm(fabric, "--adapters", adapters), [f"SwitchName=leaf Nodes={hosts}"]
            )
        self.assertIn("is not a list", self.text(fabric, "slurm", "--adapters", "x[0", status=2))

    def test_slurm_keeps_padding_and_joins_a_mesh(self):
        fabric = Fabric()
        for name in "n9", "n10", "n011", "n012", "n1", "login.example.org":
            fabric.cable("MF0;a;b:X/U1", f"{name} HCA-1")
        self.assertEqual(self.slurm(fabric), ["SwitchName=a-b Nodes=login,n[1,9-10,011-012]"])
        self.assertEqual(self.slurm(ring())[-1], "SwitchName=sw0-mesh Switches=sw[0-5]")

    def test_the_map_is_sound_xml_with_every_switch(self):
        fabric = tree(45, 1, 0)
        for leaf in range(45):
            fabric.cable(f"leaf{leaf}", f"spine{leaf // 15}")
        fabric.cable("spine0", "</text><script>&\x1b")
        picture = ElementTree.fromstring(self.text(fabric, "map"))
        self.assertLessEqual(
            {"leaf44", "leaf[15-29]", "</text><script>&?"}, set(picture.itertext())
        )

    def test_a_name_map_is_honoured(self):
        self.save("names", '0x0002c90300000010 "rack 4"\n')
        self.assertIn("rack 4[1]", self.text(tree(), "--names", "names", "links", "rack 4"))


class Manners(Case):
    def test_options_may_be_cut_short_or_empty_as_with_getopt(self):
        whole = self.text(tree(), "--json", "links", "leaf0")
        self.assertEqual(self.text(tree(), "--js", "links", "--", "leaf0"), whole)
        self.assertEqual(self.text(tree(), "health", "--ignore", ""), self.text(tree(), "health"))
        self.assertIn("needs a value", self.text(tree(), "health", "--ignore", status=2))
        self.assertIn("unknown option --h", self.text(tree(), "health", "--h", status=2))

    def test_wrong_calls_get_a_suggestion(self):
        for words, message in [
            (["helth"], "did you mean health?"),
            (["check", "--jsno"], "did you mean --json?"),
            (["routes", "spnie0"], 'did you mean "spine0"?'),
            (["trace", "n00"], "usage:"),
            (["nodes", "--follow"], "does not take --follow"),
            (["links", "leaf0:41"], "1 to 40"),
            (["drain", "leaf0:5"], "needs a running manager"),
            (["groups"], "is a capture"),
            (["snapshot", "a", "--output", "b"], "not both"),
        ]:
            self.assertIn(message, self.text(tree(), *words, status=2))
        self.assertIn("could be gpu1 mlx5_0", self.text(rails(), "links", "gpu1:1", status=2))

    def test_a_failure_leaves_the_output_file_alone(self):
        self.text(tree(), "slurm", "--output", "out")
        self.text(tree(), "slurm", "--output", "out", "--adapters", "none", status=1)
        self.assertIn("leaf3", (self.folder / "out").read_text())
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["fabric", "out"])

    def test_a_closed_pipe_is_quiet(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(
            [PROGRAM, "--file", self.save("f", tree()), "links"],
            cwd=self.folder,
            stdout=writer,
            stderr=subprocess.PIPE,
            restore_signals=False,
            check=False,
        )
        os.close(writer)
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))

    def test_colour_only_on_a_terminal(self):
        for no_colour, coloured in ("", True), ("1", False):
            try:
                master, terminal = pty.openpty()
            except OSError:
                self.skipTest("there are no pseudo-terminals, as in a bare chroot")
            subprocess.run(
                [PROGRAM, "--file", self.save("f", tree()), "nodes", "leaf0"],
                cwd=self.folder,
                check=True,
                stdout=terminal,
                env=dict(os.environ, TERM="xterm", NO_COLOR=no_colour),
            )
            self.assertEqual(b"\33[" in os.read(master, 4096), coloured)
            os.close(master)
            os.close(terminal)

    def test_the_manual_has_every_command_and_option(self):
        manual, usage = (SOURCE / "man/ibsmquery.8").read_text(), self.text(None, "--help")
        for command in re.findall(r"(?m)^  ([a-z-]+) ", usage.partition("Options:")[0]):
            self.assertRegex(manual, rf"\.It Cm {command}\b")
        for option in re.findall(r"-(-[a-z0-9-]+)", usage):
            self.assertRegex(manual, rf" {option}\b")
        for kind in re.findall(r'kind="([a-z-]+)",severity', self.text(tree(), "metrics")):
            self.assertIn(f".It Cm {kind}\n", manual)

    def test_completion_offers_commands_and_quoted_nodes(self):
        fabric = tree()
        fabric.cable("leaf0", "$(touch x) y")

        def complete(*words):
            script = (
                'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                '_ibsmquery "$1" "${@: -1}" "${@: -2:1}"; printf "%s\\n" "${COMPREPLY[@]}"'
            )
            command = [
                "bash",
                "-c",
                script,
                SOURCE / "tools/contrib/ibsmquery.bash",
                PROGRAM,
                *words,
            ]
            return subprocess.check_output(command, cwd=self.folder, text=True).splitlines()

        self.assertEqual(complete("re"), ["reset", "report", "reroute", "resweep", "reload"])
        self.assertEqual(complete("events", "--fo"), ["--follow"])
        self.assertIn(r"\$\(touch\ x\)\ y", complete("--file", self.save("f", fabric), "trace", ""))
        self.assertFalse((self.folder / "x").exists())


@unittest.skipUnless(SHARED, "$IBSM_SHARED does not name the folder of real captures")
class RealSites(Case):
    def test_a_sites_own_tables(self):
        folder = Path(SHARED).resolve() / "configs/plafrim"
        check = self.result(
            (folder / "ports.txt").read_bytes(), "check", "--tables", *folder.glob("ibroute-*")
        )
        self.assertEqual((check["switches"], check["hosts"], check["sound"]), (9, 125, True))

    def test_captures(self):
        for name, switches, adapters in [
            ("fabrics/director.ibnd", 400, 2328),
            ("configs/grouped-2007.ibnd", 2, 4),
        ]:
            status = self.result((Path(SHARED) / name).read_bytes(), "status")
            self.assertEqual((status["switches"], status["adapters"]), (switches, adapters))
        findings = self.findings((Path(SHARED) / "fabrics/dgx-ndr.ibnd").read_bytes())
        self.assertEqual(
            {text.split()[0] for kind, text in findings if kind == "wrong-rail"},
            {"b08-p1-dgx-08-c01"},
        )


if __name__ == "__main__":
    unittest.main()
