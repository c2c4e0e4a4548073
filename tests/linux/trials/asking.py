"""Tools and clients ask the manager and its SA."""

import re

from rig.guest import expect
from rig.hosts import HOSTS, guid
from rig.play import Steps
from rig.subnet import Subnet

# How many records of each kind this fabric has, where that does not depend on the manager.
RECORDS = {"NR": 10, "PIR": 266, "SWIR": 4, "LR": 20, "SMIR": 1, "PR": 100, "GIR": 10, "LFTR": 4,
           "MCMR": None, "MFTR": None, "SL2VL 1": None, "VLAR 1": None, "PKTR --smkey 1": None,
           "SR": 0, "IIR": 0}


def queries(subnet: Subnet, kind: str, _: str) -> Steps:
    subnet.bring_up(kind)
    for host, place in ((4, "another leaf"), (0, "the manager's port")):
        yield f"saquery from {place}"
        for record, wanted in RECORDS.items():
            found = int(subnet.do(f"saquery -C vhca{host} {record} >/tmp/answer 2>&1 && "
                                  "{ grep -ci 'record.* dump' /tmp/answer; true; }"))
            expect(found == wanted if wanted is not None else found, f"{found} of {record}")
    yield "12 long answers at once"
    jobs = "".join(f"saquery -C vhca{host} PIR 2>&1 | grep -c 'Record dump' & " for host in HOSTS)
    counts = subnet.do(f"({jobs * 2} wait)").split()
    expect(counts == [str(RECORDS["PIR"])] * 12, f"the counts are {counts}")
    for what, step in (("grh", "a request with a GRH"), ("multi", "GetMulti"),
                       ("long", "a request of several segments")):
        yield step
        subnet.do(f"ask vhca4 {what} {guid(0)}")
    yield "Reports of a host that goes and comes"
    listener = subnet.do(f"ask vhca4 reports {guid(0)} >/tmp/reports 2>&1 & echo $!")
    subnet.until("no subscription", "grep -q subscribed /tmp/reports")
    subnet.bounce("host2 1", 1)
    reports = subnet.do(f"sleep 4; kill {listener}; cat /tmp/reports").split()
    expect([number for number in reports if number in ("64", "65")] == ["65", "64"], str(reports))
    yield "sminfo by LID, route and loopback"
    for route in ("-C vhca4", "-C vhca1 -D 0,1,1", "-C vhca0", "-C vhca0 -D 0"):
        expect("SMINFO_MASTER" in subnet.do(f"sminfo {route}"), f"no master for {route}")
    yield "a host is renamed"
    subnet.do("printf 'renamed vhca4' >/sys/class/infiniband/vhca4/node_desc")
    subnet.until("the SA keeps the old name", "saquery -C vhca1 NR | grep -q renamed")
    subnet.await_settled()
    if kind == "ibsmd":
        yield "ibsmquery, and a dry run"
        for command in ("status", "health", "check", "groups", "trace host1 host5", "counters"):
            subnet.do(f"ibsmquery {command}")
        subnet.do(f"ibsmd --dry-run --guid {guid(0)} && ibsmd --dry-run --guid {guid(4)}")
        yield "a second manager on the port"
        status, text = subnet.attempt(f"ibsmd --guid {guid(0)}")
        expect(status == 1 and "another subnet manager" in text, text)
        subnet.await_service()


def osmtest(subnet: Subnet, kind: str, _: str) -> Steps:
    subnet.bring_up(kind)
    for step, flow in (("inventory", "c"), ("validate", "v"), ("all", "a"), ("services", "s"),
                       ("multicast", "m")):
        yield step
        command = f"osmtest -g {guid(4)} -i /tmp/inventory -l /log/osmtest -f {flow}"
        text = subnet.attempt(command)[1]
        expect(re.search(r"OSMTEST: TEST .* PASS", text), text[-200:])
