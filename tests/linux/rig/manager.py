"""ibsmd or OpenSM, as a process in the guest."""

from rig.guest import Guest
from rig.hosts import guid


class Manager:
    def __init__(self, guest: Guest, kind: str, host: int, priority: int, flags: str):
        self.guest, self.kind, self.host = guest, kind, host
        self.flags = f"--guid {guid(host)} --priority {priority} {flags}"
        self.start()

    def start(self) -> None:
        log, folder = f"/log/{self.kind}-host{self.host}", f"/tmp/host{self.host}"
        command = f"ibsmd {self.flags}"
        if self.kind == "opensm":
            flags = self.flags.replace("--partitions", "--qos -P").replace("subnet-", "subnet_")
            command = (f"mkdir -p {folder}; OSM_CACHE_DIR={folder} OSM_TMP_DIR={folder} "
                       f"opensm -d2 -f {log}.log {flags}")
        self.pid = self.guest.do(f"{command} >>{log} 2>&1 & echo $!")

    def signal(self, name: str) -> None:
        self.guest.do(f"kill -{name} {self.pid}")

    def query(self, words: str) -> str:
        return self.guest.do(f"ibsmquery --socket /run/ibsm/{guid(self.host)}.sock {words}")

    def is_running(self) -> bool:
        return self.guest.works(f"grep -qs 'State:.[^Z]' /proc/{self.pid}/status")

    def stop(self, signal: str = "KILL") -> None:
        self.signal(signal)
        self.guest.until(f"{self.kind} does not end", lambda: not self.is_running())
        self.guest.attempt(f"wait {self.pid}")

    def reconfigure(self, key: str = "", value: str = "") -> None:
        """ibsmd takes in a reload what OpenSM takes only at its start."""
        if self.kind == "ibsmd":
            self.guest.do(f"echo {key and f'{key} = {value}'} >/etc/ibsm/ibsmd.conf")
            self.signal("HUP")
        else:
            self.flags += key and f" --{key} {value}"
            self.stop("TERM")
            self.start()
