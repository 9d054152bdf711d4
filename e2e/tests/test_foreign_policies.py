"""Policy kinds other than NetworkPolicy, as stand-in CRDs. Nothing enforces them, so only reading finds them."""

import dataclasses

import pytest
from kubectl import apply, condition, get, kubectl
from proofbox import boundary, breached, ready, sandbox, verdicts, watching, with_reason

NOT_SANDBOXES = {"matchExpressions": [{"key": "proofbox.dev/role", "operator": "NotIn", "values": ["sandbox"]}]}
INTERNET = [{"networks": ["0.0.0.0/0"]}]


@dataclasses.dataclass
class Kind:
    api_version: str
    name: str
    namespaced: bool = False
    title: str = ""

    @property
    def definition(self):
        return f"{self.name.lower().removesuffix('y')}ies.{self.api_version.split('/')[0]}"

    def crd(self):
        plural, group = self.definition.split(".", 1)
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        version = {"name": self.api_version.split("/")[1], "served": True, "storage": True, "schema": schema}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": self.definition,
                "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"},
            },
            "spec": {
                "group": group,
                "names": {"kind": self.name, "plural": plural},
                "scope": "Namespaced" if self.namespaced else "Cluster",
                "versions": [version],
            },
        }

    def spec(self, namespace, selects):
        """Gives all egress to the namespace's pods, sandboxes among them or not."""
        pod_selector = {} if selects else NOT_SANDBOXES
        if "cilium" in self.api_version:
            own = {"matchLabels": {"k8s:io.kubernetes.pod.namespace": namespace}}
            return {"endpointSelector": own | pod_selector, "egress": [{"toEntities": ["world"]}]}
        if "calico" in self.api_version:
            selector = f"projectcalico.org/namespace == '{namespace}'" + (
                "" if selects else " && proofbox.dev/role != 'sandbox'"
            )
            return {"selector": selector, "types": ["Egress"], "egress": [{"action": "Allow"}]}
        subject = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "podSelector": pod_selector,
        }
        action = "Allow" if self.name == "AdminNetworkPolicy" else "Accept"
        return {
            "tier": "Admin",
            "priority": 10,
            "subject": {"pods": subject},
            "egress": [{"action": action, "to": INTERNET}],
        }

    def apply(self, namespace, selects, **more):
        manifest = {"apiVersion": self.api_version, "kind": self.name, "metadata": {"name": "internet"}}
        apply(manifest | {"spec": self.spec(namespace, selects) | more}, namespace=namespace)


GLOBAL = Kind("crd.projectcalico.org/v1", "GlobalNetworkPolicy")
KINDS = [
    Kind("policy.networking.k8s.io/v1alpha1", "AdminNetworkPolicy"),
    Kind("policy.networking.k8s.io/v1alpha2", "ClusterNetworkPolicy"),
    GLOBAL,
    Kind("crd.projectcalico.org/v1", "NetworkPolicy", namespaced=True, title="CalicoNetworkPolicy"),
    Kind("cilium.io/v2", "CiliumClusterwideNetworkPolicy"),
    Kind("cilium.io/v2", "CiliumNetworkPolicy", namespaced=True),
]


@pytest.fixture(scope="module")
def running(shared_namespace):
    """The kinds arrive under an operator that is running already."""
    apply(*(kind.crd() for kind in KINDS))
    apply(watching(onBreach="Report"), sandbox(), namespace=shared_namespace)
    ready(shared_namespace)
    yield shared_namespace
    kubectl("delete", "crd", *(kind.definition for kind in KINDS), "--ignore-not-found")


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.title or kind.name)
def test_one_that_gives_a_sandbox_egress_fails_it_by_name(running, kind):
    kind.apply(running, selects=True)
    box = breached(running)
    contained = condition(box, "Contained")
    assert (contained["reason"], verdicts(box)["network-egress"]) == ("NetworkPolicyWidened", "NoEffect")
    assert f'{kind.title or kind.name} "internet"' in contained["message"]
    # The control: the same policy, mended as the message says.
    kind.apply(running, selects=False)
    ready(running)


def test_one_that_cannot_be_judged_holds_pods_until_it_is_waived_by_name(running):
    GLOBAL.apply(running, selects=True, serviceAccountSelector="has(trusted)")
    apply(sandbox(name="new"), boundary(running, waive=["GlobalNetworkPolicy/another"]), namespace=running)
    for name in ("box", "new"):
        contained = condition(with_reason(running, "sandbox", name, "NotChecked"), "Contained")
        assert contained["status"] == "Unknown" and 'waive "GlobalNetworkPolicy/internet"' in contained["message"]
    assert "releasedAt" not in get("sandbox", "new", namespace=running)["status"]
    apply(boundary(running, waive=["GlobalNetworkPolicy/internet"]))
    for name in ("box", "new"):
        ready(running, name)


def test_a_policy_goes_with_its_kind(running):
    GLOBAL.apply(running, selects=True)
    breached(running)
    kubectl("delete", "crd", GLOBAL.definition)
    ready(running)
