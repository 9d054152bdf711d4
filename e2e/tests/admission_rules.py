"""Admission rules of other platforms, as ValidatingAdmissionPolicies over one namespace."""

import contextlib
import json

from kubectl import apply, kubectl


@contextlib.contextmanager
def admitting_only(namespace, expression, resource="pods", group="", operations=("CREATE",)):
    """The API server takes a moment to follow, so callers wait for a control to be refused."""
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "resources": [resource], "operations": operations}
    constraints = {
        "resourceRules": [rule],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
    }
    specs = {
        "ValidatingAdmissionPolicy": {"matchConstraints": constraints, "validations": [{"expression": expression}]},
        "ValidatingAdmissionPolicyBinding": {"policyName": namespace, "validationActions": ["Deny"]},
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": namespace}}
    objects = [common | {"kind": kind, "spec": spec} for kind, spec in specs.items()]
    apply(*objects)
    try:
        yield
    finally:
        kubectl("delete", "--filename=-", stdin="\n".join(map(json.dumps, objects)))


def refuses_pod(namespace, spec):
    control = ["run", "control", "--image=none", "--dry-run=server", f"--overrides={json.dumps({'spec': spec})}"]
    return "ValidatingAdmissionPolicy" in kubectl(*control, namespace=namespace, check=False).stderr
