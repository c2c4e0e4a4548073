"""Managers end, start again and take over from each other."""

from collections.abc import Callable

from rig.guest import expect
from rig.hosts import HOSTS
from rig.play import Row, Steps
from rig.subnet import Subnet


def restart(subnet: Subnet, kind: str, _: str) -> Steps:
    manager = subnet.bring_up(kind)
    for signal in ("KILL", "TERM"):
        yield f"SIG{signal}: ARP works with no manager"
        stream = subnet.start_stream()
        manager.stop(signal)
        subnet.await_pings(versions=[4])
        yield "it starts again"
        manager.start()
        subnet.await_joins()
        subnet.await_service()
        yield {"lost": subnet.pings_lost(stream)}
    yield "70 s later"  # past ibsmd's grace for the members that it found
    stream = subnet.start_stream()
    subnet.do("sleep 70")
    subnet.await_service()
    yield {"lost": subnet.pings_lost(stream)}


def failover(subnet: Subnet, kind: str, standby_kind: str) -> Steps:
    first = subnet.bring_up(kind)

    def change(cause: Callable[[], None], master: int) -> Row:
        stream, began = subnet.start_stream(), subnet.now
        cause()
        subnet.await_master(master)
        took = round(subnet.now - began, 1)
        subnet.await_joins()
        subnet.await_service()
        return {"master_after": took, "lost": subnet.pings_lost(stream)}

    yield f"{standby_kind} stands by"
    subnet.start(standby_kind, host=3, priority=1)
    subnet.await_standby(3)
    subnet.await_service()
    yield "the master is killed"
    yield change(first.stop, master=3)
    yield "it returns and is handed the subnet"
    yield change(first.start, master=0)
    yield "the master's cable is cut"
    stream, began = subnet.start_stream(), subnet.now
    subnet.fabric("cut host0 1")
    subnet.await_master(3, HOSTS[3:])
    yield {"master_after": round(subnet.now - began, 1)}
    subnet.await_pings(HOSTS[1:])
    yield {"lost": subnet.pings_lost(stream)}
    yield "the cable is mended"
    yield change(lambda: subnet.fabric("mend host0 1"), master=0)
    yield "the master is frozen"
    subnet.await_standby(3)
    yield change(lambda: first.signal("STOP"), master=3)
    yield "it wakes"
    yield change(lambda: first.signal("CONT"), master=0)
    yield "it is told to stop"
    subnet.await_standby(3)
    yield change(lambda: first.stop("TERM"), master=3)


def intent(subnet: Subnet, kind: str, standby_kind: str) -> Steps:
    if {kind, standby_kind} != {"ibsmd"}:
        return
    first = subnet.bring_up(kind)
    yield "a standby copies the intent"
    second = subnet.start(standby_kind, host=3, priority=1)
    subnet.await_standby(3)
    subnet.do("sleep 1")
    expect("warning" not in first.query("drain leaf1:63"), "the standby lacks the drain")
    yield "the drain outlasts the master"
    first.stop()
    subnet.await_master(3)
    subnet.await_joins()
    subnet.await_service()
    expect("is drained" in second.query("health --ignore gone-host"), "the drain is lost")
    yield "it is undone, and the old master does not revive it"
    second.query("undrain leaf1:63")
    first.start()
    subnet.await_master(0)
    subnet.await_joins()
    subnet.await_service()
    expect("is drained" not in first.query("health --ignore gone-host"), "the drain is back")
    yield "all is read back"
    expect(" 0 differences" in first.query("resweep"), "the audit finds differences")


def split(subnet: Subnet, kind: str, standby_kind: str) -> Steps:
    def uplinks(verb: str) -> None:
        subnet.do(f"echo {verb} leaf1 63 >/commands; echo {verb} leaf1 64 >/commands")

    def await_whole() -> None:
        subnet.await_master(0)
        subnet.await_joins()
        subnet.await_service()

    subnet.bring_up(kind)
    yield "leaf1 is cut off for 3 s"
    uplinks("cut")
    subnet.do("sleep 3")
    subnet.await_pings(HOSTS[:3])
    uplinks("mend")
    await_whole()
    for node in ("leaf1", "host4"):
        yield f"{node} sends no MADs for 15 s"
        stream = subnet.start_stream()
        subnet.fabric(f"lose {node} 100")
        subnet.fabric("mend host5 1")  # which gives the manager cause to look
        subnet.do("sleep 15")
        subnet.fabric(f"lose {node} 0")
        subnet.await_active()
        await_whole()
        yield {"lost": subnet.pings_lost(stream)}
    yield "each half gets a master"
    subnet.start(standby_kind, host=3, priority=1)
    subnet.await_standby(3)
    uplinks("cut")
    subnet.await_master(3, HOSTS[3:])
    subnet.await_pings(HOSTS[:3])
    subnet.await_pings(HOSTS[3:])
    yield "the halves join again"
    uplinks("mend")
    await_whole()
