"""The captures and table dumps that sites have at hand, beyond ibnetdiscover's and ibroute's."""

import contextlib
import io
import random
import re

from case import needs_ibsim
from lab import cabling, demo
from lab.simulator import Ibsmd, Simulator
from test_files import Case, Fabric, tree

LANES = {"SDR": "2.5 Gbps", "DDR": "5.0 Gbps", "QDR": "10.0 Gbps", "FDR10": "10.0 Gbps (FDR10)",
         "FDR": "14.0625 Gbps", "EDR": "25.78125 Gbps", "HDR": "53.125 Gbps",
         "NDR": "106.25 Gbps", "XDR": "212.5 Gbps"}
DOWN = '==(                Down/ Polling)==>             [  ] "" ( )'


def link_info(fabric, by_line=False, adapters=True):
    """As iblinkinfo prints it, with -l or --switches-only if asked."""
    def guid(node):
        return f'0x{node["guid"] + (not node["switch"]):016x}'

    def link(name, number, rate):
        far, (width, speed) = fabric.nodes[name], rate.split("x")
        return (f"==({width:>2}X {LANES[speed]:>18} Active/  LinkUp)==>  "
                f'{guid(far) + " " if by_line else ""}{far["lid"]:6} {number:4}[  ] "{name}" ( )')

    lines = []
    for name, node in fabric.nodes.items():
        switch = node["switch"]
        if not (switch or adapters):
            continue
        if not by_line:
            lines.append(f"Switch: {guid(node)} {name}:" if switch else f"CA: {name}:")
        start = f'{guid(node)} "{name:>30}"' if by_line else f'      {"" if switch else guid(node)}'
        for port in range(1, 41) if switch else node["ports"]:
            rest = link(*node["ports"][port]) if port in node["ports"] else DOWN
            lines.append(f'{start} {node["lid"]:6} {port:4}[  ] {rest}')
    return "\n".join(lines) + "\n"


def pair(rate="4xHDR"):
    fabric = Fabric()
    fabric.cable("edge", "h0 mlx5_0", rate)
    fabric.cable("edge", "h1 mlx5_0", rate)
    return fabric


