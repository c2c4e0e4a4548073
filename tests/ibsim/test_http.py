"""ibsm-http and the Slurm scripts, in front of a real ibsmd on ibsim."""

import base64
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from case import FabricCase
from lab.simulator import Process, wait_until

PKEYS = "/ufmRest/resources/pkeys"
REMOVE = "/ufmRest/actions/remove_guids_from_pkey"
CLOSED = "[partition default]\nlimited = all\n"
CONTRIB = Path(__file__).resolve().parents[2] / "tools/contrib"
# From: openssl passwd -5 -salt saltstring 'Hello world!'
HASH = "$5$saltstring$5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5"


class Http(FabricCase):
    def start_closed(self, *flags, host=0):
        (self.sim.home_of(host) / "ibsmd.conf").write_text(CLOSED)
        return self.start(*flags, host=host)

    def serve(self, manager=None, users="ann:secret\n"):
        if not manager:
            manager = self.manager = self.start_closed("--priority", "5")
            manager.await_line("SUBNET UP")
        command = ["ibsm-http", "--socket", str(manager.socket), "--listen", "127.0.0.1:0"]
        if users:
            file = self.sim.folder / "users"
            file.write_bytes(users.encode())
            file.chmod(0o600)
            command += ["--users", str(file)]
        server = Process(self.sim, command, self.sim.env)
        self.addCleanup(self.assert_ends_cleanly, server)
        self.port = int(server.await_line(r"listening on 127.0.0.1:(\d+)")[1])

    def ask(self, method, path, body=None, login="ann:secret", **headers):
        """Returns the status and the body, parsed if it is JSON."""
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()}
        if login:
            headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        is_json = reply.getheader("Content-Type") == "application/json"
        return reply.status, json.loads(text) if is_json else text

    def guid(self, name):
        _, ports = self.ask("GET", "/ufmRest/resources/ports?sys_type=Computer")
        return next(port["guid"] for port in ports if port["system_name"] == name)

    def keys(self, name):
        """As the port itself shows them."""
        table = self.sim.diagnose("smpquery", "pkeys", str(self.read().lids[name]))
        return [key for key in re.findall(r"0x(\w{4})\b", table) if key != "0000"]

    def test_a_server_moves_between_tenants_by_ufms_calls(self):
        self.serve()
        first, second, absent = self.guid("node3"), self.guid("node9"), "0200000000000001"
        addition = {"pkey": "0x000A", "guids": [first, second, absent], "index0": True,
                    "ip_over_ib": True, "membership": "full"}
        for _ in range(2):
            self.assertEqual(self.ask("POST", PKEYS, addition)[0], 200)
            self.assertEqual(self.keys("node3"), ["800a", "7fff"])
        self.assertIn("for ann at 127.0.0.1: partition add api_pkey_0xa", self.manager.log())
        _, listed = self.ask("GET", PKEYS + "/?guids_data=true")
        self.assertEqual(listed["0x7fff"]["membership"], "limited")
        self.assertCountEqual(listed["0xa"]["guids"], [
            {"guid": guid, "index0": True, "membership": "full"} for guid in addition["guids"]])

        qos = {"mtu_limit": 4, "service_level": 1, "rate_limit": 2.5}
        self.assertEqual(self.ask("PUT", PKEYS + "/qos_conf", {"pkey": "0xa"} | qos)[0], 200)
        self.assertEqual(self.ask("GET", PKEYS + "/0xa?qos_conf=true"), (200, {
            "partition": "api_pkey_0xa", "ip_over_ib": True, "qos_conf": qos}))
        for _ in range(2):
            self.assertEqual(self.ask("POST", REMOVE, {"pkey": "0xa", "guids": [first]})[0], 200)
            self.assertEqual(self.keys("node3"), ["7fff"])
        self.assertEqual(self.ask("DELETE", f"{PKEYS}/0xa/guids/{second},{absent}")[0], 200)
        self.assertEqual(self.keys("node9"), ["7fff"])
        self.assertEqual([self.ask("DELETE", PKEYS + "/0xa")[0] for _ in range(2)], [200, 404])
        self.assertEqual(self.ask("POST", REMOVE, {"pkey": "0xa", "guids": [first]})[0], 200)
        self.assertEqual(list(self.ask("GET", PKEYS + "?qos_conf=true")[1]), ["0x7fff"])

    def test_bad_requests_name_the_cause_and_change_nothing(self):
        self.serve()
        good = {"pkey": "0xa", "guids": [self.guid("node3")]}
        for status, cause, method, path, body, options in [
                (400, "bad JSON at line 1", "POST", PKEYS, "{", {}),
                (400, "colour", "POST", PKEYS, good | {"colour": 1}, {}),
                (400, "guids", "POST", PKEYS, {"pkey": "0xa"}, {}),
                (400, "number 2: node4", "POST", PKEYS, good | {"guids": ["0x1", "node4"]}, {}),
                (400, "a pkey is", "POST", PKEYS, good | {"pkey": "0x10000"}, {}),
                (400, "full or limited", "POST", PKEYS, good | {"membership": "both"}, {}),
                (400, "a rate is", "POST", PKEYS, good | {"rate_limit": 7}, {}),
                (400, "configuration", "POST", PKEYS, good | {"pkey": "0x7fff"}, {}),
                (404, "0xa", "PUT", PKEYS + "/qos_conf", {"pkey": "0xa", "mtu_limit": 4}, {}),
                (404, "0x000a", "POST", REMOVE, good, {}),
                (404, "no such path", "GET", "/ufmRest/app/smconf", None, {}),
                (405, "GET, POST", "PUT", PKEYS, good, {}),
                (413, "1048576", "POST", PKEYS, json.dumps(good) + " " * (8 << 20), {}),
                (413, "1048576", "POST", PKEYS, iter([b" " * (1 << 20), b"{}"]), {}),
                (415, "Content-Type", "POST", PKEYS, good, {"Content_Type": "text/plain"}),
                (403, "browser", "POST", PKEYS, good, {"Origin": "http://example.org"}),
                (401, "password", "POST", PKEYS, good, {"login": "ann:secre"}),
                (401, "password", "GET", "/metrics", None, {"login": None})]:
            with self.subTest(cause):
                found, reply = self.ask(method, path, body, **options)
                self.assertEqual(found, status)
                self.assertIn(cause, reply["error"])
        self.assertEqual(list(self.ask("GET", PKEYS)[1]), ["0x7fff"])
        self.assertEqual(self.keys("node3"), ["7fff"])

    def test_without_users_it_only_reads(self):
        self.serve(users=None)
        self.assertIn("\nibsm_up 1\n", self.ask("GET", "/metrics", login=None)[1])
        self.assertEqual(self.ask("GET", "/health", login=None)[1]["faults"], 0)
        page = self.ask("GET", "/", login=None)[1]
        self.assertIn("leaf0", "".join(ElementTree.fromstring(
            re.search("<svg.*</svg>", page, re.S)[0]).itertext()))
        self.assertEqual(self.ask("POST", PKEYS, {"pkey": "0xa", "guids": []})[0], 403)
        self.manager.stop()
        self.assertIn("\nibsm_up 0\n", self.ask("GET", "/metrics")[1])
        self.assertEqual(self.ask("GET", "/health")[0], 503)

    def test_the_users_are_read_however_the_file_was_saved(self):
        self.serve(users=f"\ufeff# two\r\n\r\n\tann : pass:word \r\nbob:{HASH}\r\n")
        logins = ["ann:pass:word", "bob:Hello world!", f"bob:{HASH}", "eve:pass:word", "ann:"]
        self.assertEqual([self.ask("GET", "/health", login=login)[0] for login in logins],
                         [200, 200, 401, 401, 401])

    def test_a_standby_names_the_master_and_then_takes_over_the_tenants(self):
        self.serve()
        standby = self.start_closed(host=15)
        standby.await_line("standing by")
        addition = {"pkey": "0xa", "guids": [self.guid("node3")]}
        wait_until("the copy", lambda: self.ask("POST", PKEYS, addition)[1]["warnings"] == []
                   and "api_pkey_0xa" in standby.query("partition", "export").stdout)
        self.serve(standby)
        status, reply = self.ask("POST", REMOVE, addition)
        self.assertEqual((status, reply["master"]), (503, "node0"))
        self.manager.stop()
        standby.await_line("SUBNET UP")
        self.assertEqual(self.keys("node3"), ["7fff", "800a"])
        self.assertEqual(self.ask("POST", REMOVE, addition)[0], 200)
        self.assertEqual(self.keys("node3"), ["7fff"])

    def test_a_client_that_drips_is_dropped_and_holds_up_nobody(self):
        self.serve()
        with socket.create_connection(("127.0.0.1", self.port)) as slow:
            slow.sendall(b"GET /health HTTP/1.1\r\nX: ")
            self.assertEqual(self.ask("GET", "/health")[0], 200)

            def is_dropped():
                try:
                    slow.send(b"x")
                except ConnectionError:
                    return True
                return False
            wait_until("its end", is_dropped)

    def test_the_slurm_scripts_give_a_job_its_own_partition(self):
        manager = self.start_closed()
        manager.await_line("SUBNET UP")
        env = os.environ | {"IBSMQUERY": f"ibsmquery --socket {manager.socket}",
                            "SLURM_JOB_ID": "42", "SLURM_JOB_NODELIST": "node[2-3,9]"}
        subprocess.run([CONTRIB / "slurm-prolog"], env=env, check=True, capture_output=True)
        self.assertEqual(self.keys("node9")[1:], ["7fff"])
        self.assertIn("node[2-3,9]", manager.query("isolation", "job-42").stdout)
        subprocess.run([CONTRIB / "slurm-epilog"], env=env, check=True, capture_output=True)
        self.assertEqual(self.keys("node9"), ["7fff"])

    def test_the_slurm_scripts_for_routes_declare_a_job_and_never_fail_it(self):
        manager = self.start_closed()
        manager.await_line("SUBNET UP")
        env = os.environ | {"IBSMQUERY": f"ibsmquery --socket {manager.socket}",
                            "SLURM_JOB_ID": "42", "SLURM_JOB_NODELIST": "node[2-3,9]"}
        subprocess.run([CONTRIB / "slurm-routes-prolog"], env=env, check=True)
        self.assertIn("job-42", manager.query("jobs").stdout)
        subprocess.run([CONTRIB / "slurm-routes-epilog"], env=env, check=True)
        self.assertNotIn("job-42", manager.query("jobs").stdout)
        for script in ("slurm-routes-prolog", "slurm-routes-epilog"):
            subprocess.run([CONTRIB / script], env=env | {"IBSMQUERY": "false"}, check=True)


class Starting(unittest.TestCase):
    def test_a_bad_file_of_users_stops_it_and_is_not_quoted(self):
        for text, mode, cause in [("ann:secret\n", 0o644, "chmod 600"),
                                  ("ann:secret\nsecret\n", 0o600, ":2: a line is USER:PASSWORD"),
                                  ("ann:$apr1$secret$x\n", 0o600, ":1: crypt(3) does not know"),
                                  ("# nobody\n", 0o600, "has no user")]:
            with self.subTest(cause), tempfile.NamedTemporaryFile("w") as file:
                file.write(text)
                file.flush()
                os.chmod(file.name, mode)
                done = subprocess.run(["ibsm-http", "--socket", file.name, "--users", file.name,
                                       "--listen", "127.0.0.1:0"],
                                      text=True, capture_output=True, timeout=60)
                self.assertEqual(done.returncode, 2)
                self.assertIn(cause, done.stderr)
                self.assertNotIn("secret", done.stderr)
