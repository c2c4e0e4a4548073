"""The acceptance report and the technician's ticket, on captures."""

import unittest
from datetime import datetime, timezone

from plans import SWITCH, PlanCase, cables_of, cross, rails, rename, sheet_of, tree


def labelled_sheet(fabric):
    return "From,From Port,To,To Port,Label\n" + "".join(
        "%s,%d,%s,%d,C%d\n" % (*cable, number) for number, cable in enumerate(cables_of(fabric)))


class Report(PlanCase):
    def test_a_pass(self):
        fabric = tree().plain().replace("vendid=0x2c9", "vendid=0x2c9\ndevid=0xd2f0")
        result = self.result(fabric, "report", self.save("plan", sheet_of(tree())))
        self.assertEqual(
            [result[key] for key in ("pass", "switches", "adapters", "cables", "changes")],
            [True, 6, 16, 24, []])
        date = datetime.strptime(result["date"], "%Y-%m-%dT%H:%M:%S%z")
        self.assertLess(abs((datetime.now(timezone.utc) - date).total_seconds()), 120)
        self.assertEqual(len(result["devices"]), 22)
        self.assertEqual(result["devices"][0], dict(
            name="leaf0", type="switch", guid="0x0002c90300000010", system_guid=None,
            vendor="0x0002c9", device="0xd2f0", revision=None, firmware=None, psid=None))
        text = self.text(fabric, "report", "plan")
        self.assertTrue(text.startswith("PASS: 0 differences from the plan, 0 faults"), text)
        self.assertRegex(text, "not known .*firmware versions")
        self.assertIn("There is no work to do.", self.text(fabric, "report", "plan", "--ticket"))

    def test_a_difference_alone_fails_and_so_does_a_fault(self):
        self.save("plan", sheet_of(tree()))
        fabric = tree()
        cross(fabric, ("leaf0", 1), ("leaf0", 2))
        self.assertIn("PASS: no plan given", self.text(fabric, "report"))
        self.assertRegex(self.text(fabric, "report", "plan", status=1),
                         r"(?s)^FAIL: 1 difference from the plan, 0 faults.*Exchange the plugs")
        fabric = tree()
        fabric.join("leaf3", 6, "spine1", 4, "2xHDR")
        result = self.result(fabric, "report", "plan", status=1)
        self.assertEqual((result["pass"], result["changes"]), (False, []))
        self.assertEqual(result["findings"], self.result(fabric, "health", status=1)["findings"])

    def test_findings_use_the_names_of_the_plan(self):
        fabric = rename(tree(), SWITCH, "leaf", "spine")
        fabric.join("leaf3", 6, "spine1", 4, "2xHDR")
        self.assertIn("leaf3[6] to spine1[4]",
                      self.text(fabric, "report", self.save("plan", sheet_of(tree())), status=1))

    def test_a_capture_is_no_plan(self):
        self.assertIn("`topology --csv` makes a sheet",
                      self.text(tree(), "report", self.save("plan", tree()), status=1))

    def test_a_ticket_has_each_piece_of_work_once(self):
        self.save("plan", labelled_sheet(rails()))
        fabric = rails()
        cross(fabric, ("g0r0", 3), ("g0r1", 3))
        fabric.join("g0r0", 7, "spine0", 1, "2xHDR")
        self.assertIn("wrong-rail", dict(self.findings(fabric)))
        steps = self.result(fabric, "report", "plan", "--ticket", status=1)["steps"]
        self.assertEqual(
            [(step["kind"], [row["notes"] for row in step["rows"]]) for step in steps],
            [("cables-swapped", ["Label: C2", "Label: C14"]), ("slow-link", ["Label: C6"])])
        text = self.text(fabric, "report", "plan", "--ticket", status=1)
        self.assertIn("\n1. Exchange the plugs in gpu2 mlx5_0 and gpu2 mlx5_1.\n", text)
        self.assertIn("   Plan    line 4: g0r0[3] to gpu2 mlx5_0[1]; Label: C2\n", text)
        self.assertIn("   Device  g0r0: switch 0x0002c90300000010, vendor 0x0002c9\n", text)
        self.assertNotIn("gpu7", text)


if __name__ == "__main__":
    unittest.main()
