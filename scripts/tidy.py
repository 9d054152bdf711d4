#!/usr/bin/python3
"""Runs clang-tidy on every source file of the build, but for those that have passed as they are.

usage: scripts/tidy.py CACHE_FOLDER
"""

import concurrent.futures
import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"


def fingerprint(command: str, tool: bytes) -> str:
    """Covers the linter, the flags and all that the file includes, but not where the checkout is."""
    words = shlex.split(command)
    del words[words.index("-o") : words.index("-o") + 2]
    # Comments stay, and with them NOLINT.
    source = subprocess.run([*words, "-E", "-C", "-dD"], capture_output=True, check=True).stdout
    return hashlib.sha256((tool + shlex.join(words).encode() + source).replace(bytes(ROOT), b"")).hexdigest()


def passes(entry: dict[str, str], tool: bytes, cache: Path) -> bool:
    record = cache / fingerprint(entry["command"], tool)
    if record.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(BUILD), "--extra-arg=-Wno-unknown-warning-option", entry["file"]]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    record.touch()
    return True


def main() -> int:
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    tool = version + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as workers:
        results = list(workers.map(lambda entry: passes(entry, tool, cache), entries))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
