"""The chart's Ingress and HTTPRoute. A real nginx stands in front of the gateway, set up as by ingress-nginx."""

import contextlib
import http.client
import json
import os
import struct
from urllib.parse import urlsplit

import pytest
import yaml
from gateway_client import Connection, headers_for, output_of
from gateway_setup import create, create_key, example
from kubectl import CHECKOUT, apply, get, kubectl, run
from proofbox import OPERATOR_NAMESPACE
from servers import await_port, put, running

PREFIX = "nginx.ingress.kubernetes.io/"
# What ingress-nginx does where no annotation says otherwise. Its timeouts are 60 s, and are cut here to spare the wait.
DEFAULTS = {
    "backend-protocol": "HTTP",
    "proxy-body-size": "1m",
    "proxy-buffering": "off",
    "proxy-request-buffering": "on",
    "proxy-read-timeout": "2",
    "proxy-send-timeout": "2",
}
NGINX = """
daemon off; user root; pid {folder}/nginx.pid; error_log {folder}/error.log;
events {{}}
http {{
  access_log off; client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
  fastcgi_temp_path {folder}/fastcgi; uwsgi_temp_path {folder}/uwsgi; scgi_temp_path {folder}/scgi;
  server {{
    listen {address}:8443 ssl http2; ssl_certificate {folder}/tls.crt; ssl_certificate_key {folder}/tls.key;
    location / {{
      proxy_pass {backend-protocol}://{gateway}:443; proxy_http_version 1.1; proxy_set_header Host $http_host;
      client_max_body_size {proxy-body-size}; proxy_buffering {proxy-buffering};
      proxy_request_buffering {proxy-request-buffering};
      proxy_read_timeout {proxy-read-timeout}s; proxy_send_timeout {proxy-send-timeout}s;
    }}
  }}
}}
"""


def rendered(**http_route):
    values = {
        "url": "https://api.example:444",
        "domain": "boxes.example",
        "ingress": {"enabled": True},
        "httpRoute": {"parentRefs": [{"name": "edge"}], **http_route},
    }
    chart = ["helm", "template", str(CHECKOUT / "charts" / "proofbox"), "--show-only=templates/gateway-routes.yaml"]
    objects = yaml.safe_load_all(run([*chart, f"--set-json=gateway={json.dumps(values)}"]).stdout)
    return sorted(objects, key=lambda each: each["kind"], reverse=True)


def test_the_chart_routes_both_hosts_and_tells_the_controller_what_to_trust(local_cluster):
    ingress, route, backend = rendered()
    hosts = ["api.example", "*.boxes.example"]
    assert [each["host"] for each in ingress["spec"]["rules"]] == route["spec"]["hostnames"] == hosts
    kubectl("apply", "--dry-run=server", "--filename", "-", stdin=json.dumps(ingress))
    validation = backend["spec"]["validation"]
    published = get("configmap", validation["caCertificateRefs"][0]["name"], namespace=OPERATOR_NAMESPACE)["data"]
    assert validation["hostname"] == hosts[0] and published["ca.crt"] == published["caBundle"]
    assert len(rendered(backendCA="None")) == 2


def test_calls_pass_an_nginx_that_has_the_ingresss_annotations(namespace, tmp_path):
    apply(*example("base"), namespace=namespace)
    key = create_key(namespace, "main", "--pool", "base")
    box = create(key)
    ingress = rendered()[0]
    annotations = {name.removeprefix(PREFIX): value for name, value in ingress["metadata"]["annotations"].items()}
    assert annotations.keys() <= DEFAULTS.keys()
    for name in ("tls.crt", "tls.key"):
        show = [
            "get",
            "secret",
            ingress["spec"]["tls"][0]["secretName"],
            f'--template={{{{index .data "{name}" | base64decode}}}}',
        ]
        put(tmp_path / name, kubectl(*show, namespace=OPERATOR_NAMESPACE).stdout)

    @contextlib.contextmanager
    def nginx_with(settings):
        places = {"folder": tmp_path, "address": "127.80.0.1", "gateway": urlsplit(key.url).hostname}
        put(
            tmp_path / "nginx.conf",
            NGINX.format_map(
                DEFAULTS | settings | places | {"backend-protocol": (DEFAULTS | settings)["backend-protocol"].lower()}
            ),
        )
        with running("nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"):
            await_port(8443, places["address"])
            yield lambda: Connection(key.url, key.authority_file, places["address"])

    def upload(connect):
        assert json.loads(connect().send("POST", "/files?path=large", headers_for(box), os.urandom(5_000_000)).read())

    def wait_in_silence(connect):
        assert output_of(connect().start(box, "sleep 3; echo done")) == "done\n"

    with nginx_with(annotations) as connect:
        upload(connect)
        wait_in_silence(connect)
    for left_out, act in [
        ("backend-protocol", upload),
        ("proxy-body-size", upload),
        ("proxy-read-timeout", wait_in_silence),
    ]:
        with (
            nginx_with({name: value for name, value in annotations.items() if name != left_out}) as connect,
            pytest.raises((OSError, ValueError, struct.error, http.client.HTTPException)),
        ):
            act(connect)
