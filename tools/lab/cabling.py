"""A fabric's cabling, as text in ibnetdiscover's form and as a graph."""

from __future__ import annotations

import random
import re
from collections import deque
from dataclasses import dataclass, field


@dataclass(eq=False)
class Node:
    id: str  # what ibsim calls it
    name: str
    is_switch: bool
    ports: int
    guid: int = 0
    links: dict[int, End] = field(default_factory=dict, repr=False)

    def is_host(self) -> bool:
        """One that ibsim can run a program on: it attaches them to port 1 only."""
        return not self.is_switch and 1 in self.links and "Aggregation Node" not in self.name


End = tuple[Node, int]


def parse(text: str) -> list[Node]:
    """Reads the tidy form that ibnetdiscover and `ibsmquery topology` print."""
    nodes: dict[str, Node] = {}
    cables = []
    guid = 0
    for line in text.splitlines():
        if found := re.match(r"(?:switch|ca|rt)guid=(0x\w+)", line):
            guid = int(found[1], 16)
        elif found := re.match(r'(Switch|Ca|Rt)\s+(\d+)\s+"([^"]+)"\s*#\s*"(.*)"', line):
            node = Node(found[3], found[4], found[1] == "Switch", int(found[2]), guid)
            nodes[node.id] = node
        elif found := re.match(r'\[(\d+)\][^"]*"([^"]+)"\[(\d+)\]', line):
            cables.append((node, int(found[1]), found[2], int(found[3])))
    for node, port, far, far_port in cables:
        node.links[port] = (nodes[far], far_port)
    return list(nodes.values())


def describe(node: Node) -> str:
    kind, keyword = ("Switch", "switchguid") if node.is_switch else ("Ca", "caguid")
    head = f'{kind}\t{node.ports} "{node.id}"\t# "{node.name}"'
    if node.is_switch:
        head += " enhanced port 0 lid 0 lmc 0"
    own_lid = "" if node.is_switch else "lid 0 lmc 0 "
    links = [f'[{port}]\t"{far.id}"[{far_port}]\t# {own_lid}"{far.name}" lid 0 4xHDR'
             for port, (far, far_port) in node.links.items()]
    return "\n".join(["vendid=0x2c9", f"sysimgguid={node.guid:#x}", f"{keyword}={node.guid:#x}",
                      head, *links, ""])


def join(a: Node, b: Node) -> None:
    port_a, port_b = len(a.links) + 1, len(b.links) + 1
    a.links[port_a], b.links[port_b] = (b, port_b), (a, port_a)


def fat_tree(radix: int) -> str:
    """A full three-level tree of radix^3 / 4 hosts: node0..., leaf0..., spine0... and core0..."""
    half = radix // 2

    def tier(kind: str, count: int, ports: int) -> list[Node]:
        return [Node(f"{kind}{i}", f"{kind}{i}", ports > 1, ports) for i in range(count)]

    hosts, cores = tier("node", radix * half * half, 1), tier("core", half * half, radix)
    leaves, spines = tier("leaf", radix * half, radix), tier("spine", radix * half, radix)
    for i, host in enumerate(hosts):
        join(host, leaves[i // half])
    for i, leaf in enumerate(leaves):
        for j in range(half):
            join(leaf, spines[i - i % half + j])
    for i, spine in enumerate(spines):
        for j in range(half):
            join(spine, cores[i % half * half + j])
    nodes = hosts + leaves + spines + cores
    # A real GUID says nothing of where its node is cabled.
    for node, serial in zip(nodes, random.Random(1).sample(range(1, 1 << 20), len(nodes))):
        node.guid = 0x0200_0000_0000_0000 + (serial << 4)
    return "\n".join(map(describe, nodes))


def reachable(start: Node, without: End | None = None) -> list[Node]:
    """The nodes that its first port leads to, nearest first, if one cable is left out."""
    first = start.links[min(start.links)][0]
    seen, waiting = dict.fromkeys([start, first]), deque([first])
    while waiting:
        node = waiting.popleft()
        for port, far in node.links.items():
            if node.is_switch and far[0] not in seen and without not in ((node, port), far):
                seen[far[0]] = None
                waiting.append(far[0])
    return list(seen)
