"""The guest's hosts and their traffic. Host N is the adapter vhcaN in the namespace hN."""

import re
from collections.abc import Iterable

from rig.guest import PATIENCE, Failure, Guest

HOSTS = range(6)  # 0 to 2 are on leaf0, and 3 to 5 on leaf1


def guid(host: int) -> str:
    return f"0x{0x0002c90300000100 + 0x10 * host:016x}"


def port_file(host: int, name: str) -> str:
    return f"/sys/class/infiniband/vhca{host}/ports/1/{name}"


def address(host: int, net: int = 0, version: int = 4) -> str:
    return f"10.0.{net}.{host + 1}" if version == 4 else f"fd00:{net}::{host + 1}"


def on(host: int) -> str:
    return f"ip netns exec h{host}"


class Hosts(Guest):
    def plug(self, host: int) -> None:
        self.do(f"echo {host} >/sys/module/vhca/parameters/plug && "
                f"{{ [ -e /run/netns/h{host} ] || ip netns add h{host}; }} && "
                f"ip link set ib0 netns h{host}")
        self.configure(host, "ib0", 0)

    def unplug(self, host: int) -> None:
        self.do(f"echo {host} >/sys/module/vhca/parameters/unplug")

    def configure(self, host: int, link: str, net: int) -> None:
        self.do(f"printf '%s\\n' 'addr add {address(host, net)}/24 dev {link}' "
                f"'addr add {address(host, net, 6)}/64 dev {link} nodad' 'link set {link} up' | "
                f"ip -n h{host} -batch -")

    def add_child(self, host: int, net: int) -> None:
        """An interface for P_Key 0x8000 + net."""
        self.do(f"ip -n h{host} link add link ib0 name ib0.800{net} type ipoib pkey 0x800{net}")
        self.configure(host, f"ib0.800{net}", net)

    def lid(self, host: int) -> int:
        return int(self.do(f"cat {port_file(host, 'lid')}"), 16)

    def silent_pairs(self, pairs: list[tuple[int, int]], net: int = 0,
                     version: int = 4) -> list[tuple[int, int]]:
        """Forgets all neighbours, so that each ping needs multicast as well as a path."""
        for host in {host for pair in pairs for host in pair}:
            self.do(f"ip -n h{host} neigh flush all")
        pings = "".join(f"{on(a)} ping -c1 -i.1 -w2 {address(b, net, version)} >/dev/null 2>&1 || "
                        f"echo {a} {b} & " for a, b in pairs)
        lines = self.do(f"({pings} wait)").splitlines()
        return [(int(a), int(b)) for a, b in map(str.split, lines)]

    def await_pings(self, hosts: Iterable[int] = HOSTS, net: int = 0,
                    versions: Iterable[int] = (4, 6)) -> None:
        hosts, deadline = list(hosts), self.now + PATIENCE
        for version in versions:
            silent = [(a, b) for a in hosts for b in hosts if a < b]
            while silent := self.silent_pairs(silent, net, version):
                if self.now > deadline:
                    raise Failure(f"no IPv{version} ping for {len(silent)} pairs, as {silent[0]}")

    def connect(self, client: int, server: int, net: int = 0) -> str:
        """An RDMA CM handshake. Returns the path that the kernel was given."""
        target = address(server, net)
        status, text = self.attempt(f"({on(server)} connect listen {target} >/dev/null & sleep 0.5;"
                                    f"{on(client)} connect to {target} && wait $!)")
        if status:
            raise Failure(f"no RDMA CM connection: {'; '.join(text.splitlines())}")
        return text

    def start_stream(self, target: str = address(4), host: int = 1, per_second: int = 50,
                     lead: float = 0.5) -> str:
        """Pings until pings_lost(), which takes what this returns."""
        return self.do(f"sh -c 'exec {on(host)} ping -n -i {1 / per_second} {target} "
                       f">/tmp/stream$$ 2>&1' & sleep {lead}; echo $!")

    def pings_lost(self, stream: str) -> int:
        text = self.do(f"sleep 1; kill -INT {stream}; wait {stream}; tail /tmp/stream{stream}")
        if not (totals := re.search(r"(\d+) packets transmitted, (\d+) received", text)):
            raise Failure(f"ping says: {text[-200:]}")
        sent, received = map(int, totals.groups())
        # The last one may have been on its way when ping was stopped.
        return sent - received - (f"icmp_seq={sent} ttl" not in text)
