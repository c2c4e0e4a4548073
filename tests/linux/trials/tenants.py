"""Hosts move between tenants while they run."""

import re

from rig.guest import expect
from rig.hosts import address, guid, on, port_file
from rig.play import Steps
from rig.subnet import Subnet

CLOSED = "Default=0x7fff, ipoib : ALL=limited, SELF=full;"


def works(subnet: Subnet, a: int, b: int, version: int) -> bool:
    return not subnet.silent_pairs([(a, b)], version=version)


def index0(subnet: Subnet, kind: str, _: str) -> Steps:
    """What a running host makes of a new key at index 0. It is the same for both managers."""
    def write(rule: str) -> None:
        subnet.do(f"printf '%s\\n' 'Default=0x7fff, ipoib : ALL=full;' '{rule}' >/tmp/partitions")

    def await_key(key: str) -> None:
        for host in (1, 4):
            subnet.until(f"index 0 is not {key}", f"grep -q {key} {port_file(host, 'pkeys/0')}")

    def observe() -> dict[str, object]:
        subnet.do("sleep 2")
        return {"ipv4": works(subnet, 1, 4, 4), "ipv6": works(subnet, 1, 4, 6)}

    def restart_links() -> None:
        for host in (1, 4):
            subnet.do(f"ip -n h{host} link set ib0 down; ip -n h{host} addr flush dev ib0")
            subnet.configure(host, "ib0", 0)

    write("")
    manager = subnet.bring_up(kind, flags="--partitions /tmp/partitions")
    yield "a tenant's key comes to index 0"
    write(f"blue=0x1, ipoib, indx0 : {guid(1)}=full, {guid(4)}=full;")
    manager.signal("HUP")
    await_key("0x8001")
    subnet.await_pings([1, 4], versions=[4])
    yield observe() | {"path": subnet.connect(1, 4)}
    expect(not works(subnet, 1, 2, 4), "ib0 still reaches the default partition")
    yield "ib0 is taken down and up"
    restart_links()
    yield observe()
    yield "the tenant goes"
    write("")
    manager.signal("HUP")
    await_key("0xffff")
    subnet.await_pings([1, 2, 4], versions=[4])
    yield observe()
    yield "ib0 is taken down and up again"
    restart_links()
    subnet.await_pings()


def times_in(text: str) -> list[float]:
    """When the answers came, in the output of ping -D."""
    return [float(time) for time in re.findall(r"^\[([\d.]+)\] \d+ bytes from", text, re.M)]


def tenants(subnet: Subnet, kind: str, standby_kind: str) -> Steps:
    """Host 2 goes from host 1's tenant to host 4's, and the master dies half-way."""
    if {kind, standby_kind} != {"ibsmd"}:
        return
    subnet.do(f"echo '{CLOSED}' >/tmp/partitions")
    first = subnet.start(kind, flags="--partitions /tmp/partitions")
    subnet.await_active()
    second = subnet.start(kind, host=3, priority=1, flags="--partitions /tmp/partitions")
    subnet.await_standby(3)
    subnet.do("sleep 1")
    yield "two tenants are made"
    for words in (f"blue --index0 {guid(1)} {guid(2)}", f"red --index0 {guid(4)} {guid(5)}"):
        expect("warning" not in first.query(f"partition add {words}"), "it warns")
    subnet.await_pings([1, 2], versions=[4])
    subnet.await_pings([4, 5], versions=[4])
    expect(not works(subnet, 2, 4, 4), "the tenants reach each other")
    expect("Isolated" in first.query("isolation"), "isolation finds a leak")

    yield "a host moves under pings, with a failover in the middle"
    streams = [subnet.do(f"sh -c 'exec {on(2)} ping -nD -i.02 {address(host)} >/tmp/stream$$ 2>&1' "
                         "& sleep 0.5; echo $!") for host in (1, 4)]
    first.query(f"partition remove blue {guid(2)}")
    removed = times_in(subnet.do(f"{on(4)} ping -nD -c1 {address(5)}"))[0]
    first.stop()
    subnet.until("the standby does not take the change",
                 f"ibsmquery --socket /run/ibsm/{guid(3)}.sock "
                 f"partition add red --index0 {guid(2)}")
    subnet.until("it does not reach its new tenant", f"{on(2)} ping -c1 -W.2 {address(4)}")
    yield "the old master returns"
    first.start()
    subnet.await_master(0)
    subnet.do("sleep 2")
    old, new = (times_in(subnet.do(f"kill -INT {each}; wait {each}; cat /tmp/stream{each}"))
                for each in streams)
    expect(old and new, "one of the tenants never answered")
    expect(max(old) < removed < min(new), "it has reached both tenants at once")
    expect("Isolated" in first.query("isolation"), "isolation finds a leak")
    expect(second.is_running() and works(subnet, 2, 5, 4), "the new tenant is lost")
    yield {"gap": round(min(new) - max(old), 1), "path": subnet.connect(2, 4)}
