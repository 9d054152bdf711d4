"""For every rule, a policy that it rejects and the nearest one that it accepts."""

import dataclasses


@dataclasses.dataclass
class Case:
    rule: str
    path: str
    bad: dict
    good: dict
    boundary: dict | None = None
    counterexample: str | None = None


def egress(*hosts, **fields):
    return {"egress": [{"hosts": list(hosts), **fields}]}


def http(methods, *paths):
    return [{"methods": methods.split(), "paths": list(paths)}]


def host(rule, bad, good):
    return Case(rule, "egress[0].hosts[0]", egress(bad), egress(good))


def cidr(rule, bad, good):
    return Case(
        rule, "egress[0].allowedCIDRs[0]", egress("a.test", allowedCIDRs=[bad]), egress("a.test", allowedCIDRs=[good])
    )


def credential(name):
    return {"name": name, "env": name.upper(), "secretKeyRef": {"name": "vault", "key": name}}


def carrying(host="api.example.com", **fields):
    return {
        "credentials": [credential("a")],
        **egress(host, **{"credential": "a", "http": http("GET", "/**"), **fields}),
    }


def two_credentials(second_path):
    rules = [
        {"hosts": ["a.test"], "credential": name, "http": http("GET", path)}
        for name, path in [("a", "/x/*"), ("b", second_path)]
    ]
    return {"credentials": [credential("a"), credential("b")], "egress": rules}


def ingress(peer=None, port=8888):
    rule = {"from": [peer or {"podSelector": {"matchLabels": {"app": "gateway"}}}], "ports": [{"port": port}]}
    return {"ingress": [rule]}


def ingress_without(field):
    spec = ingress()
    del spec["ingress"][0][field]
    return spec


def beyond(boundary, bad, good, counterexample=None, path="egress[0]"):
    return Case("exceeds-boundary", path, bad, good, boundary, counterexample)


CREDENTIAL = "egress[0].credential"
GITHUB = "api.github.com"
REPOS = egress("**.github.com", http=http("GET POST", "/repos/acme/**"))
READ_REPOS = egress(GITHUB, http=http("GET", "/repos/acme/*"))
BILLING = {"deny": [{"hosts": [GITHUB], "http": http("GET", "/repos/acme/billing")}]}
TEAM = {"namespaceSelector": {"matchLabels": {"team": "a"}}}

