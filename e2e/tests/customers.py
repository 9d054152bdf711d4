"""What a namespace needs for Sandboxes that bring their own Secrets."""

from proofbox import OPERATOR_NAMESPACE

LABEL = "proofbox.dev/sandbox-secret"


def labelled_secret(name, use="credential", **data):
    metadata = {"name": name, "labels": {LABEL: use} if use else {}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def role_binding(role, **subject):
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": role},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [subject],
    }


SECRET_READER = role_binding(
    "proofbox-secret-reader", kind="ServiceAccount", name="proofbox-operator", namespace=OPERATOR_NAMESPACE
)


def credential_from(name, secret):
    return {"name": name, "secretKeyRef": {"name": secret, "key": "token"}}


def variable_from(name, secret, key):
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
