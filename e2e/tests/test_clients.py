"""Real clients in a gVisor sandbox, against real servers, through inspection."""

import hashlib
import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from benches import WORKBENCH, Bench, load_workbench
from kubectl import apply, condition, kubectl, run, wait_until
from policy_cases import http
from proofbox import ALLOWED, audit_lines, pods, policy, policy_in_force, ready, rule, sandbox, template, with_reason
from servers import (
    SILENCE,
    SOCKET_PORT,
    STREAM_PORT,
    TOKEN,
    UNTRUSTED_PORT,
    local,
    stream_servers,
    web_servers,
)

API, PACKAGES = "https://api.node.test", "https://packages.node.test"


def credential(name, secret="vault", **fields):
    return {"name": name, "secretKeyRef": {"name": secret, "key": "token"}, **fields}


def secret(name, token, hosts):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name},
        "stringData": {"token": token, "hosts": hosts},
    }


POLICY = policy(
    local("api", "GET", "/api/**", credential="api", name="api"),
    local("api", "GET", "/**", ports=[UNTRUSTED_PORT, 9]),
    local("git", "GET POST", "/git/app.git/**", credential="git"),
    local("manual", "GET POST", "/git/app.git/**", credential="api"),
    local("late", "GET", "/api/**", credential="late"),
    local("packages", "GET", "/**", ports=[80, 443]),
    local("streams", "GET WEBSOCKET", "/**", ports=[STREAM_PORT, SOCKET_PORT]),
    local("opaque", protocol="TLS"),
    local("keyed", "GET POST", "/api/**", "/echo/**", credential="keyed"),
    {"hosts": ["private.node.test"], "http": http("GET", "/**")},
    rule(ALLOWED, "missing.invalid.test", http=http("GET", "/**")),
    name="clients",
    allowRoot=True,
    credentials=[
        credential("api", env="API_TOKEN"),
        credential("git", inject={"basicAuthUser": "agent"}),
        credential("keyed", env="KEY", inject={"query": "key", "form": "token", "pathSegment": 2}),
        credential("late", "late", inject={"header": "Authorization", "prefix": "Late "}),
    ],
)


@pytest.fixture(scope="module")
def seen(local_cluster, tmp_path_factory):
    with web_servers(tmp_path_factory.mktemp("servers")) as requests, stream_servers():
        yield requests


@pytest.fixture(scope="module")
def box(shared_namespace, seen):
    load_workbench()
    vault = secret("vault", TOKEN + "\n", "api.node.test, git.node.test, manual.node.test, keyed.node.test")
    apply(vault, POLICY, sandbox(template({"image": WORKBENCH}), policy_name="clients"), namespace=shared_namespace)
    return Bench(shared_namespace, "gvisor", ready(shared_namespace))


@pytest.fixture(scope="module", autouse=True)
def silent_clients(box):
    """They wait while the other tests run."""
    socket = (
        f"const socket = new WebSocket('wss://streams.node.test:{SOCKET_PORT}/');"
        "socket.onopen = () => socket.send('echo');"
        "socket.onmessage = event => { console.log(event.data); process.exit(0) }"
    )
    prefix = ["kubectl", "--namespace", box.namespace, "exec", box.pod, "--"]
    events = ["curl", "-sSN", f"https://streams.node.test:{STREAM_PORT}/events"]
    with (
        subprocess.Popen([*prefix, *events], stdout=subprocess.PIPE, text=True) as stream,
        subprocess.Popen([*prefix, "node", "-e", socket], stdout=subprocess.PIPE, text=True) as websocket,
    ):
        began = time.monotonic()
        assert stream.stdout.readline() == "data: first\n"
        assert time.monotonic() - began < SILENCE, "the first event waited for the last"
        yield stream, websocket


