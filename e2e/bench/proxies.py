"""The supervisor beside squid, tinyproxy and nginx. Each has core 1 in turn; the client and the origin share core 0."""

import contextlib
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from origin import ADDRESS, HUGE_BYTES, LARGE_BYTES, PLAIN_PORT, TLS_PORT, nginx, origin, serving
from processes import PROGRAMS, STATE, cpu_seconds, output_of, resident_mb
from report import Row

ROUNDS = 5
PORTS = {"Proofbox": 13128, "squid": 13129, "tinyproxy": 13130}
NGINX_PORT, NGINX_HTTP2_PORT = 13131, 13132
TUNNEL_TARGET = f"{ADDRESS}:{PLAIN_PORT}"
ORIGIN_CA = STATE / "upstream-ca.crt"
Running = contextlib.AbstractContextManager[int]


def supervisor(folder: Path) -> Running:
    host = {"hosts": [ADDRESS], "allowedCIDRs": [f"{ADDRESS}/32"]}
    rules = [
        host | {"ports": [PLAIN_PORT], "protocol": "TCP"},
        host | {"http": [{"methods": ["GET"], "paths": ["/small", "/huge"]}]},
    ]
    policy = {"apiVersion": "proofbox.dev/v1alpha1", "kind": "SandboxPolicy", "metadata": {"name": "bench"}}
    (folder / "policy").write_text(json.dumps(policy | {"spec": {"egress": rules}}))
    values = {"extraCABundle": ORIGIN_CA.read_text(), "supervisor": {"connectionsPerPod": 10000}}
    (folder / "values").write_text(json.dumps(values))
    flags = [f"--{name}={folder / name}" for name in ("policy", "values", "write-ca")]
    port = PORTS["Proofbox"]
    return serving("1", "127.0.0.1", port, PROGRAMS / "proofbox-supervisor", *flags, f"--listen=127.0.0.1:{port}")


def squid(folder: Path, descriptors: int) -> Running:
    (folder / "squid.conf").write_text(f"""
        http_port 127.0.0.1:{PORTS["squid"]}
        http_access allow all
        cache deny all
        cache_mem 0 MB
        access_log none
        cache_log /dev/null
        pid_filename none
        mime_table /dev/null
        icon_directory {folder}
        error_directory {folder}
        unlinkd_program /bin/true
        logfile_daemon /bin/true
        pinger_enable off
        dns_nameservers 127.0.0.1
        visible_hostname bench
        max_filedescriptors {descriptors}
    """)
    return serving("1", "127.0.0.1", PORTS["squid"], "sh", "-c", f"exec squid -N -f {folder}/squid.conf 2>/dev/null")


def tinyproxy(folder: Path) -> Running:
    port = PORTS["tinyproxy"]
    (folder / "tinyproxy.conf").write_text(f"Listen 127.0.0.1\nPort {port}\nMaxClients 1000\nLogLevel Critical\n")
    return serving("1", "127.0.0.1", port, "tinyproxy", "-d", "-c", folder / "tinyproxy.conf")


def reverse_proxy(folder: Path) -> Running:
    http = f"""
        upstream origin {{ server {ADDRESS}:{TLS_PORT}; keepalive 64; keepalive_requests 1000000; }}
        server {{
          listen {ADDRESS}:{NGINX_PORT} ssl; listen {ADDRESS}:{NGINX_HTTP2_PORT} ssl http2;
          location / {{
            proxy_pass https://origin; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_ssl_protocols TLSv1.3; proxy_max_temp_file_size 0; proxy_buffers 8 64k; proxy_buffer_size 64k;
          }}
        }}"""
    return nginx(folder, "1", NGINX_PORT, http)


def load(*arguments: object) -> list[str]:
    return ["taskset", "--cpu-list", "0", str(PROGRAMS / "proofbox-load"), *map(str, arguments)]


def race(pids: dict[str, int], load_for: Callable[[str], list[str]], amount: float) -> dict[str, tuple[float, float]]:
    """For each proxy, the median rate, and the amount for each second of its own CPU."""
    seconds: dict[str, list[float]] = {name: [] for name in pids}
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    for _ in range(ROUNDS):
        for name in pids:
            seconds[name].append(float(output_of(*load_for(name))))
    used = {name: cpu_seconds(pid) - before[name] for name, pid in pids.items()}
    return {name: (amount / median(seconds[name]), amount * ROUNDS / used[name]) for name in pids}


def compare(measure: str, results: dict[str, tuple[float, float]], target: tuple[str, float]) -> Row:
    best_peer = max(rate for name, (rate, _) in results.items() if name != "Proofbox")
    beside = ", ".join(f"{name} {rate:,.0f} ({per_core:,.0f} a core)" for name, (rate, per_core) in results.items())
    return Row(measure, results["Proofbox"][0] / best_peer, target, beside)


def megabytes_with_idle_tunnels(name: str, pid: int, count: int) -> float:
    command = load("idle", PORTS[name], TUNNEL_TARGET, "/small", 32, count)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        if not client.stdout or not client.stdout.readline():
            raise RuntimeError(f"{name} did not keep {count} tunnels")
        time.sleep(1)
        return resident_mb(pid)


def measure() -> Iterator[Row]:
    _, descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    descriptors = min(descriptors, 21000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as servers:
        folder = Path(name)
        folder.chmod(0o755)
        servers.enter_context(origin(folder))
        ours = {"Proofbox": servers.enter_context(supervisor(folder))}
        tunnellers = ours | {
            "squid": servers.enter_context(squid(folder, descriptors)),
            "tinyproxy": servers.enter_context(tinyproxy(folder)),
        }

        rates = race(
            tunnellers, lambda each: load("fetch", PORTS[each], TUNNEL_TARGET, "/large", 4, 4), LARGE_BYTES * 4e-6
        )
        yield compare("Tunnel MB a second, over the better peer", rates, ("over", 1))
        rates = race(tunnellers, lambda each: load("fetch", PORTS[each], TUNNEL_TARGET, "/small", 32, 4000), 4000)
        yield compare("New tunnels a second, over the better peer", rates, ("over", 1))

        inspectors = ours | {"nginx": servers.enter_context(reverse_proxy(folder))}

        def inspected(mode: str, path: str, connections: int, count: int) -> Callable[[str], list[str]]:
            port = NGINX_HTTP2_PORT if mode == "http2" else NGINX_PORT
            work = (path, connections, count)
            return {
                "Proofbox": load(mode, PORTS["Proofbox"], f"{ADDRESS}:{TLS_PORT}", *work, folder / "write-ca"),
                "nginx": load(mode, 0, f"{ADDRESS}:{port}", *work, ORIGIN_CA),
            }.__getitem__

        rates = race(inspectors, inspected("requests", "/small", 32, 40000), 40000)
        yield compare("Inspected HTTP/1.1 requests a second, over nginx", rates, ("at least", 1))
        rates = race(inspectors, inspected("http2", "/small", 4, 40000), 40000)
        yield compare("Inspected HTTP/2 requests a second, over nginx", rates, ("at least", 0.8))
        rates = race(inspectors, inspected("download", "/huge", 1, 1), HUGE_BYTES * 1e-6)
        yield compare("Inspected MB a second of a 1 GB download, over nginx", rates, ("at least", 0.8))

        count = min(10000, (descriptors - 400) // 2)  # each takes two descriptors
        held = {each: megabytes_with_idle_tunnels(each, tunnellers[each], count) for each in ("Proofbox", "squid")}
        yield Row(f"MB with {count:,} idle tunnels", held["Proofbox"], ("under", 100), f"squid {held['squid']:.0f}")
