"""The metrics of a real ibsmd on ibsim, and what the shipped rules and dashboard make of them."""

import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from case import FabricCase

CONTRIB = Path(__file__).resolve().parents[2] / "tools" / "contrib"
RULES = CONTRIB / "ibsm.rules.yml"
PANELS = json.loads((CONTRIB / "ibsm.dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
MINUTES = 40

needs_promtool = unittest.skipUnless(shutil.which("promtool"), "promtool is not installed")


def series_of(text, instance="sm1", job="fabric", rising=()):
    """As Prometheus would scrape it each minute. The series that match `rising` gain 100 a time."""
    series = []
    for name, labels, value in re.findall(r"(?m)^(ibsm_\w+)(?:\{(.*)\})? (\S+)$", text):
        line = f'{name}{{instance="{instance}",job="{job}"{"," * bool(labels)}{labels}}}'
        step = 100 if any(re.search(pattern, line) for pattern in rising) else 0
        series.append({"series": line, "values": f"{float(value):f}+{step}x{MINUTES}"})
    return series


class Watched(FabricCase):
    def setUp(self):
        super().setUp()
        self.manager = self.bring_up()

    def ask(self, *words):
        done = self.manager.query(*words)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def pull(self, node, port=None):
        self.manager.skip_log()
        self.sim.pull(node, port)
        self.await_sweep(self.manager, "link down|is gone")

    def guid(self, name):
        return next(f"{node.guid:#018x}" for node in self.sim.nodes if node.name == name)


class Metrics(Watched):
    def test_every_metric_that_is_named_is_written(self):
        written = set(re.findall(r"# TYPE (\w+)", self.ask("metrics")))
        named = set(re.findall(r"\bibsm_\w+", RULES.read_text() + " ".join(QUERIES)))
        self.assertGreater(len(named), 20)
        self.assertEqual(named - written, set())

    def test_every_kind_that_is_named_is_written(self):
        written = set(re.findall(r'kind="([\w-]+)"', self.ask("metrics")))
        named = "|".join(re.findall(r'kind[=!]~?"(.*?)"', RULES.read_text())).split("|")
        self.assertEqual(set(named) - written, set())

    def test_partitions_count_their_ports(self):
        self.ask("partition", "add", "blue", "--pkey", "0x10", "node1", "node2")
        self.assertIn('ibsm_partition_ports{pkey="0x0010",name="blue",membership="full"} 2\n',
                      self.ask("metrics"))

    def test_both_ends_of_what_is_drained_are_flagged(self):
        def drained():
            return re.findall(r'ibsm_port_drained\{guid="(\w+)",port="(\d+)"', self.ask("metrics"))

        self.assertEqual(drained(), [])
        self.ask("drain", "leaf5:3")
        self.assertCountEqual(drained(), [(self.guid("leaf5"), "3"), (self.guid("spine4"), "2")])
        self.ask("drain", "core0")
        self.assertEqual(len(drained()), 2 + 2 * 4)


@needs_promtool
class Alerts(Watched):
    def promtool(self, series, checks, minute=20):
        """JSON is YAML too."""
        path = self.sim.folder / "alerts.yml"
        path.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
            "interval": "1m", "input_series": series,
            "promql_expr_test": [{"expr": query, "eval_time": f"{minute}m", "exp_samples": samples}
                                 for query, samples in checks]}]}))
        done = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def assert_firing(self, series, *alerts, minute=20):
        """Each is "NAME SEVERITY", and fires exactly once."""
        self.promtool(series, [('count by (alertname, severity) (ALERTS{alertstate="firing"})', [
            {"labels": '{{alertname="{}",severity="{}"}}'.format(*alert.split()), "value": 1}
            for alert in alerts])], minute)

    def scrape(self, **how):
        return series_of(self.ask("metrics"), **how)

    def test_the_text_is_well_formed_and_a_sound_fabric_is_quiet(self):
        subprocess.run(["promtool", "check", "metrics"], input=self.ask("metrics"), text=True,
                       check=True)
        self.assert_firing(self.scrape())

    def test_a_lost_trunk_alerts_once(self):
        self.pull("leaf5", 3)
        self.assert_firing(self.scrape(), "IbsmSwitchLinkDown warning")

    def test_a_lost_switch_is_critical_and_its_cables_are_quiet(self):
        for switch in "core0", "leaf5":
            self.pull(switch)
            self.assert_firing(self.scrape(), "IbsmSwitchGone critical")
            self.ask("forget", switch)

    def test_a_host_that_is_off_wakes_nobody(self):
        self.pull("node9")
        self.assert_firing(self.scrape(), "IbsmHostLinksDown info")

    def test_work_on_what_is_drained_is_quiet(self):
        for place, node, port in [("leaf5:3", "leaf5", 3), ("spine2:1", "leaf2", 3),
                                  ("core3", "core3", 2), (None, "core3", None)]:
            if place:
                self.ask("drain", place)
            self.pull(node, port)
            self.assert_firing(self.scrape())

    def test_errors_at_both_ends_of_a_cable_alert_once_unless_it_is_drained(self):
        def with_errors(*counters):
            text = re.sub(r"(?m)^ibsm_port_\w+_errors_total.*$", "", self.ask("metrics"))
            return series_of(text + "".join(
                f'ibsm_port_{counter}_errors_total{{guid="{self.guid(node)}",port="{port}"}} 0\n'
                for counter in counters for node, port in (("leaf5", 3), ("spine4", 2))),
                rising=["_errors_total"])

        self.assert_firing(with_errors("symbol", "receive"), "IbsmSymbolErrors warning")
        self.assert_firing(with_errors("receive"), "IbsmCableErrors warning")
        self.ask("drain", "spine4:2")
        self.assert_firing(with_errors("symbol", "receive"))

    def test_other_faults_alert_by_their_gravity(self):
        text = self.ask("metrics")
        for kind, alert in [("slow-link", "IbsmFabricFault warning"),
                            ("leak", "IbsmIsolationBroken critical"),
                            ("manager", "IbsmManagerConflict critical")]:
            found = re.sub(rf'(ibsm_findings\{{kind="{kind}".*) 0', r"\1 1", text)
            self.assert_firing(series_of(found), alert)
        self.assert_firing(series_of(re.sub(r'(kind="slow-link".*) 0', r"\1 1", text)))

    def test_what_can_wait_alerts_late(self):
        text = re.sub(r'(ibsm_findings\{kind="(config-differs|unstored)".*) 0', r"\1 1",
                      re.sub(r"(?m)^(ibsm_snapshot_timestamp_seconds) .*", r"\1 0",
                             self.ask("metrics")))
        early = "IbsmStateNotStored warning", "IbsmMetricsStale warning"
        self.assert_firing(series_of(text), *early)
        self.assert_firing(series_of(text), *early, "IbsmNoStandby warning",
                           "IbsmManagersDiffer warning", minute=MINUTES)

    def test_no_master_is_critical_however_it_comes_about(self):
        vanished = [dict(each, values="1 1 stale")
                    for each in series_of("ibsm_up 1", "sm9", "other")]
        self.assert_firing([], "IbsmNoMaster critical")
        self.assert_firing(series_of("ibsm_up 1\nibsm_master 0"), "IbsmNoMaster critical")
        self.assert_firing(self.scrape() + vanished, "IbsmNoMaster critical")
        self.assert_firing(self.scrape() + series_of("ibsm_up 0", "sm2"), "IbsmManagerDown warning")

    def test_a_bad_reload_alerts_until_a_good_one(self):
        self.manager.config.write_text("priority = high\n")
        self.assertEqual(self.manager.query("reload").returncode, 1)
        self.assert_firing(self.scrape(), "IbsmBadReload warning")
        self.manager.config.write_text("")
        self.ask("reload")
        self.assert_firing(self.scrape())

    def test_every_query_of_the_dashboard_has_a_result(self):
        self.ask("drain", "leaf5:3")
        self.pull("leaf5", 3)
        text = re.sub(r"(?m)^ibsm_port_(transmit|symbol).*$", "", self.ask("metrics")) + "".join(
            f'ibsm_port_{counter}_total{{guid="{self.guid("leaf0")}",port="1"}} 0\n' for counter in
            ("transmit_bytes", "transmit_wait", "transmit_discards", "symbol_errors"))
        self.promtool(series_of(text, rising=["_total"]), [
            (f'group({query.replace("$job", "fabric")})', [{"labels": "{}", "value": 1}])
            for query in QUERIES])
