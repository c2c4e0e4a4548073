"""Cables, switches and adapters fail under one manager."""

from rig.guest import expect
from rig.hosts import address
from rig.play import Row, Steps
from rig.subnet import Subnet


def cable(subnet: Subnet, kind: str, _: str) -> Steps:
    subnet.bring_up(kind)
    for uplink in ("leaf0 63", "leaf0 64"):
        for verb in ("cut", "mend"):
            yield f"{verb} {uplink} under 50 pings/s"
            stream = subnet.start_stream()
            subnet.fabric(f"{verb} {uplink}")
            subnet.do("sleep 1")
            subnet.await_service()
            yield {"lost": subnet.pings_lost(stream)}
    yield "host4's cable is out for 2 s"
    stream = subnet.start_stream()
    subnet.bounce("host4 1", 2)
    subnet.await_active()
    subnet.await_service()
    yield {"lost": subnet.pings_lost(stream)}


def trouble(subnet: Subnet, kind: str, _: str) -> Steps:
    yield "a cold start with 5% of MADs lost"
    subnet.fabric("lose leaf0 5")
    manager = subnet.start(kind)
    subnet.await_active()
    subnet.await_pings()
    subnet.fabric("lose leaf0 0")
    subnet.await_service()
    for switch in ("spine0", "spine1", "leaf1", "leaf0"):
        yield f"{switch} reboots"
        stream = subnet.start_stream()
        subnet.fabric(f"reboot {switch}")
        subnet.do("sleep 0.5")
        subnet.await_settled()
        subnet.await_joins()
        subnet.await_service()
        yield {"lost": subnet.pings_lost(stream)}
    yield "askers give up while it is stopped"
    manager.signal("STOP")
    subnet.do("(for i in 1 2 3 4 5; do saquery -C vhca$i -t 100 PIR & done; wait) >/dev/null 2>&1")
    manager.signal("CONT")
    subnet.do("sleep 10")  # until the kernel has given up on their acknowledgements
    expect(manager.is_running(), "it has ended")
    subnet.await_service()


def bounce_own_cable(subnet: Subnet, seconds: float) -> Row:
    """No other manager can have been at work meanwhile, so the other hosts must feel nothing."""
    before = subnet.times_told_to_reregister()
    streams = [subnet.start_stream(address(b), host=a) for a, b in ((1, 4), (2, 3), (5, 4))]
    subnet.bounce("host0 1", seconds)
    # Joining again takes a host milliseconds, which the slow streams may miss.
    dense = subnet.start_stream(address(3), host=1, per_second=500, lead=0)
    subnet.await_active()
    lost = subnet.pings_lost(dense)
    subnet.await_joins()
    subnet.await_service()
    lost += sum(map(subnet.pings_lost, streams))
    told = sorted(set(subnet.times_told_to_reregister() - before) - {0})
    faults = [f"hosts {told} are told to reregister"] if told else []
    faults += ["pings between other hosts are lost"] if lost else []
    return {"lost": lost, "fault": "; ".join(faults) or None}


def adapter(subnet: Subnet, kind: str, _: str) -> Steps:
    manager = subnet.bring_up(kind)
    for seconds in (0.1, 3, 15):
        yield f"the manager's cable is out for {seconds} s"
        yield bounce_own_cable(subnet, seconds)
    yield "a host's driver is reloaded"
    lid = subnet.lid(5)
    subnet.unplug(5)
    subnet.plug(5)
    subnet.await_active()
    expect(subnet.lid(5) == lid, "its LID has changed")
    subnet.await_service()
    yield "the manager's driver is reloaded"
    stream, began = subnet.start_stream(), subnet.now
    subnet.unplug(0)
    subnet.plug(0)
    if kind == "ibsmd":  # It promises to exit, for systemd to start it again.
        subnet.until("ibsmd does not exit", lambda: not manager.is_running())
        yield {"exit_after": round(subnet.now - began, 1)}
        expect(subnet.attempt(f"wait {manager.pid}")[0] == 1, "ibsmd's exit status is not 1")
    else:
        manager.stop()
    manager.start()
    subnet.await_active()
    subnet.await_service()
    yield {"lost": subnet.pings_lost(stream)}
