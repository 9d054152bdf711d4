"""The test enforcer reads NetworkPolicies as the Kubernetes specification does. Needs no cluster."""

from ipaddress import ip_address

import pytest
from enforcer.labels import selects
from enforcer.modes import Mode
from enforcer.nftables import REMOVE_TABLE, Gaps, render
from enforcer.rules import Allow, Rules, compile_rules
from kubectl import Json

WEB, DB, AGENT, OUTSIDE = "10.244.0.2", "10.244.0.3", "10.244.0.4", "10.201.0.2"
WEB6, DB6 = "fd00:244::2", "fd00:244::3"


def pod(namespace: str, app: str, *addresses: str, http: int = 0, phase: str = "Running", **spec: object) -> Json:
    ports = [{"name": "http", "containerPort": http}] if http else []
    return {
        "metadata": {"namespace": namespace, "labels": {"app": app}},
        "spec": {"nodeName": "node1", "containers": [{"ports": ports}], **spec},
        "status": {"phase": phase, "podIPs": [{"ip": address} for address in addresses]},
    }


PODS = [pod("shop", "web", WEB, WEB6, http=80), pod("shop", "db", DB, DB6, http=8080), pod("lab", "web", AGENT)]
NAMESPACES = [{"metadata": {"name": name, "labels": {"team": name}}} for name in ("shop", "lab")]


def app(name: str) -> Json:
    return {"matchLabels": {"app": name}}


def rules_for(*specs: Json, pods: list[Json] = PODS) -> Rules:
    """The rules for policies in the namespace "shop"."""
    return compile_rules(
        "node1", [{"metadata": {"namespace": "shop"}, "spec": spec} for spec in specs], pods, NAMESPACES
    )


def egress(*rules: Json) -> Json:
    return {"podSelector": {}, "policyTypes": ["Egress"], "egress": list(rules)}


def permits(rules: Rules, source: str, destination: str, port: int = 80, protocol: str = "TCP") -> bool:
    sender, receiver = ip_address(source), ip_address(destination)

    def matches(allow: Allow) -> bool:
        ports = allow.ports
        return (
            (allow.source is None or sender in allow.source)
            and (allow.destination is None or receiver in allow.destination)
            and (ports is None or (ports.protocol == protocol and ports.first <= port <= ports.last))
        )

    return all(
        subject not in direction.isolated or any(map(matches, direction.allowed))
        for subject, direction in ((sender, rules.egress), (receiver, rules.ingress))
    )


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("In", [True, False, False]),
        ("NotIn", [False, True, True]),
        ("Exists", [True, True, False]),
        ("DoesNotExist", [False, False, True]),
    ],
)
def test_expressions_on_a_listed_another_and_a_missing_value(operator: str, expected: list[bool]) -> None:
    selector = {"matchExpressions": [{"key": "k", "operator": operator, "values": ["a"]}]}
    assert [selects(selector, {"metadata": {"labels": labels}}) for labels in ({"k": "a"}, {"k": ""}, {})] == expected


def test_labels_and_expressions_must_all_hold() -> None:
    selector = {**app("web"), "matchExpressions": [{"key": "tier", "operator": "Exists"}]}
    assert selects(selector, {"metadata": {"labels": {"app": "web", "tier": "1"}}})
    assert not selects(selector, {"metadata": {"labels": {"app": "web"}}})
    assert not selects(selector, {"metadata": {"labels": {"tier": "1"}}})


def test_a_policy_isolates_only_the_pods_it_selects_in_its_namespace() -> None:
    rules = rules_for({"podSelector": app("web"), "policyTypes": ["Egress"]})
    assert not permits(rules, WEB, OUTSIDE)
    assert not permits(rules, WEB6, DB6)
    assert permits(rules, DB, WEB)
    assert permits(rules, AGENT, OUTSIDE)


@pytest.mark.parametrize(
    ("spec", "ingress_isolated", "egress_isolated"),
    [
        ({}, True, False),
        ({"egress": []}, True, False),
        ({"egress": [{}]}, True, True),
        ({"policyTypes": ["Egress"], "ingress": [{}]}, False, True),
        ({"policyTypes": ["Ingress"], "egress": [{}]}, True, False),
    ],
)
def test_policy_types(spec: Json, ingress_isolated: bool, egress_isolated: bool) -> None:
    rules = rules_for(spec)
    assert (bool(rules.ingress.isolated), bool(rules.egress.isolated)) == (ingress_isolated, egress_isolated)


