"""Real servers on the node that are not web servers: OpenSSH, PostgreSQL and gRPC."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from kubectl import STATE, run, wait_until
from servers import ADDRESS, await_port, put, running

SSH_PORT, POSTGRES_PORT, GRPC_PORT, PLAIN_GRPC_PORT = 22, 5432, 7005, 7006


@contextlib.contextmanager
def ssh_server(folder):
    """Gives the key of the user "git", who has the repository `folder`/ssh.git."""
    for key in ("host", "user"):
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(folder / key)])
    run(["git", "init", "--bare", str(folder / "ssh.git")])
    put(folder / "passwd", "git:*:0:0::/:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n")
    put(
        folder / "sshd_config",
        f"ListenAddress {ADDRESS}:{SSH_PORT}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPidFile none\nLogLevel QUIET\n",
    )
    # Its users and its empty folder exist in a mount namespace of its own.
    script = f"""mount --bind {folder}/passwd /etc/passwd; mount -t tmpfs tmpfs /run; mkdir /run/sshd
    exec {shutil.which("sshd")} -D -e -f {folder}/sshd_config"""
    with running("unshare", "--mount", "sh", "-ec", script):
        await_port(SSH_PORT)
        yield (folder / "user").read_text()


@contextlib.contextmanager
def postgres_server():
    as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "--chdir=/"]
    with tempfile.TemporaryDirectory() as folder:
        # It will not run as root, and no one else may be able to reach the cache.
        unpacked = Path(shutil.which("postgres")).resolve().parents[4]
        for part in ("lib/postgresql", "share/postgresql"):
            shutil.copytree(unpacked / part, Path(folder, part), ignore=shutil.ignore_patterns("bitcode", "man"))
        shutil.chown(folder, "nobody")
        programs, data = Path(folder, "lib/postgresql/15/bin"), Path(folder, "data")
        run([*as_nobody, str(programs / "initdb"), "--no-sync", "--no-locale", "--username=agent", str(data)])
        put(data / "pg_hba.conf", "host all all all trust\n")
        with running(*as_nobody, programs / "postgres", "-D", data, "-h", ADDRESS, "-k", "", "-p", POSTGRES_PORT):
            wait_until("PostgreSQL", lambda: run(["/usr/lib/postgresql/15/bin/pg_isready", "-h", ADDRESS]))
            yield


@contextlib.contextmanager
def grpc_server():
    program = Path(__file__).with_name("grpc_server.py")
    with running(sys.executable, program, STATE, f"{ADDRESS}:{GRPC_PORT}", f"{ADDRESS}:{PLAIN_GRPC_PORT}"):
        await_port(PLAIN_GRPC_PORT)
        yield