class LinkInfo(Case):
    def test_every_form_reads_as_ibnetdiscover_does(self):
        fabric = tree()
        default = link_info(fabric)
        forms = {
            "default": default,
            "-l": link_info(fabric, by_line=True),
            "-p": default.replace("LinkUp)", "LinkUp) (HOQ:18 VL_Stall:7)"),
            "panel numbers": default.replace("[  ] ==", "[17] =="),
            "--switches-only": link_info(fabric, adapters=False),
            "-l --switches-only": link_info(fabric, by_line=True, adapters=False),
            "old": link_info(fabric, adapters=False).replace("Switch:", "Switch"),
            "terminal log": "\ufeff[root@h ~]# iblinkinfo\r\n" + default.replace("\n", "\r\n\r\n"),
            "squeezed": re.sub(" +", " ", default),
            "after ibnetdiscover": fabric.plain() + default,
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.text(form, "links"), self.text(fabric, "links"))
                self.assertEqual(self.result(form, "check")["hosts"], 16)
                self.assertEqual(self.findings(form, status=0), [])

    def test_every_speed_and_width(self):
        for rate in [f"4x{speed}" for speed in LANES] + ["1xQDR", "2xNDR", "8xDDR", "12xQDR"]:
            self.assertIn(f" {rate} ", self.text(link_info(pair(rate)), "links"))

    def test_names_stay_names(self):
        fabric = pair()
        fabric.cable("edge", 'odd: ==( "x" (Could be 12X) 1')
        for by_line in False, True:
            self.assertEqual(self.text(link_info(fabric, by_line), "links"),
                             self.text(fabric, "links"))
            self.assertEqual(self.findings(link_info(fabric, by_line), status=0), [])

    def test_could_be_makes_a_slow_link(self):
        for rate, hint, best in [
            ("4xEDR", " Could be 53.125 Gbps", "4xHDR"), ("2xHDR", "Could be 4X ", "4xHDR"),
            ("1xHDR", "Could be 12X ", "4xHDR"), ("8xQDR", "Could be 12X ", "12xQDR"),
            ("4xEDR", "Could be 12X Could be 53.125 Gbps", "4xHDR"),
            ("1xSDR", "Could be 4X Could be 10.0 Gbps", "4xQDR"),
            ("4xQDR", " Could be FDR10", "4xFDR10"), ("4xNDR", " Could be 212.5 Gbps", "4xXDR"),
        ]:
            for by_line in False, True:
                text = link_info(pair(rate), by_line).replace('" ( )', f'" ({hint})')
                self.assertIn(("slow-link", f"edge[1] to h0 mlx5_0 runs at {rate}, "
                               f"while both ends can do {best}"), self.findings(text))
        for width in "2X", "8X", "12X":
            text = link_info(pair()).replace('" ( )', f'" (Could be {width} )')
            self.assertEqual(self.findings(text, status=0), [])

    def test_a_neighbour_that_does_not_answer(self):
        silent = '==( 4X 53.125 Gbps Initialize/  LinkUp)==>      "Port not available"'
        [(kind, text)] = self.findings(link_info(pair()).replace(DOWN, silent, 1))
        self.assertEqual((kind, text[:7]), ("silent", "edge[3]"))

    def test_a_link_that_is_not_active_counts_against_given_tables(self):
        self.save("t", self.text(pair(), "routes", "--dump"))
        waiting = link_info(pair()).replace("Active", "Initialize", 1)
        self.assertEqual(self.result(waiting, "check", "--tables", "t", status=1)["inactive_ports"],
                         1)

    def test_a_cut_file_is_never_taken_for_whole(self):
        for form in link_info(tree(2, 2, 1)), link_info(tree(2, 2, 1), by_line=True):
            for size in random.Random(1).sample(range(400, len(form) - 4), 20):
                self.assertRegex(self.text(form[:size], "nodes", status=1), r"fabric:\d+: ")

    def test_like_cables_without_lids_need_the_other_form(self):
        fabric = Fabric()
        for leaf in "ab":
            fabric.cable(f"sw-{leaf}", f"host-{leaf} x")
        for node in fabric.nodes.values():
            node["lid"] = 0
        self.assertIn("iblinkinfo -l",
                      self.text(re.sub("-[ab]", "", link_info(fabric)), "nodes", status=1))
        self.assertEqual(len(self.result(re.sub("-[ab]", "", link_info(fabric, by_line=True)),
                                         "links")["links"]), 2)

    @needs_ibsim
    def test_the_real_program_before_and_after_a_manager(self):
        with Simulator(cabling.fat_tree(4)) as simulator:
            for _ in range(2):
                expected = self.text(simulator.diagnose("ibnetdiscover"), "links")
                for flags in [], ["-l"], ["-p"]:
                    self.assertEqual(self.text(simulator.diagnose("iblinkinfo", *flags), "links"),
                                     expected)
                Ibsmd(simulator, "--once").wait()
            self.assertEqual(self.findings(simulator.diagnose("iblinkinfo"), status=0), [])


