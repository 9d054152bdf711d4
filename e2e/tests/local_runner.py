"""The runner on the host's kernel and programs, with no cluster. It has its own socket, processes and files."""

import contextlib
import json
import subprocess

from benches import BUILT_GUARD
from kubectl import run

# The first process reaps nothing, as many images' do not.
START = """
mount -t tmpfs tmpfs root; cd root
mkdir usr etc dev proc tmp workspace home .proofbox old; chmod 777 tmp workspace home
for folder in usr etc dev; do mount --rbind /$folder $folder; done
ln -s usr/bin usr/lib usr/lib64 .; mount -t proc proc proc
cp "$1" .proofbox/guard; echo "$2" >.proofbox/env.json; echo "$3" >.proofbox/tools.json
pivot_root . old; umount --lazy /old; cd /workspace; shift 3
exec "$@" sleep infinity
"""
AS_USER = ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "env", "-i", "PATH=/usr/bin", "HOME=/home"]


class LocalRunner:
    def __init__(self, pid):
        self.enter_as_root = ["nsenter", f"--target={pid}", "--net", "--mount", "--pid", "--wd"]
        self.enter = [*self.enter_as_root, *AS_USER]

    def python(self, program):
        return run([*self.enter, "python3", "-c", program], check=False)


@contextlib.contextmanager
def local_runner(folder, env, tools, *flags):
    (folder / "root").mkdir()
    files = [BUILT_GUARD, json.dumps({"env": env}), json.dumps({"tools": tools})]
    command = ["unshare", "--net", "--mount", "--pid", "--kill-child", "sh", "-ec", START, "-", *files, *AS_USER]
    serve = ["sh", "-c", f'/.proofbox/guard serve {" ".join(flags)}; echo started; exec "$@"', "-"]
    with subprocess.Popen([*command, *serve], cwd=folder, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline() == b"started\n"
            yield LocalRunner(run(["pgrep", "--parent", str(parent.pid)]).stdout.strip())
        finally:
            parent.kill()
