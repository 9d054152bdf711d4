"""Writes rules as a script for `nft -f`, which applies it in one transaction. Does no I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .rules import Address, Allow, Block, Direction, End, Rules

TABLE = "inet network_policy"
# Declared first, so that the deletion also succeeds when there was no table.
REMOVE_TABLE = f"table {TABLE}\ndelete table {TABLE}\n"
FAMILIES = {4: "ip", 6: "ip6"}
POD_INTERFACES = '"veth*"'
UPSTREAM = "10.201.0.2"
NODE_LOCAL_RESOLVER = "169.254.20.10"


@dataclass(frozen=True)
class Gaps:
    """Traffic that is let through on purpose, to imitate a faulty plugin."""

    addresses: frozenset[Address] = frozenset()
    unknown_pods: bool = False
    ipv6: bool = False
    node: bool = False
    udp: bool = False
    outside: bool = False
    resolver_over_tcp: bool = False


def render(rules: Rules, gaps: Gaps) -> str:
    exemptions = ["ct state established,related accept", *_for_each_family("saddr", gaps.addresses, "accept")]
    ahead_of_policies = {
        "meta nfproto ipv6": gaps.ipv6,
        "meta l4proto udp": gaps.udp,
        f"ip daddr {UPSTREAM}": gaps.outside,
        f"ip daddr {NODE_LOCAL_RESOLVER} tcp dport 53": gaps.resolver_over_tcp,
    }
    exemptions += [f"{match} accept" for match, is_open in ahead_of_policies.items() if is_open]
    chains = {
        "egress": _direction(rules.egress, "iifname", "saddr", rules.pods, gaps),
        "ingress": _direction(rules.ingress, "oifname", "daddr", rules.pods, gaps),
        # Both hooks come after kube-proxy has translated Service addresses. There is no output
        # hook, because a node may always reach its pods.
        "forward": [
            "type filter hook forward priority filter",
            *exemptions,
            *_hairpins(rules.pods),
            "jump egress",
            "jump ingress",
        ],
        "input": [
            "type filter hook input priority filter",
            *exemptions,
            "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept",
            f"ip daddr {NODE_LOCAL_RESOLVER} goto egress",  # a plugin that opens the node means its own address
            "accept" if gaps.node else "jump egress",
        ],
    }
    lines = [f"table {TABLE} {{"]
    for name, statements in chains.items():
        lines += [f"  chain {name} {{", *(f"    {statement}" for statement in statements), "  }"]
    return REMOVE_TABLE + "\n".join([*lines, "}", ""])


def _direction(direction: Direction, interface: str, field: str, pods: frozenset[Address], gaps: Gaps) -> list[str]:
    statements = [statement for allow in direction.allowed for statement in _allow(allow)]
    statements += _for_each_family(field, direction.isolated - gaps.addresses, "drop")
    if not gaps.unknown_pods:
        # A pod runs before its status shows its address. Until then its policies are unknown, so it gets nothing.
        statements += _for_each_family(field, pods, "return")
        statements.append(f"{interface} {POD_INTERFACES} drop")
    return statements


def _allow(allow: Allow) -> Iterator[str]:
    ports = []
    if allow.ports:
        first, last = allow.ports.first, allow.ports.last
        ports = [f"{allow.ports.protocol.lower()} dport {first if first == last else f'{first}-{last}'}"]
    for version in FAMILIES:
        source, destination = _match(version, "saddr", allow.source), _match(version, "daddr", allow.destination)
        if source is not None and destination is not None:
            yield " ".join([*source, *destination, *ports, "return"])


def _match(version: int, field: str, end: End) -> list[str] | None:
    """The conditions that match one end, or None if it has no address in this family."""
    key = f"{FAMILIES[version]} {field}"
    if end is None:
        return []
    if isinstance(end, Block):
        if end.network.version != version:
            return None
        return [f"{key} {end.network}", *(f"{key} != {hole}" for hole in end.excluded)]
    members = [str(address) for address in end if address.version == version]
    return [f"{key} {_set(members)}"] if members else None


def _for_each_family(field: str, addresses: frozenset[Address], verdict: str) -> Iterator[str]:
    for version in FAMILIES:
        if conditions := _match(version, field, addresses):
            yield " ".join([*conditions, verdict])


def _hairpins(pods: frozenset[Address]) -> Iterator[str]:
    """No policy keeps a pod from itself, even by way of a Service."""
    for version, family in FAMILIES.items():
        if pairs := [f"{address} . {address}" for address in pods if address.version == version]:
            yield f"{family} saddr . {family} daddr {_set(pairs)} accept"


def _set(members: Iterable[str]) -> str:
    return "{ " + ", ".join(sorted(members)) + " }"