def output(box, script):
    result = box.shell(f"set -e; cd /workspace; {script}")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_git_clones_and_pushes_with_a_token_that_the_sandbox_never_has(box, seen):
    pushed = output(
        box,
        """git clone -q https://git.node.test/git/app.git; cd app; head -c 20000000 /dev/urandom >large; git add .
        git -c user.name=a -c user.email=a@example.test commit -qm large
        git push -q origin HEAD:main; git rev-parse HEAD""",
    )
    assert any("git-receive-pack HTTP/2.0" in each["request"] for each in seen())
    output(
        box,
        """cd app; head -c 5000000 /dev/urandom >more; git add .
        git -c user.name=a -c user.email=a@example.test commit -qm more
        git -c http.version=HTTP/1.1 push -q origin HEAD:refs/heads/more""",
    )
    assert any("git-receive-pack" in each["request"] and each["coding"] == "chunked" for each in seen())
    by_placeholder = 'git ls-remote "https://agent:$API_TOKEN@manual.node.test/git/app.git" main'
    assert output(box, by_placeholder).split()[0] == pushed.strip()
    assert output(box, "git clone -q https://git.node.test/git/app.git again; cmp app/large again/large") == ""

    assert (
        output(box, f'curl -sSi -H "Authorization: Bearer $API_TOKEN" {API}/api/').count(f"Bearer {'*' * len(TOKEN)}")
        == 2
    )
    assert seen()[-1]["auth"] == f"Bearer {TOKEN}"
    assert TOKEN not in output(box, "cat /proc/[0-9]*/environ || true")
    search = "grep -rlsF -f - /workspace /home /tmp /etc /run /var /.proofbox"
    assert box.run(*search.split(), stdin=TOKEN).stdout == ""
    assert box.run(*search.split(), stdin="git.node.test").stdout != ""
    stored = kubectl("get", "pods,proofbox,events,configmaps", "--output=json", namespace=box.namespace).stdout
    assert (
        TOKEN
        not in stored
        + kubectl("logs", "--selector=proofbox.dev/role=supervisor", "--tail=-1", namespace=box.namespace).stdout
    )


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (f"export PIP_INDEX_URL={PACKAGES}/simple; pip install greeting; python3 -m greeting", "from pip"),
        (
            f"export npm_config_registry={PACKAGES}; npm install @scope/name; node -e \"require('@scope/name')\"",
            "from npm",
        ),
        (
            f"echo 'deb [trusted=yes] {PACKAGES}/debian stable main' >/etc/apt/sources.list;"
            "export PATH=$PATH:/usr/sbin;"
            "apt-get update; apt-get install greeting; cat /usr/share/greeting; id -u greeter",
            "from apt\n99",
        ),
        (f"python3 -c \"import requests; print(requests.get('{API}/api/').text)\"", "seen:"),
        (f"python3 -c \"import urllib.request as u; print(u.urlopen('{API}/api/').read())\"", "seen:"),
        (f"node -e \"fetch('{API}/api/').then(reply => reply.text()).then(console.log)\"", "seen:"),
        ("node -e \"fetch('http://packages.node.test/api/').then(reply => reply.text()).then(console.log)\"", "seen:"),
        ("curl -sS http://packages.node.test/api/", "seen:"),
        (f"curl -sS -w ' %{{http_version}}' {API}/api/", "seen:  2"),
        (f"curl -sS --http1.1 -H Connection:Upgrade -H Upgrade:TLS/1.2 {API}/api/", "seen:"),
        ("curl -sS -w ' %{http_version}' https://opaque.node.test/api/", "seen:  2"),
        (f"curl -sS https://streams.node.test:{STREAM_PORT}/large | (sleep 1; wc -c)", "30000000"),
    ],
    ids=[
        "pip",
        "npm",
        "apt",
        "requests",
        "urllib",
        "fetch",
        "plain-fetch",
        "plain-curl",
        "curl",
        "offered-upgrade",
        "tunnel",
        "until-close",
    ],
)
def test_a_client_works_with_no_flags(box, script, expected):
    assert expected in output(box, script)


