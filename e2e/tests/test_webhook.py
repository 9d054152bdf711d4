"""The webhook's server and certificate, and life without it."""

import contextlib
import http.client
import json
import socket
import ssl

import pytest
from installation import webhook_answers
from kubectl import apply, condition, get, kubectl, run, wait_until
from proofbox import (
    ALLOWED,
    OPERATOR_NAMESPACE,
    curl,
    pods,
    policy,
    policy_in_force,
    pool,
    ready_pod,
    rule,
    sandbox,
    template,
    with_reason,
)

pytestmark = [pytest.mark.usefixtures("local_cluster"), pytest.mark.alone]

CONFIGURATION = ("validatingwebhookconfiguration", "proofbox")


def replicas():
    return [pod["status"]["podIP"] for pod in pods(OPERATOR_NAMESPACE, "operator")]


@contextlib.contextmanager
def configuration_deleted():
    saved = get(*CONFIGURATION)
    kubectl("delete", *CONFIGURATION)
    try:
        yield
    finally:
        saved["metadata"] = {key: saved["metadata"][key] for key in ("name", "labels", "annotations")}
        kubectl("create", "--field-manager=helm", "--filename", "-", stdin=json.dumps(saved))
        webhook_answers()


def test_with_the_configuration_deleted_a_bad_object_is_stored_and_grants_nothing(namespace):
    apply(policy(), sandbox(policy_name="coding"), namespace=namespace)
    pod = ready_pod(namespace)
    assert curl(namespace, pod, f"https://{ALLOWED}/").returncode == 0
    with configuration_deleted():
        privileged = template({"securityContext": {"privileged": True}})
        bad = [policy(rule("**"), ingress=[{}]), sandbox(privileged, "root"), pool(1, privileged)]
        deep = json.loads("[" * 200 + "]" * 200)
        bad += [sandbox({"spec": {"containers": 7, "volumes": deep}}, "malformed"), policy(name="odd", extra=deep)]
        wait_until("the bad objects to be stored", lambda: apply(*bad, namespace=namespace))

    stored = with_reason(namespace, "sandboxpolicy", "coding", "InvalidSpec", "Accepted")
    assert "[any-host]" in condition(stored, "Accepted")["message"]
    wait_until("a refusal", lambda: "no egress rule" in curl(namespace, pod, "-i", f"https://{ALLOWED}/").stdout)
    assert "proofbox-ingress" not in kubectl("get", "networkpolicies", namespace=namespace).stdout
    for name in ("root", "malformed"):
        with_reason(namespace, "sandbox", name, "InvalidSpec")
    with_reason(namespace, "sandboxpool", "pool", "InvalidSpec")
    assert [each["metadata"]["name"] for each in pods(namespace)] == [pod]

    kubectl("delete", "sandbox/root", "sandboxpool/pool", "--cascade=foreground", namespace=namespace)
    apply(policy(), namespace=namespace)
    policy_in_force(namespace)
    apply(sandbox(name="next", policy_name="coding"), namespace=namespace)
    ready_pod(namespace, "next")


def test_the_certificate_rotates_with_no_failed_request():
    def served():
        return {ssl.get_server_certificate((address, 9443)) for address in replicas()}

    def trusted_by_the_api_server(certificate):
        bundle = get(*CONFIGURATION)["webhooks"][0]["clientConfig"]["caBundle"]
        return certificate in run(["base64", "--decode"], stdin=bundle).stdout

    def review_and_look():
        kubectl(
            "create", "--dry-run=server", "--filename", "-", stdin=json.dumps(policy()), check=False
        ).check_returncode()
        # The API server keeps its connections, so this stands for a new one.
        now = served()
        assert all(map(trusted_by_the_api_server, now))
        return now

    (old,) = served()
    kubectl("delete", "secret", "proofbox-webhook-tls", namespace=OPERATOR_NAMESPACE)
    wait_until("every replica to have a new certificate", review_and_look, lambda now: old not in now, interval=0)
    review_and_look()


def test_bad_slow_and_oversized_requests_do_not_stop_the_server():
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    before = [pod["status"]["containerStatuses"] for pod in pods(OPERATOR_NAMESPACE, "operator")]

    def post(address, body, **headers):
        connection = http.client.HTTPSConnection(address, 9443, context=context, timeout=30)
        connection.request("POST", "/validate", body, headers)
        return connection.getresponse()

    def review(kind, stored):
        return json.dumps({"request": {"uid": "a", "kind": {"group": "proofbox.dev", "kind": kind}, "object": stored}})

    with contextlib.ExitStack() as stalled:
        for address in replicas():
            for _ in range(20):
                stalled.enter_context(socket.create_connection((address, 9443)))
                slow = stalled.enter_context(context.wrap_socket(socket.create_connection((address, 9443))))
                slow.sendall(b"POST /validate HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
            for body in (b"", b"\xff", b"null", b"[" * 1_000_000, b'{"request": 1}', review("SandboxPolicy", 7)):
                assert post(address, body).status == 400
            assert post(address, None, **{"Content-Length": str(1 << 30)}).status == 413
            for kind in ("Sandbox", "SandboxPool", "SandboxPolicy", "SandboxBoundary"):
                assert not json.load(post(address, review(kind, {"spec": [[None]]})))["response"]["allowed"]
        webhook_answers()
    assert [pod["status"]["containerStatuses"] for pod in pods(OPERATOR_NAMESPACE, "operator")] == before
