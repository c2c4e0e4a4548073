"""The state file, sound and otherwise."""

import os

from case import FabricCase


class State(FabricCase):
    def setUp(self):
        super().setUp()
        self.assertEqual(self.start("--once").wait(), 0)
        self.before = self.assert_sound()
        (self.file,) = (self.sim.home_of(0) / "state").iterdir()

    def assert_set_aside(self, text, cause):
        self.file.write_text(text)
        manager = self.bring_up()
        self.assertRegex(manager.log(), rf"error: {self.file}:\d+: {cause}")
        self.assertEqual(self.assert_sound(), self.before)
        self.assertEqual(manager.stop(), 0)
        self.assertEqual(self.file.with_suffix(".state.unreadable-1").read_text(), text)
        self.assertEqual(self.file.read_text().count("\nlid "), len(self.before.lids))

    def test_an_absent_host_keeps_its_lid_across_a_restart(self):
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)
        # A LID that no fresh layout would give it.
        guid = f"0x{self.sim.hosts[9].guid + 1:016x}"
        self.file.write_text(f"ibsm-state 1\nlid {guid} 777 0\nend 1\n")
        self.sim.console('Clear "node9"')
        manager = self.bring_up()
        self.sim.plug("node9")
        self.await_sweep(manager, "link up.*node9")
        self.assertEqual(self.assert_sound().lids, self.before.lids | {"node9": 777})

    def test_a_damaged_file_is_set_aside(self):
        self.assert_set_aside(self.file.read_text().replace("lid 1 = 0x", "lid 1 = x", 1),
                              "a damaged")

    def test_a_changed_digit_is_noticed(self):
        self.assert_set_aside(self.file.read_text().replace("lid 1 = ", "lid 999 = ", 1),
                              "lines were added, changed or lost")

    def test_a_cut_file_is_set_aside(self):
        self.assert_set_aside(self.file.read_text().rpartition("end")[0], "the file is cut short")

    def test_a_newer_file_is_set_aside(self):
        self.assert_set_aside("ibsm-state 3\nof another form\n", "version 3")

    def test_the_fabric_runs_on_while_the_state_cannot_be_written(self):
        self.file.write_text("ibsm-state 1\nend 0\n")
        if os.geteuid():
            self.file.parent.chmod(0o500)
        else:  # Permissions do not stop root, but a folder in the draft's place does.
            self.file.with_suffix(".state.new").mkdir()
        manager = self.bring_up()
        self.assert_mends_a_cable(manager)
        self.assertEqual(manager.stop(), 0)
        self.assertEqual(manager.log().count("cannot store"), 1)
        self.assertEqual(self.file.read_text(), "ibsm-state 1\nend 0\n")
