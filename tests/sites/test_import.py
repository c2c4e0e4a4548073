"""OpenSM's and NVIDIA's files, given to import-opensm and to ibsmd."""

import configparser
import json
import re
import subprocess

from test_files import Case

LANES = "qos TRUE\nqos_sl2vl 0,1,2,3,1,15\nqos_vlarb_high 0:0\nqos_vlarb_low 0:40,1:30,2:20,3:10\n"

FULL_POLICY = """
port-groups
  port-group
    name: Storage
    port-guid: 0x10-0x20
  end-port-group
end-port-groups
qos-ulps
  any, service-id 0x100-0x1ff : 2
end-qos-ulps
qos-levels
  qos-level
    name: DEFAULT
    sl: 0
  end-qos-level
  qos-level
    name: "Slow lane"
    use: for: backups
    sl: 3
    mtu-limit: 4
  end-qos-level
end-qos-levels
qos-match-rules
  qos-match-rule
    service-id: 0x110 - 0x11f, 0x300
    qos-level-name: Slow lane
  end-qos-match-rule
  qos-match-rule
    destination: Storage
    service-id: 0x400
    qos-level-name: Slow lane
  end-qos-match-rule
end-qos-match-rules
"""


class Site(Case):
    def ibsmd(self, *words, status=0):
        done = subprocess.run(["ibsmd", "--check-config", *words], cwd=self.folder, text=True,
                              capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def imported(self, conf, name="."):
        """The result, with the notes. ibsmd must accept the file."""
        self.save("opensm.conf", conf)
        done = self.run_on(None, "import-opensm", name, "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        result = json.loads(done.stdout) | {"notes": done.stderr.decode()}
        self.ibsmd("--config", self.save("out", result["document"]))
        return result

    def lost(self, conf):
        return [re.search(r"\((\S+), line \d+\)$", loss)[1]
                for loss in self.imported(conf)["losses"]]


class Settings(Site):
    def test_losses_come_first_and_tuning_is_only_listed(self):
        result = self.imported("enable_crashd TRUE\nsharp_enabled 2\nvirt_enabled 2\n"
                               "routing_engine ar_updn\nm_key_per_port TRUE\nsm_priority 3\n")
        words = ["locked out", "Socket Direct", "routes will be static", "SHARP will stop"]
        self.assertEqual(len(result["losses"]), len(words))
        for loss, word in zip(result["losses"], words):
            self.assertIn(word, loss)
            self.assertIn(loss, result["notes"])
            self.assertIn(loss, result["document"].partition("priority = 3")[0])
        self.assertIn("enable_crashd", result["not_carried"])

    def test_each_feature_is_a_loss(self):
        for line in ["routing_engine ar_ftree,ar_updn", "routing_engine dfp2", "ar_sl_mask 0xffff",
                     "routing_engine ftree", "shield_mode 3", "hbf_sl_mask 0xffff",
                     "mlnx_congestion_control 2", "vs_key_enable 2", "rtr_aguid_enable 1",
                     "sa_enhanced_trust_model TRUE", "allowed_sm_guids 0x1,0x2",
                     "tenants_policy_enabled TRUE", "held_back_sw_file /etc/held",
                     "hm_unhealthy_ports_checks TRUE", "fast_recovery_enabled 2",
                     "allow_both_pkeys TRUE", "part_enforce off", "ignore_other_sm TRUE",
                     "root_guid_file /etc/roots", "force_link_speed_ext 2",
                     "partition_config_file /nowhere/keys.conf", "event_plugin_name osmufmpi"]:
            self.assertEqual(self.lost(line), [line.split()[0]])

    def test_a_feature_that_is_off_is_no_loss(self):
        self.assertEqual(self.lost(
            "virt_enabled 1\nsharp_enabled 0\nm_key_per_port FALSE\nmlnx_congestion_control 1\n"
            "routing_engine updn\nar_sl_mask 0xffff\nshield_mode 3\nhbf_sl_mask 0xffff\n"
            "root_guid_file (null)\npart_enforce both\nforce_link_speed 15\nconsole local\n"), [])
        self.assertEqual(self.lost("virt_enabled 2\nvirt_enabled 0"), [])

    def test_only_capitals_are_true(self):
        for word in "true", "True", "yes", "1":
            result = self.imported(f"qos {word}\nqos_sl2vl 0,1\ncongestion_control {word}")
            self.assertNotIn("[", result["document"])
            self.assertIn(f"opensm.conf:1: note: OpenSM reads 'qos {word}' as FALSE",
                          result["notes"])

    def test_the_first_of_several_guids_is_carried(self):
        for gap in ",", " , ":
            result = self.imported(f"guid 0x0002c90300aa1001{gap}0x0002c90300aa1011\nsm_priority 6")
            self.assertIn("guid = 0x0002c90300aa1001\npriority = 6\n", result["document"])
            self.assertIn("only the first GUID", result["losses"][0])
        self.save("opensm.conf", "guid mlx5_0")
        self.assertEqual(self.text(None, "import-opensm", ".", status=1).count("\n"), 1)

    def test_numbered_files_are_named_and_can_be_given(self):
        self.save("opensm.conf.0", "sm_priority 12")
        self.save("opensm.conf.1", "sm_priority 13")
        self.save("partitions.conf", "Default=0x7fff, ipoib : ALL=full;")
        both = "opensm.conf.0, opensm.conf.1"
        self.assertIn(both, self.text(None, "import-opensm", ".", status=1))
        self.assertIn(both, self.imported("sm_priority 1")["notes"])
        self.assertRegex(self.imported("sm_priority 1", "opensm.conf.1")["document"],
                         r"priority = 13\npartitions = /")
        self.text(None, "import-opensm", "partitions.conf", status=1)


class QosPolicy(Site):
    def classes(self, policy):
        """The services by the SL that they get, and the result."""
        self.save("qos-policy.conf", policy)
        result = self.imported(LANES)
        return {int(sl): re.findall("services = (.*)", body) for sl, body in
                re.findall(r"\[class .*\nsl = (\d+)([^[]*)", result["document"])
                if "services" in body}, result

    def ulps(self, *lines):
        return self.classes("\n".join(["qos-ulps", *lines, "end-qos-ulps"]))

    def test_protocols_become_services_and_the_first_match_counts(self):
        services, result = self.ulps("default : 0", "sdp, port-num 16-31 : 2", "SDP:1", "rds : 2",
                                     "iser, port-num 900,901 : 3 # comment", "iser : 3",
                                     "any, service-id 0x10010 : 3")
        self.assertEqual(services, {1: ["0x10000-0x1000f", "0x10020-0x1ffff"],
                                    2: ["0x10010-0x1001f", "0x10648ca"],
                                    3: ["0x1060384", "0x1060385", "0x1060cbc"]})
        self.assertEqual(result["losses"], [])

    def test_match_rules_come_before_protocols(self):
        for policy in FULL_POLICY, "\ufeffa@b$ cat x" + FULL_POLICY.replace("\n", "\t\r\n"):
            services, result = self.classes(policy)
            self.assertEqual(services, {2: ["0x100-0x10f", "0x120-0x1ff"],
                                        3: ["0x110-0x11f", "0x300"]})
            self.assertRegex("\n".join(result["losses"]),
                             r"^.*mtu-limit.*line 16\)\n.*by destination.*line 28\)$")

    def test_a_class_gives_the_sl_that_its_services_had(self):
        services, result = self.ulps("rds : 4", "iser : 1", "sdp : 5",
                                     "srp, target-port-guid 0x12 : 2")
        self.assertEqual(services, {4: ["0x1060cbc", "0x10648ca"]})
        for loss, words in zip(result["losses"], ["by port GUID", "SL 4 in place of SL 1",
                                                  "SL 5 no lane"], strict=True):
            self.assertIn(words, loss)

    def test_an_open_fabric_gets_the_sl_of_ipoib(self):
        settings = configparser.ConfigParser()
        settings.read_string(self.ulps("default : 1", "ipoib : 2")[1]["document"])
        self.assertEqual(dict(settings["partition default"]), {"full": "all", "sl": "2"})

    def test_a_partition_is_told_which_sl_it_needs(self):
        self.save("partitions.conf", "Default,ipoib : ALL; a=1,sl=2 : ALL; b=2 : ALL; c=3,sl=1:ALL")
        losses = self.ulps("default : 0", "any, pkey 0x8001-0x8002 : 2", "rds : 1")[1]["losses"]
        self.assertRegex("\n".join(losses), r"^.*P_Key rule on line 3.*\n"
                         r".*partition b .* sl=2 .*\n.*partition c .* sl=0 .*$")

    def test_it_is_not_read_while_qos_is_off(self):
        self.save("qos-policy.conf", "nonsense")
        self.assertIn("QoS is off", self.imported("qos FALSE")["notes"])

    def test_mistakes_name_their_line(self):
        self.save("opensm.conf", LANES)
        for policy, message in [
            ("qos-ulps\nrds : 16", ":2: an SL is"), ("qos-ulps\nnfs : 1", ":2: expected default"),
            ("qos-ulps\nsdp, port-num 70000 : 1", ":2: expected numbers"),
            ("qos-ulps\nany : 1", ":2: any takes"), ("qos-ulps\nrds : 1", ":2: end-qos-ulps is"),
            ("rds : 1", ":1: expected a section"),
            (FULL_POLICY.replace('"Slow lane"', "Other"), ":24: this rule's qos-level-name"),
        ]:
            self.save("qos-policy.conf", policy)
            self.assertIn(message, self.text(None, "import-opensm", ".", status=1))


class Habits(Site):
    def partitions(self, text, status=0):
        return self.ibsmd("--config", "/dev/null", "--partitions", self.save("p", text),
                          status=status)

    def test_an_opensm_conf_gets_one_message(self):
        conf = "# options\nsm_priority 4\nqos_vlarb_low 0:1\nrouting_engine ftree\n"
        for message in self.ibsmd("--config", self.save("c", conf), status=1), \
                self.partitions(conf, status=1):
            self.assertRegex(message, r"^\w:2: .*ibsmquery import-opensm.*\n$")

    def test_every_flag_of_opensm_gets_advice(self):
        for letter in "FciwOfedDglLstaumXRzMUSPYANZWBIQvVoryxpnqkCGHJ":
            self.assertIn(f"-{letter}, which is OpenSM's; ", self.ibsmd(f"-{letter}", status=2))
        for flag, hint in [("-p", "--priority"), ("-p5", "--priority"), ("-g", "--guid"),
                           ("-B", "foreground"), ("--daemon", "foreground"), ("-F", "--config"),
                           ("--Pconfig=x", "--partitions"), ("--routing_engine", "--routing?")]:
            self.assertIn(hint, self.ibsmd(flag, status=2))
        self.assertNotIn("5ec2e7", self.ibsmd("-k0x5ec2e7", status=2))

    def test_bytes_and_speeds_get_their_codes(self):
        for flag, hint in [("mtu=4096", "mtu=5"), ("mtu=2k", "mtu=4"), ("mtu=2044", "mtu=4"),
                           ("mtu=9000", "2048 and 4096"), ("rate=100", "rate=16"),
                           ("rate=200G", "rate=17"), ("rate=2.5", "rate=2\n"),
                           ("rate=EDR", "16 is 100")]:
            self.assertIn(hint, self.partitions(f"Default, ipoib, {flag} : ALL;", status=1))
        self.assertIn("means 120 Gb/s; for 10 Gb/s write rate=3",
                      self.partitions("Default, ipoib, rate=10 : ALL;"))
        self.assertEqual(self.partitions("Default, ipoib, rate=16, mtu=5 : ALL;"), "")

    def test_virtual_ports_are_not_taken_for_all_adapters(self):
        for word in "ALL_VCAS", "all_vcas", "ALL_V":
            ini = self.save("c", f"[partition a]\npkey = 1\nfull = {word}")
            for message in (self.partitions(f"Default, ipoib : ALL; a=1 : {word}=full;"),
                            self.ibsmd("--config", ini, status=1)):
                self.assertIn("virtual ports are not supported", message)
                self.assertNotIn("ALL_CAS", message)

    def test_an_empty_list_of_members_gets_a_note(self):
        for message in (self.ibsmd("--config", self.save("c", "[partition default]\nfull =")),
                        self.partitions("Default, ipoib : ;")):
            self.assertIn("but not each other", message)
        self.assertIn("p:2: note: partition a has no members",
                      self.partitions("Default, ipoib : ALL;\na=1 : ;"))
