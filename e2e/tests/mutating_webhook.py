"""A mutating admission webhook on the node's loopback, standing in for another team's injector."""

import base64
import contextlib
import http.server
import json
import ssl
import threading

from kubectl import apply, kubectl, run, wait_until


def handler_for(patch, seen):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            seen.append(request["name"])
            review["response"] = {"uid": request["uid"], "allowed": True}
            if not request["dryRun"]:
                encoded = base64.b64encode(json.dumps(patch).encode()).decode()
                review["response"] |= {"patchType": "JSONPatch", "patch": encoded}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    return Handler


@contextlib.contextmanager
def mutating_pods(namespace, patch, folder):
    """Applies a JSON patch to each sandbox pod that is created in the namespace meanwhile."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=injector -addext subjectAltName=IP:127.0.0.1"
    run([*request.split(), "-out", str(certificate), "-keyout", str(key)])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    seen = []
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler_for(patch, seen))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    webhook = {
        "name": "injector.example.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": f"https://127.0.0.1:{server.server_port}/",
            "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
        },
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "objectSelector": {"matchLabels": {"proofbox.dev/role": "sandbox"}},
    }
    kind = "MutatingWebhookConfiguration"
    apply(
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": namespace},
            "webhooks": [webhook],
        }
    )
    try:
        probe = ["run", "probe", "--image=none", "--labels=proofbox.dev/role=sandbox", "--dry-run=server"]
        wait_until("the webhook to be called", lambda: kubectl(*probe, namespace=namespace) and seen)
        yield
    finally:
        kubectl("delete", kind, namespace)
        server.shutdown()