def test_a_scoped_package_s_slash_is_forwarded_as_it_came(box, seen):
    output(box, f"curl -sSf {PACKAGES}/@scope%2Fname")
    assert seen()[-1]["request"] == "GET /@scope%2Fname HTTP/2.0"


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_a_credential_goes_in_the_query_the_path_and_a_form_and_not_in_the_audit(box, seen, version):
    output(box, f'curl -sS {version} "https://keyed.node.test/api/$KEY/a?key=$KEY"')
    assert seen()[-1]["request"].startswith(f"GET /api/{TOKEN}/a?key={TOKEN} ")
    echo = f'curl -sS {version} https://keyed.node.test/echo/ -d "token=$KEY"'
    assert output(box, echo) == f"seen: token={'*' * len(TOKEN)}"
    assert f"token={TOKEN}" in [each["auth"] for each in seen()[-2:]]
    assert "token=proofbox-placeholder" in output(box, echo + " -H Content-Type:text/plain")
    assert TOKEN not in json.dumps(audit_lines(box.namespace))


def test_a_websocket_where_only_requests_are_allowed_is_told_to_fall_back(box):
    upgrade = "curl -sS -o /dev/null -w '%{http_code} ' --http1.1 -H Connection:Upgrade -H Upgrade:websocket"
    assert output(box, f"{upgrade} {API}/api/; {upgrade} {API}/other") == "426 403 "


def test_the_certificates_are_strictly_valid(box):
    script = """openssl s_client -proxy 127.0.0.1:17070 -connect api.node.test:443 </dev/null 2>/dev/null |
    openssl x509 >leaf
    openssl x509 -in $SSL_CERT_FILE >ca
    openssl verify -x509_strict -check_ss_sig -CAfile ca ca
    openssl verify -x509_strict -purpose sslserver -verify_hostname api.node.test -CAfile ca leaf"""
    assert output(box, script) == "ca: OK\nleaf: OK\n"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (f"-X DELETE {API}/api/MARK", "http_request_denied"),
        (f"{API}/other/MARK", "http_request_denied"),
        *(
            (f"--path-as-is {API}/api/{dots}/MARK", "http_request_denied")
            for dots in ("..", "%2e%2E", "a%2F..", "..%3B", "%252e.")
        ),
        (f"-H Host:packages.node.test {API}/api/MARK", "http_request_denied"),
        (f"--http1.1 -H Content-Length:1 -H Content-Length:2 {API}/api/MARK", "http_request_error"),
        (f"--http1.1 -H Content-Length:1 -H Transfer-Encoding:chunked {API}/api/MARK", "http_request_error"),
        (f"--http1.1 -H Connection:Upgrade -H Upgrade:websocket {API}/api/MARK", "http_request_denied"),
        ("https://private.node.test/api/MARK", "destination_ip_prohibited"),
        (f"-H X-Token:$API_TOKEN {PACKAGES}/api/MARK", "http_request_denied"),
        ("https://missing.invalid.test/MARK", "dns_error"),
        (f"{API}:9/MARK", "connection_refused"),
        (f"{API}:{UNTRUSTED_PORT}/MARK", "tls_certificate_error"),
    ],
)
def test_a_refusal_names_its_cause_and_its_twin_passes(box, seen, arguments, error):
    replies = output(box, f"curl -sS -H X-Token:$API_TOKEN {API}/api/twin; echo; curl -sSi {arguments}")
    assert replies.startswith("seen:")
    assert f"proxy-status: proofbox; error={error}" in replies.lower()
    body = json.loads(replies.splitlines()[-1])
    assert (body["error"], body["policy"]) == (error, "clients")
    assert "twin" in seen()[-1]["request"]


