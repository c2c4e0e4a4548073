"""The guest's subnet as a whole: its cables and managers, and whether it is in order."""

from collections import Counter
from collections.abc import Iterable

from rig.guest import Failure
from rig.hosts import HOSTS, Hosts, on, port_file
from rig.manager import Manager


class Subnet(Hosts):
    fresh = 1  # the next IPv6 address that has no group yet

    def start(self, kind: str, host: int = 0, priority: int = 5, flags: str = "") -> Manager:
        """The flags are spelled as for ibsmd."""
        return Manager(self, kind, host, priority, flags)

    def bring_up(self, kind: str, flags: str = "") -> Manager:
        manager = self.start(kind, flags=flags)
        self.await_active()
        self.await_pings()
        return manager

    def fabric(self, command: str) -> None:
        self.do(f"echo {command} >/commands")

    def bounce(self, port: str, seconds: float) -> None:
        self.do(f"echo cut {port} >/commands; sleep {seconds}; echo mend {port} >/commands")

    def times_told_to_reregister(self) -> Counter[int]:
        """By host, since the guest was started."""
        hosts = self.do(r"sed -n 's/.* host\(.\) is told to reregister$/\1/p' /log/fabric")
        return Counter(map(int, hosts.split()))

    def await_active(self, hosts: Iterable[int] = HOSTS) -> None:
        states = " ".join(port_file(host, "state") for host in hosts)
        self.until("ports are not Active", f"! grep -qv ACTIVE {states}")

    def await_master(self, host: int, over: Iterable[int] = HOSTS) -> None:
        files = " ".join(port_file(each, "sm_lid") for each in over)
        self.until(f"host{host} is not master",
                   f"! grep -qvx $(cat {port_file(host, 'lid')}) {files}", patience=90)

    def await_standby(self, host: int) -> None:
        self.until("no standby", f"sminfo -C vhca1 {self.lid(host)} 2>&1 | grep -q STANDBY")

    def await_joins(self) -> None:
        """The master has every host in IPoIB's broadcast group."""
        query = "saquery -C vhca1 -t 200 --smkey 1 MCMR --mgid ff12:401b:ffff::ffff:ffff"
        self.until("hosts do not join again",
                   f"[ $({query} | grep -c 'PortGid.*fe80') = {len(HOSTS)} ]")

    def await_settled(self) -> None:
        """Every link is Active, and every trap repressed."""
        def complaints() -> str:
            return self.attempt("size=$(stat -c %s /log/fabric); echo check >/commands; sleep 0.2;"
                                "tail -c +$size /log/fabric | grep unsettled")[1]
        try:
            self.until("", lambda: not complaints())
        except Failure:
            raise Failure(complaints()) from None

    def await_service(self) -> None:
        """All that hosts need of a manager: paths, old groups and new groups."""
        self.await_pings()
        self.connect(1, 4)
        self.do(f"ip -n h5 addr add fd00::ab:{self.fresh}/64 dev ib0 nodad")
        self.until("no ping to a new IPv6 address", f"{on(2)} ping -c1 -W1 fd00::ab:{self.fresh}")
        self.fresh += 1
        self.await_settled()
