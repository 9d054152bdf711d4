"""What `kubectl apply` refuses. The unit tests have every rule; these show them through the real API server."""

import json

import pytest
from kubectl import apply, get, kubectl
from proofbox import claim, policy, pool, resource, sandbox, template

CONTAINER = "spec.podTemplate.spec.containers[0]"
TOKEN = {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}

BAD_TEMPLATES = {
    "typo": (
        template({"imagePullPolcy": "Never"}),
        f'{CONTAINER}.imagePullPolcy: unknown field. Did you mean "imagePullP',
    ),
    "privileged": (template({"securityContext": {"privileged": True}}), f"{CONTAINER}.securityContext.privileged: "),
    "hostPath": (
        template(volumes=[{"name": "h", "hostPath": {"path": "/"}}]),
        "podTemplate.spec.volumes[0].hostPath: ",
    ),
    "label": (template() | {"metadata": {"labels": {"proofbox.dev/role": "supervisor"}}}, "[reserved-name]"),
    "automount": (template(automountServiceAccountToken=True), "spec.podTemplate.spec.automountServiceAccountToken: "),
    "token": (template(volumes=[TOKEN]), "spec.podTemplate.spec.volumes[0].projected.sources[0].serviceAccountToken: "),
}


def try_to_apply(manifest, *flags):
    arguments = ["apply", "--dry-run=server", *flags, "--filename", "-"]
    return kubectl(*arguments, namespace="default", stdin=json.dumps(manifest), check=False)


def refusal(manifest, *flags):
    result = try_to_apply(manifest, *flags)
    assert result.returncode != 0
    return result.stderr


pytestmark = pytest.mark.usefixtures("local_cluster")


@pytest.mark.parametrize("make", [sandbox, lambda pod_template: pool(1, pod_template)], ids=["sandbox", "pool"])
@pytest.mark.parametrize("case", BAD_TEMPLATES)
def test_a_bad_template_is_refused_with_its_path(make, case):
    pod_template, expected = BAD_TEMPLATES[case]
    assert expected in refusal(make(pod_template))
    assert try_to_apply(make(template())).returncode == 0


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        (policy({"hosts": ["a.test"], "port": 80}), "spec.egress[0].port: unknown field"),
        (resource("Sandbox", "box", {"poolRef": {"name": "a"}, "tll": "1h"}), "spec.tll: unknown field"),
        (resource("Sandbox", "box", {"poolRef": {"name": "a", "namespace": "b"}}), "spec.poolRef.namespace: unknown"),
        (resource("Sandbox", "box", {}), "either poolRef or podTemplate"),
    ],
)
def test_no_field_is_dropped_even_for_a_client_that_does_not_validate(manifest, expected):
    assert expected in refusal(manifest, "--validate=false")


def test_a_sandbox_s_source_is_immutable(namespace):
    apply(sandbox(policy_name="missing"), claim("claim"), namespace=namespace)
    for changed in (
        sandbox(template({"args": ["other"]}), policy_name="missing"),
        sandbox(policy_name="other"),
        sandbox(),
        claim("claim", "other"),
    ):
        assert "immutable" in apply(changed, namespace=namespace, check=False).stderr
    kubectl("label", "sandbox", "box", "team=a", namespace=namespace)


@pytest.mark.parametrize("plural", ["sandboxes", "sandboxpools", "sandboxpolicies", "sandboxboundaries"])
def test_every_field_is_explained(plural):
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if "description" not in field:
                yield f"{path}.{name}"
            yield from undescribed(field, f"{path}.{name}")

    schema = get("crd", f"{plural}.proofbox.dev")["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert not list(undescribed(schema, plural))
    assert schema["properties"]["spec"]["description"][:30] in kubectl("explain", f"{plural}.spec").stdout