@pytest.mark.parametrize("host", ["api.node.test", "opaque.node.test"])
def test_a_server_name_that_differs_from_the_target_is_refused(box, host):
    def handshake(name):
        return box.shell(f"openssl s_client -proxy 127.0.0.1:17070 -connect {host}:443 -servername {name} </dev/null")

    assert handshake(host).returncode == 0
    assert "access denied" in handshake("packages.node.test").stderr


@pytest.mark.slow
@pytest.mark.alone
def test_a_large_download_reaches_a_slow_reader_whole_with_flat_memory(box):
    def peak_kilobytes():
        supervisors = run(["pgrep", "--full", "proofbox-supervisor pod --policy-name=clients"]).stdout.split()
        return max(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) for pid in supervisors)

    block = bytes(range(251)) * 4096
    expected = hashlib.sha1()
    for _ in range(1000):
        expected.update(block)
    before = peak_kilobytes()
    assert (
        output(box, f"curl -sS https://{ALLOWED}/bytes/{1000 * len(block)} | (sleep 3; sha1sum)").split()[0]
        == expected.hexdigest()
    )
    assert peak_kilobytes() - before < 8192


def test_the_audit_has_each_decision_and_no_query(box):
    output(box, f"curl -sS '{API}/api/audited?key=private'; curl -sS -X PUT {API}/api/audited")
    lines = wait_until(
        "two lines",
        lambda: [
            each for each in audit_lines(box.namespace) if each.get("path") == "/api/audited" and "bytesIn" in each
        ],
        lambda found: len(found) == 2,
    )
    allowed, denied = sorted(lines, key=lambda each: each["decision"])
    assert (
        allowed.items() >= {"pod": box.pod, "rule": "api", "generation": 1, "status": 200, "credential": "api"}.items()
    )
    assert min(allowed["bytesIn"], allowed["bytesOut"]) > 0 and "durationMs" in allowed
    assert (denied["decision"], denied["method"]) == ("denied", "PUT")
    assert "private" not in json.dumps(lines)


def test_a_missing_secret_is_named_and_a_new_value_needs_no_restart(box, seen):
    stored = with_reason(box.namespace, "sandboxpolicy", "clients", "CredentialMissing")
    assert 'Secret "late" is missing' in condition(stored, "Ready")["message"]
    assert "CredentialMissing" in output(box, "curl -sSi https://late.node.test/api/")
    supervisors = [each["status"]["containerStatuses"] for each in pods(box.namespace, "supervisor")]
    for value in ("first-value", "second-value"):
        apply(secret("late", value, "late.node.test"), namespace=box.namespace)
        # Any change to a pod has the kubelet refresh its volumes at once.
        kubectl(
            "annotate",
            "pods",
            "--selector=proofbox.dev/role=supervisor",
            "--overwrite",
            f"refresh={value}",
            namespace=box.namespace,
        )
        wait_until(
            value,
            lambda: output(box, "curl -sS https://late.node.test/api/") and seen()[-1]["auth"],
            f"Late {value}".__eq__,
            timeout=120,
        )
    policy_in_force(box.namespace, "clients")
    assert [each["status"]["containerStatuses"] for each in pods(box.namespace, "supervisor")] == supervisors


def test_a_template_cannot_take_a_credential_s_secret(box):
    def using(name, **fields):
        return sandbox(template({"envFrom": [{"secretRef": {"name": name}}]}), "thief", **fields)

    assert "[credential-secret]" in apply(using("vault"), namespace=box.namespace, check=False).stderr
    # A policy that comes later is the operator's to notice.
    apply(
        using("later", policy_name="later"),
        policy(name="later", credentials=[credential("a", "later", env="A")]),
        namespace=box.namespace,
    )
    with_reason(box.namespace, "sandbox", "thief", "InvalidSpec")


def test_a_stream_and_a_websocket_survive_a_long_silence(silent_clients):
    stream, websocket = silent_clients
    assert (stream.stdout.read(), stream.wait()) == ("\ndata: last\n\n", 0)
    assert websocket.stdout.read() == "echo\n"
