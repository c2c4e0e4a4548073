"""Multicast reaches its listeners, and only them."""

import re

from rig.hosts import HOSTS, address, on
from rig.play import Steps
from rig.subnet import Subnet


def multicast(subnet: Subnet, kind: str, standby_kind: str) -> Steps:
    def listen(host: int, verb: str, group: str) -> None:
        subnet.do(f"ip -n h{host} addr {verb} {group}/32 dev ib0 autojoin")

    def await_listeners(group: str, hosts: list[int]) -> None:
        def heard() -> bool:
            text = subnet.attempt(f"{on(1)} ping -n -I ib0 -c3 -i.1 -W.2 {group}")[1]
            return set(re.findall(r"from ([\d.]+):", text)) == set(map(address, hosts))
        subnet.until(f"{group} does not reach just {hosts}", heard)

    first = subnet.bring_up(kind)
    for host in HOSTS:
        subnet.do(f"echo 0 | {on(host)} tee /proc/sys/net/ipv4/icmp_echo_ignore_broadcasts")
    yield "the sender comes before the listeners"
    await_listeners("239.0.0.1", [])
    for host in (2, 5):
        listen(host, "add", "239.0.0.1")
    await_listeners("239.0.0.1", [2, 5])
    yield "all listeners leave, and one comes"
    for host in (2, 5):
        listen(host, "del", "239.0.0.1")
    await_listeners("239.0.0.1", [])
    listen(4, "add", "239.0.0.1")
    await_listeners("239.0.0.1", [4])
    yield "a host joins 100 groups"
    subnet.do(f"echo 200 | {on(5)} tee /proc/sys/net/ipv4/igmp_max_memberships; "
              "seq 100 | sed 's|.*|addr add 239.1.0.&/32 dev ib0 autojoin|' | ip -n h5 -batch -")
    for last in (1, 50, 100):
        await_listeners(f"239.1.0.{last}", [5])
    for step in ("a restart", "a takeover"):
        yield f"{step} under multicast pings"
        if step == "a takeover":
            subnet.start(standby_kind, host=3, priority=1)
            subnet.await_standby(3)
        stream = subnet.start_stream("-I ib0 239.0.0.1")
        first.stop()
        if step == "a restart":
            first.start()
        subnet.await_master(0 if step == "a restart" else 3)
        subnet.await_joins()
        await_listeners("239.0.0.1", [4])
        await_listeners("239.1.0.100", [5])
        yield {"lost": subnet.pings_lost(stream)}