@pytest.mark.parametrize(
    ("peers", "reachable"),
    [
        ([], {WEB, AGENT, OUTSIDE}),
        ([{"podSelector": app("web")}], {WEB}),
        ([{"podSelector": app("absent")}], set()),
        ([{"namespaceSelector": {}}], {WEB, AGENT}),
        ([{"namespaceSelector": {"matchLabels": {"team": "lab"}}}], {AGENT}),
        ([{"namespaceSelector": {"matchLabels": {"team": "lab"}}, "podSelector": app("db")}], set()),
        ([{"namespaceSelector": {"matchLabels": {"team": "lab"}}}, {"podSelector": {}}], {WEB, AGENT}),
        ([{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.244.0.0/16"]}}], {OUTSIDE}),
        ([{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.244.0.0/16"]}}, {"podSelector": {}}], {WEB, OUTSIDE}),
        ([{"ipBlock": {"cidr": "::/0"}}], set()),
    ],
)
def test_peers(peers: list[Json], reachable: set[str]) -> None:
    rules = rules_for(egress({"to": peers}))
    assert {address for address in (WEB, AGENT, OUTSIDE) if permits(rules, DB, address)} == reachable


def test_ports_have_a_protocol_and_an_inclusive_range() -> None:
    rules = rules_for(egress({"ports": [{"port": 80}, {"port": 90, "endPort": 92}, {"protocol": "UDP"}]}))
    assert [port for port in range(100) if permits(rules, WEB, OUTSIDE, port)] == [80, 90, 91, 92]
    assert permits(rules, WEB, OUTSIDE, 53, "UDP")
    assert not permits(rules, WEB, OUTSIDE, 80, "SCTP")


@pytest.mark.parametrize("direction", ["ingress", "egress"])
def test_a_port_name_means_what_the_receiving_pod_says(direction: str) -> None:
    rules = rules_for({"policyTypes": [direction.title()], direction: [{"ports": [{"port": "http"}]}]})
    assert [permits(rules, DB, WEB, port) for port in (80, 8080)] == [True, False]
    assert [permits(rules, WEB, DB, port) for port in (80, 8080)] == [False, True]


def test_a_port_name_opens_nothing_beyond_its_peers_and_protocol() -> None:
    rules = rules_for(egress({"to": [{"podSelector": app("db")}], "ports": [{"port": "http"}]}))
    assert not permits(rules, DB, WEB, 80)
    assert not permits(rules_for(egress({"ports": [{"port": "http"}]})), DB, OUTSIDE, 80)
    assert not permits(rules_for(egress({"ports": [{"port": "http", "protocol": "UDP"}]})), DB, WEB, 80, "UDP")


def test_policies_add_up_and_both_ends_must_agree() -> None:
    assert permits(rules_for(egress(), egress({})), WEB, DB)
    assert not permits(rules_for(egress({}), {"podSelector": app("db")}), WEB, DB)


def test_finished_and_host_network_pods_are_ignored() -> None:
    pods = [
        pod("shop", "a", WEB, phase="Succeeded"),
        pod("shop", "b", DB, phase="Failed"),
        pod("shop", "c", "10.200.0.1", hostNetwork=True),
        pod("shop", "d", AGENT, phase="Pending"),
    ]
    rules = rules_for(egress(), pods=pods)
    assert rules.pods == rules.egress.isolated == {ip_address(AGENT)}


def test_the_script_replaces_the_table_and_keeps_families_apart() -> None:
    block = {"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}}
    peers = [block, {"podSelector": app("db")}, {"podSelector": app("absent")}]
    spec = {**egress({"to": peers, "ports": [{"port": 90, "endPort": 92}]}), "podSelector": app("web")}
    script = render(rules_for(spec), Gaps())
    assert script.startswith(REMOVE_TABLE)
    assert [line.strip() for line in script.splitlines() if "dport" in line] == [
        f"ip saddr {{ {WEB} }} ip daddr 10.0.0.0/8 ip daddr != 10.1.0.0/16 tcp dport 90-92 return",
        f"ip saddr {{ {WEB} }} ip daddr {{ {DB} }} tcp dport 90-92 return",
        f"ip6 saddr {{ {WEB6} }} ip6 daddr {{ {DB6} }} tcp dport 90-92 return",
    ]


def test_delay_is_counted_for_each_new_pod() -> None:
    before, after = rules_for(egress(), pods=PODS[:2]), rules_for(egress())
    mode, exemption = Mode.parse("delay 5"), f"ip saddr {{ {AGENT} }} accept"
    mode.script(before, now=100)
    assert mode.next_change(100) is None
    assert exemption in mode.script(after, now=110)
    assert mode.next_change(110) == 115
    assert exemption in mode.script(after, now=114.9)
    assert exemption not in mode.script(after, now=115)


@pytest.mark.parametrize("text", ["", "delay", "delay -1", "delay nan", "on 5"])
def test_an_unknown_mode_is_refused(text: str) -> None:
    with pytest.raises(ValueError, match="Choose from"):
        Mode.parse(text)


def test_a_node_filters_only_its_own_pods_whose_peers_may_be_anywhere() -> None:
    pods = [pod("shop", "web", WEB), pod("shop", "db", DB, nodeName="node2")]
    rules = rules_for(egress({"to": [{"podSelector": app("db")}]}), pods=pods)
    assert permits(rules, WEB, DB) and not permits(rules, WEB, OUTSIDE)
    assert permits(rules, DB, OUTSIDE)
