"""The installed units, under systemd as the first process."""

import re

from rig.guest import expect
from rig.hosts import HOSTS, guid, port_file
from rig.play import Row, Steps
from rig.subnet import Subnet


def adapters_in(journal: str) -> list[str]:
    return re.findall(r"ibsmd \S+ on (\S+)", journal)


def verdict_on_reload(journal: str) -> Row:
    """The other adapters have links all the while, and on a real host may lead to other fabrics."""
    adapters = sorted(set(adapters_in(journal)))
    faults = [f"it came back on {adapters}"] if adapters != ["vhca0"] else []
    faults += ["the journal advises a modprobe"] if "modprobe" in journal else []
    faults += [] if f"waiting for port {guid(0)}" in journal else ["it does not say that it waits"]
    return {"fault": "; ".join(faults) or None}


def post_tenant(subnet: Subnet) -> str:
    body = f'{{"pkey": "0xa", "guids": ["{guid(4)}"]}}'
    lines = ["POST /ufmRest/resources/pkeys HTTP/1.0", "Authorization: Basic YW5uOnNlY3JldA==",
             "Content-Type: application/json", f"Content-Length: {len(body) + 2}", "", body]
    words = " ".join(f"'{line}'" for line in lines)
    return subnet.attempt(f"{{ printf '%s\\r\\n' {words}; sleep 1; }} | nc 127.0.0.1 9415")[1]


def systemd(subnet: Subnet, _kind: str, _standby_kind: str) -> Steps:
    def journal() -> str:
        return subnet.do("journalctl --sync; journalctl -q -o cat -t ibsmd")

    def show(name: str, unit: str = "ibsmd") -> str:
        return subnet.do(f"systemctl show --value -p {name} {unit}")

    def await_new_process(old: str, patience: float = 30) -> None:
        subnet.until("it is not started again",
                     lambda: show("MainPID") not in (old, "0") and show("SubState") == "running",
                     patience)
        subnet.await_active()
        subnet.await_joins()
        subnet.await_service()

    yield "started before ib_umad and the adapter"
    subnet.attempt("systemctl enable --now ibsmd")
    for host in HOSTS:
        subnet.plug(host)
    await_new_process("0")
    yield "status, journal and state file"
    subnet.until("systemctl shows no role", lambda: "master" in show("StatusText"))
    subnet.do(f"journalctl -u ibsmd | grep 'SUBNET UP' && test -s /var/lib/ibsm/{guid(0)}.state")
    yield "the other local ports are named"
    subnet.do("systemctl restart ibsmd")
    expect(f"({guid(1)}) and 4 more have a link" in journal(), "the journal does not name them")
    await_new_process("0")
    yield "ibsmquery as root and as nobody"
    subnet.do("ibsmquery health && su nobody -c 'ibsmquery status'")
    expect(not subnet.works("su nobody -c 'ibsmquery reload'"), "anyone may reload")
    yield "reload, good and bad"
    subnet.do("echo 'priority = 9' >/etc/ibsm/ibsmd.conf; systemctl reload ibsmd")
    subnet.until("the priority does not change", "sminfo -C vhca1 | grep -q 'priority 9'")
    subnet.do("echo nonsense >/etc/ibsm/ibsmd.conf")
    expect(not subnet.works("systemctl reload ibsmd"), "a bad file is taken")
    subnet.do("rm /etc/ibsm/ibsmd.conf")
    yield "the metrics unit"
    folder = "/var/lib/prometheus/node-exporter"
    subnet.do(f"mkdir -p {folder}; systemctl start ibsm-metrics && "
              f"grep 'ibsm_up 1' {folder}/*.prom")
    yield "the HTTP unit"
    subnet.do("ip link set lo up; (umask 077; echo ann:secret >/etc/ibsm/http.users); "
              "systemctl set-environment OPTIONS='--users /etc/ibsm/http.users'; "
              "systemctl start ibsm-http")
    subnet.until("it makes no tenant", lambda: "200 OK" in post_tenant(subnet))
    subnet.do(f"grep -q 0x800a {port_file(4, 'pkeys')}/* && "
              "ibsmquery partition remove api_pkey_0xa")
    subnet.do("systemctl unset-environment OPTIONS; systemctl stop ibsm-http")
    yield "the watchdog is fed"
    process = show("MainPID")
    subnet.do("sleep 35")
    expect(show("MainPID") == process, "it was started again")
    yield "the watchdog ends a stopped process"
    subnet.do(f"kill -STOP {process}")
    await_new_process(process, patience=70)
    yield "its driver is reloaded"
    process, earlier = show("MainPID"), len(journal())
    subnet.unplug(0)
    subnet.do("sleep 10")
    subnet.plug(0)
    await_new_process(process)
    yield verdict_on_reload(journal()[earlier:])
    yield "an instance takes over at a stop"
    subnet.do(f"systemctl start ibsmd@{guid(3)}")
    subnet.await_standby(3)
    subnet.do("systemctl stop ibsmd")
    expect(show("Result") == "success", "it did not stop cleanly")
    subnet.await_master(3)
    subnet.await_service()
    yield "started while its adapter is gone"
    subnet.unplug(0)
    subnet.do("systemctl start ibsmd")
    process = show("MainPID")
    subnet.do("sleep 35")  # past the watchdog's time
    expect(show("MainPID") == process, "it was started again")
    expect(show("StatusText") == f"waiting for port {guid(0)}", "systemctl shows no wait")
    yield "it is told to choose again"
    subnet.do("rm /var/lib/ibsm/chosen-port; systemctl reload ibsmd")
    subnet.until("it does not remember a new port",
                 f"grep -q {guid(1)} /var/lib/ibsm/chosen-port")
    subnet.until("systemctl shows no role",
                 lambda: bool(re.search("master|standby", show("StatusText"))))
