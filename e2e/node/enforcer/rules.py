"""Turns NetworkPolicies into rules about addresses and ports. Does no I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from .labels import Json, selects

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


@dataclass(frozen=True)
class Block:
    network: Network
    excluded: tuple[Network, ...] = ()

    def __contains__(self, address: Address) -> bool:
        return address in self.network and not any(address in hole for hole in self.excluded)


@dataclass(frozen=True)
class Ports:
    protocol: str
    first: int = 0
    last: int = 65535


# One end of a connection: some pods, a range of addresses, or (None) anything.
End = frozenset[Address] | Block | None


@dataclass(frozen=True)
class Allow:
    source: End
    destination: End
    ports: Ports | None  # None is every port of every protocol


@dataclass(frozen=True)
class Direction:
    """An isolated pod has only the connections that some entry allows. Other pods have all."""

    isolated: frozenset[Address]
    allowed: tuple[Allow, ...]


@dataclass(frozen=True)
class Rules:
    """A connection needs the consent of both directions."""

    pods: frozenset[Address]
    egress: Direction
    ingress: Direction


def compile_rules(node: str, policies: Sequence[Json], pods: Sequence[Json], namespaces: Sequence[Json]) -> Rules:
    """A node enforces the policies of its own pods. Their peers may be anywhere."""
    live = [pod for pod in pods if _is_on_pod_network(pod)]
    local = _addresses(pod for pod in live if pod["spec"].get("nodeName") == node)
    return Rules(
        pods=local,
        egress=_direction("Egress", local, policies, live, namespaces),
        ingress=_direction("Ingress", local, policies, live, namespaces),
    )


def _is_on_pod_network(pod: Json) -> bool:
    # A finished pod's status still shows its address, which another pod may have by now.
    return not pod["spec"].get("hostNetwork") and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")


def _addresses(pods: Iterable[Json]) -> frozenset[Address]:
    return frozenset(ip_address(entry["ip"]) for pod in pods for entry in pod.get("status", {}).get("podIPs") or [])


def _policy_types(spec: Json) -> Sequence[str]:
    return spec.get("policyTypes") or (["Ingress", "Egress"] if spec.get("egress") else ["Ingress"])


def _direction(
    kind: str, local: frozenset[Address], policies: Sequence[Json], pods: Sequence[Json], namespaces: Sequence[Json]
) -> Direction:
    isolated: set[Address] = set()
    allowed: list[Allow] = []
    for policy in policies:
        spec, home = policy.get("spec", {}), policy["metadata"]["namespace"]
        if kind not in _policy_types(spec):
            continue
        subjects = _select_pods(spec.get("podSelector"), {home}, pods) & local
        if not subjects:
            continue
        isolated |= subjects
        for rule in spec.get(kind.lower()) or []:
            peers = rule.get("to" if kind == "Egress" else "from") or []
            ends: list[End] = [_peer(peer, home, pods, namespaces) for peer in peers] or [None]
            for end in ends:
                source, destination = (subjects, end) if kind == "Egress" else (end, subjects)
                allowed += _allow(source, destination, rule.get("ports") or [], pods)
    return Direction(frozenset(isolated), tuple(allowed))


def _select_pods(selector: Json | None, namespaces: set[str], pods: Sequence[Json]) -> frozenset[Address]:
    return _addresses(
        pod for pod in pods if pod["metadata"]["namespace"] in namespaces and selects(selector or {}, pod)
    )


def _peer(peer: Json, home: str, pods: Sequence[Json], namespaces: Sequence[Json]) -> End:
    if block := peer.get("ipBlock"):
        holes = tuple(ip_network(hole, strict=False) for hole in block.get("except") or [])
        return Block(ip_network(block["cidr"], strict=False), holes)
    scope = {home}
    if (selector := peer.get("namespaceSelector")) is not None:
        scope = {namespace["metadata"]["name"] for namespace in namespaces if selects(selector, namespace)}
    return _select_pods(peer.get("podSelector"), scope, pods)


def _allow(source: End, destination: End, ports: Sequence[Json], pods: Sequence[Json]) -> Iterator[Allow]:
    if not ports:
        yield Allow(source, destination, None)
    for entry in ports:
        protocol, port = entry.get("protocol", "TCP"), entry.get("port")
        if port is None:
            yield Allow(source, destination, Ports(protocol))
        elif isinstance(port, int):
            yield Allow(source, destination, Ports(protocol, port, entry.get("endPort") or port))
        else:
            for number, addresses in _resolve_port_name(port, protocol, destination, pods).items():
                yield Allow(source, frozenset(addresses), Ports(protocol, number, number))


def _resolve_port_name(name: str, protocol: str, destination: End, pods: Sequence[Json]) -> dict[int, set[Address]]:
    """Groups the destination's pods by the number that each gives to the name."""
    by_number: dict[int, set[Address]] = defaultdict(set)
    for pod in pods:
        sidecars = [each for each in pod["spec"].get("initContainers") or [] if each.get("restartPolicy") == "Always"]
        for container in [*pod["spec"]["containers"], *sidecars]:
            for port in container.get("ports") or []:
                if port.get("name") == name and port.get("protocol", "TCP") == protocol:
                    by_number[port["containerPort"]].update(
                        address for address in _addresses([pod]) if destination is None or address in destination
                    )
    return by_number