CASES = [
    host("any-host", "**", "**.example.com"),
    host("public-wildcard", "*.co.uk", "*.example.co.uk"),
    host("public-wildcard", "**.github.io", "acme.github.io"),
    host("public-wildcard", "*.s3.amazonaws.com", "acme.s3.amazonaws.com"),
    host("local-address", "0x7f.1", "0xa.1"),
    host("local-address", "2852039166", "134744072"),
    host("local-address", "::ffff:169.254.169.254", "::ffff:8.8.8.8"),
    host("control-plane", "kubernetes.default.svc", "mirror.default.svc"),
    host("invalid-value", "https://pypi.org/", "pypi.org"),
    cidr("local-address", "169.254.0.0/16", "169.253.0.0/16"),
    cidr("broad-cidr", "10.0.0.0/15", "10.0.0.0/16"),
    cidr("broad-cidr", "172.16.0.0/12", "172.32.0.0/12"),
    cidr("broad-cidr", "100.64.0.0/12", "100.128.0.0/12"),
    cidr("broad-cidr", "fd12::/47", "fd12::/48"),
    Case("control-plane", "egress[0].ports[0]", egress("a.test", ports=[6443]), egress("a.test", ports=[6444])),
    Case("shared-kernel", "isolation[0]", {"isolation": ["SharedKernel"]}, {"isolation": ["Kata"]}),
    Case("open-ingress", "ingress[0].from", ingress_without("from"), ingress()),
    Case("open-ingress", "ingress[0].ports", ingress_without("ports"), ingress()),
    Case("open-ingress", "ingress[0].from[0].namespaceSelector", ingress({"namespaceSelector": {}}), ingress(TEAM)),
    Case(
        "open-ingress",
        "ingress[0].from",
        ingress({"ipBlock": {"cidr": "0.0.0.0/0"}}),
        ingress({"ipBlock": {"cidr": "10.1.0.0/24"}}),
    ),
    Case("broad-credential", CREDENTIAL, carrying("*.example.com"), carrying()),
    Case("broad-credential", CREDENTIAL, carrying(http=http("POST", "/**")), carrying(http=http("POST", "/v1/**"))),
    Case("uninspected-credential", CREDENTIAL, carrying(http=None), carrying()),
    Case("uninspected-credential", CREDENTIAL, carrying(ports=[80]), carrying(ports=[8443])),
    Case("uninspected-credential", CREDENTIAL, carrying(http=http("TRACE", "/")), carrying(http=http("OPTIONS", "/"))),
    Case(
        "uninspected-credential",
        "egress[1].credential",
        two_credentials("/*/y"),
        two_credentials("/y/*"),
        counterexample="GET https://a.test/x/y",
    ),
    Case(
        "root-on-host",
        "allowRoot",
        {"allowRoot": True, "isolation": ["SharedKernel"]},
        {"isolation": ["SharedKernel"]},
        {"waive": ["shared-kernel"]},
    ),
    Case(
        "writable-system",
        "tools[0].write[0]",
        {"tools": [{"name": "t", "write": ["/proc"]}]},
        {"tools": [{"name": "t", "write": ["/process"]}]},
    ),
    Case("unknown-field", "egress[0].port", egress("a.test", port=80), egress("a.test", ports=[80])),
    Case("too-large", "egress[0].hosts", egress(*["a.test"] * 1001), egress(*["a.test"] * 1000)),
    Case("any-host", "egress[0].hosts[0]", egress("**"), egress("*.com"), {"waive": ["public-wildcard"]}),
    beyond(
        egress("*.a.test", "a.test"),
        egress("**.a.test"),
        egress("b.a.test", "*.a.test", "a.test"),
        "GET https://a0.a0.a.test/",
    ),
    beyond(egress("a.test"), egress("a.test", ports=[8443]), egress("a.test", ports=[443]), "GET https://a.test:8443/"),
    beyond(
        REPOS, egress(GITHUB, http=http("DELETE", "/repos/acme/x")), READ_REPOS, f"DELETE https://{GITHUB}/repos/acme/x"
    ),
    beyond(REPOS, egress(GITHUB, http=http("GET", "/repos/*")), READ_REPOS, f"GET https://{GITHUB}/repos/a"),
    beyond(REPOS | BILLING, READ_REPOS, READ_REPOS | BILLING, f"GET https://{GITHUB}/repos/acme/billing"),
    beyond(egress(GITHUB, http=[{}]), egress(GITHUB, protocol="TLS"), egress(GITHUB), f"CONNECT {GITHUB}:443"),
    beyond(
        egress("a.test", ports=[636], protocol="TLS"),
        egress("a.test", ports=[636], protocol="TCP"),
        egress("a.test", ports=[636], protocol="TLS"),
        "CONNECT a.test:636",
    ),
    # One that says nothing of the protocol allows any.
    beyond(
        egress("a.test", ports=[22]),
        egress("a.test", ports=[23]),
        egress("a.test", ports=[22], protocol="TCP"),
        "GET https://a.test:23/",
    ),
    beyond({"protocols": ["HTTP"]}, egress("a.test", protocol="TLS"), egress("a.test"), path="egress[0].protocol"),
    beyond(egress(GITHUB), carrying(GITHUB), READ_REPOS, f"GET https://{GITHUB}/"),
    beyond(
        egress("a.test", allowedCIDRs=["10.20.0.0/25", "10.20.0.128/25"]),
        egress("a.test", allowedCIDRs=["10.20.0.0/23"]),
        egress("a.test", allowedCIDRs=["10.20.0.0/24"]),
        "GET https://a.test/",
    ),
    beyond({"egress": []}, egress("a.test"), {}, "GET https://a.test/"),
    beyond({"isolation": ["gVisor"]}, {}, {"isolation": ["gVisor"]}, path="isolation"),
    beyond({"allowRoot": False}, {"allowRoot": True}, {"allowRoot": False}, path="allowRoot"),
    beyond({"ingress": {"ports": [8888]}}, ingress(port=8889), ingress(), path="ingress[0].ports[0]"),
    beyond({"ingress": {"sameNamespaceOnly": True}}, ingress(TEAM), ingress(), path="ingress[0].from[0]"),
    *(
        beyond({"verification": limit}, {"verification": bad}, {"verification": good}, path=f"verification.{field}")
        for field, limit, bad, good in [
            ("require", {"require": ["node-access"]}, {}, {"require": ["node-access"]}),
            ("interval", {"maxInterval": "30s"}, {"interval": "31s"}, {"interval": "30s"}),
            ("onBreach", {"onBreach": "Stop"}, {"onBreach": "Report"}, {"onBreach": "Stop"}),
        ]
    ),
]

WARNINGS = {
    "shadowed-rule": egress("a.test") | {"deny": [{"hosts": ["*.test"]}]},
    "redundant-rule": {"egress": [{"hosts": ["*.a.test"]}, {"hosts": ["b.a.test"]}]},
    "unreachable-rule": egress("100.64.0.1"),
    "non-http-port": egress("a.test", ports=[5432]),
    "unchecked-web-port": egress("a.test", protocol="TLS"),
    "inspected-tunnel": egress("a.test", ports=[9000], protocol="TCP")
    | {"deny": [{"hosts": ["a.test"], "http": http("GET", "/a")}]},
    "unused-credential": {"credentials": [credential("a")]},
    "unlimited-tool": {"tools": [{"name": "t", "limits": {"timeout": "1s"}}]},
    "report-only": {"verification": {"onBreach": "Report"}},
}
