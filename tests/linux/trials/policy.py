"""Partitions and addresses are set, and changed on a running fabric."""

from rig.guest import expect
from rig.hosts import HOSTS, address, guid, on, port_file
from rig.manager import Manager
from rig.play import Steps
from rig.subnet import Subnet


def partitions(subnet: Subnet, kind: str, _: str) -> Steps:
    def write(full: list[int]) -> None:
        members = ", ".join(f"{guid(host)}=full" for host in full)
        subnet.do("printf '%s\\n' 'Default=0x7fff, ipoib : ALL=full;' "
                  f"'blue=0x1, ipoib : {members};' "
                  f"'store=0x2, ipoib : {guid(3)}=full, {guid(2)}=limited, {guid(5)}=limited;' "
                  ">/tmp/partitions")

    def await_key(host: int, held: bool) -> None:
        subnet.until(f"host{host}'s P_Keys do not change",
                     f"{'' if held else '!'} grep -q 0x8001 {port_file(host, 'pkeys')}/*")

    def expect_silence(pairs: list[tuple[int, int]], net: int) -> None:
        expect(sorted(subnet.silent_pairs(pairs, net)) == pairs, f"some of {pairs} can talk")

    write([1, 2, 4])
    manager = subnet.bring_up(kind, flags="--partitions /tmp/partitions")
    yield "members talk"
    for host in (1, 2, 4, 5):
        subnet.add_child(host, 1)
    subnet.await_pings([1, 2, 4], net=1)
    yield {"path": subnet.connect(1, 4, net=1)}
    yield "a non-member cannot"
    expect_silence([(1, 5), (5, 4)], net=1)
    yield "limited members reach only the full one"
    for host in (2, 3, 5):
        subnet.add_child(host, 2)
    subnet.await_pings([2, 3], net=2)
    subnet.await_pings([3, 5], net=2)
    yield {"path": subnet.connect(2, 3, net=2)}
    expect_silence([(2, 5)], net=2)
    for step, full, host in (("adds", [1, 2, 4, 5], 5), ("removes", [1, 4, 5], 2),
                             ("restores", [1, 2, 4, 5], 2)):
        yield f"a reload {step} a member"
        stream = subnet.start_stream(address(4, net=1))
        write(full)
        manager.signal("HUP")
        await_key(host, held=host in full)
        subnet.await_pings(full, net=1)
        if host not in full:
            expect_silence([(1, host), (host, 4)], net=1)
        subnet.await_pings([2, 3], net=2)
        yield {"lost": subnet.pings_lost(stream)}
    yield "a restart"
    stream = subnet.start_stream(address(4, net=1))
    manager.stop()
    manager.start()
    subnet.await_joins()
    subnet.await_pings([1, 2, 4, 5], net=1)
    subnet.await_pings([3, 5], net=2)
    subnet.await_service()
    yield {"lost": subnet.pings_lost(stream)}


def settings(subnet: Subnet, kind: str, _: str) -> Steps:
    def write(default: str, blue: str) -> None:
        subnet.do(f"printf '%s\\n' 'Default=0x7fff, ipoib : ALL={default}, SELF=full;' "
                  f"'blue=0x1, ipoib{blue} : ALL=full;' >/tmp/partitions")

    yield "a cold start with LMC 2 and a prefix"
    write("full", "")
    manager = subnet.bring_up(kind, flags="--partitions /tmp/partitions --lmc 2 "
                                          "--subnet-prefix 0xfe80000000000001")
    subnet.await_service()
    for host in HOSTS:
        subnet.add_child(host, 1)
    subnet.await_pings(net=1)
    yield "a group's MTU and SL change"
    write("full", ", mtu=5, sl=1")
    manager.reconfigure()
    subnet.until("the MTU stays", "ip -n h4 link show ib0.8001 | grep -q 'mtu 4092'")
    subnet.await_pings(net=1)
    subnet.do(f"{on(1)} ping -c1 -s4064 -Mdo {address(4, 1)}")
    yield {"path": subnet.connect(1, 4, net=1)}
    yield "hosts become limited in the default"
    write("limited", ", mtu=5, sl=1")
    manager.signal("HUP")
    subnet.until("the P_Key stays", f"grep -q 0x7fff {port_file(4, 'pkeys/0')}")
    subnet.await_pings([0, 4])
    subnet.await_pings(net=1)
    expect(subnet.silent_pairs([(1, 4)]), "limited members can talk")
    yield {"path": subnet.connect(1, 4, net=1)}
    yield "blue moves to index 0"
    write("full", ", indx0, mtu=5, sl=1")
    for host in HOSTS:
        subnet.do(f"ip -n h{host} link del ib0.8001")
    manager.signal("HUP")
    subnet.until("the P_Key stays", "! grep -qv 0x8001 /sys/class/infiniband/*/ports/1/pkeys/0")
    subnet.await_active()
    subnet.await_pings(versions=[4])  # Linux keeps the old P_Key in its IPv6 groups.
    yield {"path": subnet.connect(1, 4)}


def readdress(subnet: Subnet, manager: Manager, key: str, value: str, sign: str) -> Steps:
    """The sign is a pattern and a file of a port's, for grep."""
    yield f"{key} becomes {value}"
    stream = subnet.start_stream()
    manager.reconfigure(key, value)
    subnet.until(f"{key} stays", f"(cd {port_file(4, '')} && grep -q {sign})")
    subnet.do("sleep 2")
    subnet.until("neighbours stay cut off", f"{on(1)} ping -c1 -W.2 {address(4)}")
    yield {"lost": subnet.pings_lost(stream)}
    subnet.await_service()
    subnet.await_joins()


def lmc(subnet: Subnet, kind: str, _: str) -> Steps:
    manager = subnet.bring_up(kind)
    for value in ("2", "0"):
        yield from readdress(subnet, manager, "lmc", value, f"{value} lid_mask_count")


def prefix(subnet: Subnet, kind: str, _: str) -> Steps:
    yield from readdress(subnet, subnet.bring_up(kind), "subnet-prefix", "0xfe80000000000001",
                         "^fe80:0000:0000:0001 gids/0")