class Nodes(Case):
    def test_a_chassis_guid_is_not_taken_for_each_of_its_chips(self):
        shared = re.sub(r"(switch|ca)guid=0x(\w+)", r"sysimgguid=0x99\n\1guid=0x99(\2)",
                        tree().plain())
        self.assertEqual(self.result(shared, "lids"), self.result(tree(), "lids"))

    def test_a_name_map_fits_the_forms_that_lack_node_guids(self):
        fabric = pair()
        self.save("map", f'{fabric.nodes["h0 mlx5_0"]["guid"]:#x} "store-a"\n')
        for form in fabric.ports_form(), link_info(fabric), link_info(fabric, by_line=True):
            self.assertIn("store-a", self.text(form, "--names", "map", "nodes"))

    def test_an_adapter_does_not_get_the_name_of_its_twin(self):
        fabric = pair()
        guid = fabric.nodes["h1 mlx5_0"]["guid"] = fabric.nodes["h0 mlx5_0"]["guid"] + 1
        self.save("map", f'{guid:#x} "first"\n')
        names = [row["name"] for row in
                 self.result(fabric.ports_form(), "--names", "map", "nodes")["nodes"]]
        self.assertEqual(sorted(names), ["edge", "first", "h1 mlx5_0"])

    def test_the_demo_says_what_ibsim_cannot_show(self):
        for rate, shown, notes in [("4xNDR", "4xHDR", 1), ("2xXDR", "2xHDR", 1),
                                   ("4xEDR", "4xEDR", 0)]:
            with contextlib.redirect_stdout(io.StringIO()) as out:
                topology = demo.slow_to_hdr(self.text(pair(rate), "topology"))
            self.assertEqual(topology.count(shown), 4)
            self.assertEqual(out.getvalue().count(f"ibsim cannot show {rate[2:]}"), notes)


def as_fdbs(dump, heading="dump_ucast_routes"):
    dump = re.sub(r"Unicast.* guid (\w+).*",
                  heading + r": Switch \1\nLID    : Port : Hops : Optimal", dump)
    return re.sub(r"(?m)^(0x\w+) (\d+) #.*", r"\1 : \2  : 01   : yes",
                  re.sub(r"\d+ lids dumped\n", "", dump))


class Tables(Case):
    def check(self, fabric, tables, status=0):
        return self.text(fabric, "check", "--tables", self.save("t", tables), status=status)

    def test_fdbs_are_tables(self):
        dump = self.text(tree(), "routes", "--dump")
        for heading in "dump_ucast_routes", "osm_ucast_mgr_dump_ucast_routes":
            self.assertEqual(self.check(tree(), as_fdbs(dump, heading)), self.check(tree(), dump))
        fdbs = as_fdbs(dump)
        holed = fdbs.replace("0x0002 : 001  : 01   : yes", "0x0002 : UNREACHABLE", 1)
        self.assertIn("leaf0", self.check(tree(), holed, status=1))
        self.assertIn("cut short", self.check(tree(), fdbs[:fdbs.rindex("0x00")], status=1))

    def test_an_error_may_stand_for_the_closing_line_of_a_whole_table(self):
        dump = self.text(tree(), "routes", "--dump")
        for ending in "ibroute: iberror: failed: dump tables\n", "":
            failed = dump.replace("22 lids dumped\n", ending).replace("[0-22]", "[0x0-0x16]")
            self.assertEqual(self.check(tree(), failed), self.check(tree(), dump))
            self.assertIn("cut short", self.check(tree(), failed.replace("0x16]", "0x17]"), 1))

    def test_the_tables_supply_an_lmc_that_the_capture_lacks(self):
        fabric = pair()
        fabric.nodes["h1 mlx5_0"]["lid"] = 4
        dump = self.text(fabric, "routes", "--dump", "--lmc", "1")
        paths = re.sub(r"(0x000[35] \d+) # .* (portguid \w+).*", r"\1 : (path #2 out of 2: \2)",
                       dump)
        for form in fabric.ports_form(), link_info(fabric):
            for tables in dump, paths:
                self.check(form, tables)
                self.check(form, tables.replace("0x0005 002", "0x0005 001"), status=1)
            self.assertIn("only the first is checked", self.check(form, as_fdbs(dump)))

    def test_a_file_in_the_wrong_place_is_named(self):
        dump = self.text(tree(), "routes", "--dump")
        for tables in dump, as_fdbs(dump):
            self.assertIn("give them with --tables", self.text(tables, "nodes", status=1))
        multicast = "Switch 0x0002c90300000010\nLID    : Out Port(s)\n0xC000 : 0x001\n"
        self.assertIn("no unicast table", self.check(tree(), multicast, status=1))
