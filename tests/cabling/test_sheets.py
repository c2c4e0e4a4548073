"""Sheets as spreadsheets save them, and as `topology --csv` writes them."""

import csv
import io
import os
import re
import subprocess
import unittest
from pathlib import Path

from plans import (ADAPTER, HEADING, SHARED, SWITCH, Fabric, PlanCase, cables_of, cross, rename,
                   sheet_of, tree)


class Reading(PlanCase):
    def test_every_form_reads_alike(self):
        plain, rows, fabric = sheet_of(tree()), cables_of(tree()), tree()
        cross(fabric, ("leaf0", 1), ("leaf0", 2))

        def body(form):
            return "".join(form.format(*row) + "\n" for row in rows)

        forms = {
            "semicolons": plain.replace(",", ";"),
            "tabs": plain.replace(",", "\t"),
            "a hint": "sep=;\n" + plain.replace(",", ";"),
            "a hint of another separator": "sep=|\n" + plain.replace(",", "|"),
            "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', plain),
            "CRLF": plain.replace("\n", "\r\n"),
            "CR": plain.replace("\n", "\r"),
            "BOM, no last newline": "\ufeff" + plain.rstrip(),
            "UTF-16": plain.replace(",", "\t").encode("utf-16"),
            "UTF-16, big-endian": ("\ufeff" + plain).encode("utf-16-be"),
            "no-break spaces": plain.replace(" ", "\xa0").encode("cp1252"),
            "blanks": plain.replace(",", " , "),
            "capitals": plain.upper(),
            "underscores": "from,from_port,TO,ToPort\n" + body("{},{},{},{}"),
            "synonyms": "Source Device,Port,Destination,Port\n" + body("{},{},{},{}"),
            "a wrapped heading": 'From,"From\nPort",To,"To\nPort"\n' + body("{},{},{},{}"),
            "another order": "To Port,To,Rack,From Port,From\n" + body("{3},{2},A1,{1},{0}"),
            "titles": 'Hall 2; cables, all\nFrom,To\n"19" racks\n,,,\n\n' + plain,
            "empty rows": plain.replace("\n", "\n,,,\n\n"),
            "subtitles and totals": plain + "Rack 2,,,\n" + HEADING + "Total,2400,,\n",
            "decimals": HEADING + body("{},{}.0,{},{}.00"),
            "decimal commas": HEADING.replace(",", ";") + body("{};{},0;{};{},0"),
            "prefixes": HEADING + body("{},P{:02},{},port {}"),
            "both ends": plain + body("{2},{3},{0},{1}"),
            "a note of two lines": "Note," + HEADING + body('"a,\nb",{},{},{},{}'),
            "inches": "Note," + HEADING + body('19" rack,{},{},{},{}'),
        }
        for name, form in forms.items():
            with self.subTest(name):
                result = self.diff(form, fabric)
                self.assertEqual(result["plan"]["cables"], 24)
                self.assertEqual(
                    [row["text"] for row in result["changes"]],
                    ["leaf0[1] and leaf0[2] are crossed: "
                     "n00 mlx5_0 leads to leaf0[2], and n01 mlx5_0 to leaf0[1]"])

    def test_notes_keep_their_letters_and_lose_their_escapes(self):
        plan = "From,From Port,To,To Port,Größe,U\nleaf0,9,leaf1,9,5 €\33[2J,12\n"
        for encoding in "utf-8", "cp1252", "utf-16":
            row, = self.diff(plan.encode(encoding), tree())["changes"]
            self.assertEqual((row["line"], row["notes"]), (2, "Größe: 5 €?[2J; U: 12"))

    def test_the_other_end_adds_its_notes(self):
        plan = "Rack," + HEADING + "A1,leaf0,9,leaf1,9\nB2,leaf1,9,leaf0,9\n"
        row, = self.diff(plan, tree())["changes"]
        self.assertEqual(row["notes"], "Rack: A1; line 3, from leaf1: Rack: B2")

    def test_refusals_give_the_line_and_the_cause(self):
        good = HEADING + "leaf0,1,n00 mlx5_0,1\n"
        for plan, message in [
            (good + "\nleaf0,1,n01 mlx5_0,1\n",
             "plan:4: leaf0[1] leads to n01 mlx5_0[1] here, but to n00 mlx5_0[1] on line 2"),
            (good + "n01 mlx5_0,1,LEAF0,1\n", "plan:3: LEAF0[1] leads to n01 mlx5_0[1] here"),
            (good + "leaf0,1,,\n", "plan:3: leaf0[1] leads to nothing here"),
            (good + "1.2E+17,1,leaf0,2\n", 'plan:3: "1.2E+17" is a GUID that a spreadsheet has'),
            (good + 'leaf0,2,"2,9E+12",1\n', 'plan:3: "2,9E+12" is a GUID'),
            (good + "leaf0,1/2,leaf1,1\n", 'plan:3: "1/2" is not a port'),
            (good + "leaf0,2,leaf1,IB1/9/1\n", '"IB1/9/1" is not a port but a front panel'),
            (good + "leaf0,9/1,spare,\n", 'plan:3: "9/1" is not a port but a front panel'),
            (good + "leaf0,Jan-17,leaf1,1\n", 'plan:3: "Jan-17" is not a port'),
            (good + "leaf0,2.5,leaf1,1\n", 'plan:3: "2.5" is not a port'),
            (good + "leaf0,0,leaf1,1\n", 'plan:3: "0" is not a port'),
            (good + "leaf0,257,leaf1,1\n", 'plan:3: "257" is not a port'),
            (good + ",2,n01 mlx5_0,1\n", "plan:3: From is empty; if cells were merged"),
            (good + "leaf0;2;n01 mlx5_0;1\n", "plan:3: this row has another separator"),
            (good + "x" * 65 + ",1,leaf0,2\n", "is longer than a node's name can be"),
            (good + '"leaf0,2,n01 mlx5_0,1\n', "plan:3: a quote is not closed"),
            (good + 'a,1,b,1,"x\nc,1,d,1,"y"\n', "plan:3: a quote is not closed"),
            ("Title\nFrom,From Port,To\na,1,b\n", "plan:2: no column To Port"),
            ("From,From Port,To,To Port,to\n", "plan:1: two columns are headed To"),
            (HEADING, "plan:1: there is no cable under this heading"),
            (b"PK\3\4\0\0", "plan: this is a workbook; save its sheet as CSV"),
            ("leaf0,1,n00 mlx5_0,1\n", "a plan has the columns From, From Port, To and To Port"),
            (good + "\n" * (32 << 20), "plan: larger than the limit of 32 MiB"),
            (HEADING + "a,,b,\n" * 250001, "plan:250002: more than the limit of 250000 rows"),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.refusal(plan))

    def test_content_tells_a_sheet_from_a_capture(self):
        fabric = rename(tree(), "x," + HEADING.strip() + ",y", "n00")
        self.assertEqual(self.text(fabric, "diff", self.save("a.csv", fabric)), "No changes.\n")
        self.save("sheet.ibnd", sheet_of(tree()))
        self.assertEqual(self.text(None, "diff", "sheet.ibnd", self.save("new", tree())),
                         "In place: 24 of 24 planned cables.\n")

    def test_a_plan_may_come_through_a_pipe(self):
        done = subprocess.run([os.environ["IBSMQUERY"], "diff", "-", self.save("new", tree())],
                              input=sheet_of(tree()), cwd=self.folder, text=True, check=True,
                              capture_output=True)
        self.assertIn("24 of 24", done.stdout)

    def test_70000_cables(self):
        """A search of the fabric for each name would run into the suite's time limit."""
        fabric = Fabric()
        for leaf in range(1750):
            for port in range(1, 41):
                fabric.cable(f"leaf{leaf}", f"n{leaf}-{port} mlx5_0")
        plan = sheet_of(fabric)
        cross(fabric, ("leaf0", 1), ("leaf1749", 40))
        result = self.diff(plan, rename(fabric, SWITCH, "leaf"))
        self.assertEqual((result["plan"]["in_place"], len(result["changes"])), (69998, 1))


