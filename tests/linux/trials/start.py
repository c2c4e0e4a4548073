"""A blank fabric is brought up."""

from rig.hosts import address, on
from rig.play import Row, Steps
from rig.subnet import Subnet


def cold(subnet: Subnet, kind: str, _: str) -> Steps:
    yield "ports become Active"
    subnet.start(kind)
    subnet.await_active()
    yield "IPv4 between all hosts"
    subnet.await_pings(versions=[4])
    yield "IPv6 between all hosts"
    subnet.await_pings(versions=[6])
    yield "a full-sized and a fragmented ping"
    subnet.do(f"{on(1)} ping -c1 -s2016 -Mdo {address(4)} && {on(1)} ping -c1 -s30000 {address(4)}")
    yield "RDMA CM to another leaf"
    yield {"path": subnet.connect(1, 4)}
    yield "RDMA CM from the manager's host"
    yield {"path": subnet.connect(0, 1)}
    yield "RDMA CM to the same port"
    subnet.do("ip -n h2 link set lo up")
    yield {"path": subnet.connect(2, 2)}
    subnet.await_settled()


def pair(subnet: Subnet, kind: str, _: str) -> Steps:
    def await_pair() -> Row:
        subnet.await_active([0, 1])
        subnet.await_pings([0, 1])
        return {"path": subnet.connect(1, 0)}

    yield "two hosts with no switch"
    subnet.fabric("pair host0")
    subnet.start(kind)
    yield await_pair()
    yield "their cable is out for 2 s"
    subnet.bounce("host1 1", 2)
    yield await_pair()
