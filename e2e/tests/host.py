"""The guard alone, outside any pod."""

import json
import os
import pty
import subprocess

from benches import BUILT_GUARD
from kubectl import run
from proofbox import resource

# Runs a command on a kernel that seems to lack one system call.
WITHOUT = r"""
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>
int main(int count, char** words) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), seccomp_syscall_resolve_name(words[1]), 0);
  return seccomp_load(filter) || execvp(words[2], words + 2);
}
"""
CALLS = {"landlock": "landlock_create_ruleset"}


class Host:
    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def compile(self, source, name="program"):
        run(["gcc", "-o", str(self.folder / name), self.write(f"{name}.c", source), "-lseccomp"])
        return str(self.folder / name)

    def lacking(self, *features):
        return [word for each in features for word in (self.compile(WITHOUT, "without"), CALLS.get(each, each))]

    def run(self, *command, tool=None, without=()):
        if tool is not None:
            manifest = json.dumps(resource("SandboxPolicy", "local", {"tools": [{"name": "tool", **tool}]}))
            command = (BUILT_GUARD, "run", "--policy", self.write("policy.json", manifest), "tool", "--", *command)
        return run([*self.lacking(*without), *command], check=False)


def at_a_terminal(command, typed=""):
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, typed.encode() + b"\x04")
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=False)
    finally:
        os.close(keyboard)
        os.close(terminal)