class Writing(PlanCase):
    def round_trip(self, fabric):
        sheet = self.text(fabric, "topology", "--csv")
        rows = list(csv.reader(io.StringIO(sheet)))
        self.assertEqual(
            self.counts(sheet, fabric),
            dict(cables=len(rows) - 1, in_place=len(rows) - 1, by_place=0, by_shared_name=0))
        return rows

    def test_names_are_short(self):
        rows = self.round_trip(rename(tree(), "MF0;top:MQM8700/U1", "spine1"))
        self.assertEqual(len(rows), 25)
        self.assertEqual(rows[:2], [HEADING.strip().split(","), ["top", "1", "leaf0", "6"]])
        self.assertIn(["leaf0", "1", "n00 mlx5_0", "1"], rows)

    def test_a_guid_stands_for_a_shared_name(self):
        fabric = rename(rename(tree(), SWITCH, "spine"), ADAPTER, "n00", "n01")
        rename(fabric, "N03 MLX5_0", "n02")
        guid = f'0x{fabric.nodes["n00 mlx5_0"]["guid"]:016x}'
        self.assertIn(["leaf0", "1", guid, "1", "", ADAPTER], self.round_trip(fabric))

    def test_no_description_becomes_a_formula(self):
        fabric = tree()
        names = ["=1+1", "+cmd", "-2", "@SUM(A1)", "a;=1", "a,=1", 'a",-1', "\t=1", "1E+17", "007"]
        for number, name in enumerate(names):
            rename(fabric, name, f"n{number:02}")
        for row in self.round_trip(fabric)[1:]:
            self.assertEqual(len(row), 6)
            for cell in row:
                self.assertRegex(cell, r'^(\d{1,2}|0x[0-9a-f]{16}|[A-Za-z_][^=;,"\t]*|)$')

    def test_a_loopback_plug(self):
        fabric = tree()
        fabric.join("leaf0", 9, "leaf0", 9)
        self.assertIn(["leaf0", "9", "leaf0", "9"], self.round_trip(fabric))

    @unittest.skipUnless(SHARED, "IBSM_SHARED names no folder of real captures")
    def test_real_captures(self):
        captures = sorted(Path(SHARED, "fabrics").glob("*.ibnd"))
        self.assertTrue(captures)
        for path in captures:
            with self.subTest(path.name):
                self.round_trip(path.read_bytes())


if __name__ == "__main__":
    unittest.main()
