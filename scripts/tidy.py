#!/usr/bin/python3
"""Runs clang-tidy on the units of the build, but for those that have passed as they are.

usage: scripts/tidy.py CACHE_FOLDER [COMMIT]

With a commit, it takes only the units that have code which has changed since then.
"""

import concurrent.futures
import functools
import hashlib
import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def text_of(path: Path) -> str:
    """Without the checkout's own path, so that it reads the same wherever the checkout is."""
    return path.read_text().replace(f"{ROOT}/", "")


def includes_of(path: Path) -> list[Path]:
    """The project's files that it includes directly."""
    named = (ROOT / name for name in re.findall(r'^#include "(.*)"', text_of(path), re.MULTILINE))
    return [each for each in named if each.exists()]


@functools.cache
def digest_of(path: Path) -> bytes:
    """With the project's files that it includes."""
    return hashlib.sha256(text_of(path).encode() + b"".join(map(digest_of, includes_of(path)))).digest()


@functools.cache
def files_of(path: Path) -> frozenset[Path]:
    """It, and the project's files that it includes."""
    return frozenset([path]).union(*map(files_of, includes_of(path)))


def covering(units: list[dict[str, str]], commit: str) -> list[dict[str, str]]:
    """Units that between them have every changed file. A header is checked through any one that includes it."""
    listings = (["diff", "--name-only", commit], ["ls-files", "--others", "--exclude-standard"])
    names = [subprocess.check_output(["git", *each], cwd=ROOT, text=True).splitlines() for each in listings]
    unchecked = {ROOT / name for name in itertools.chain(*names)}
    if ROOT / ".clang-tidy" in unchecked:
        return units
    chosen = []
    for suffix in (".cc", ".h"):
        for unit in units:
            files = files_of(Path(unit["file"]))
            if any(each.suffix == suffix for each in files & unchecked):
                chosen.append(unit)
                unchecked -= files
    return chosen


def passes(unit: dict[str, str], tools: bytes, cache: Path) -> bool:
    flags = unit["command"].replace(str(ROOT), "").encode()
    record = cache / hashlib.sha256(tools + flags + digest_of(Path(unit["file"]))).hexdigest()
    if record.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(ROOT / "build"), "--extra-arg=-Wno-unknown-warning-option"]
    result = subprocess.run(
        [*command, unit["file"]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode == 0:
        record.touch()
    else:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> int:
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    versions = subprocess.check_output(["dpkg-query", "--show", "clang-tidy*", "*-dev"])
    tools = versions + (ROOT / ".clang-tidy").read_bytes()
    units = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    if len(sys.argv) > 2:
        units = covering(units, sys.argv[2])
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as workers:
        results = list(workers.map(lambda unit: passes(unit, tools, cache), units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
