#!/usr/bin/python3
"""Runs clang-tidy on every source file of the build, but for those that have passed as they are.

usage: scripts/tidy.py CACHE_FOLDER
"""

import concurrent.futures
import dataclasses
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LARGEST_BATCH = 16
# The first name that an unindented line declares.
DECLARED = re.compile(r"^(?!namespace |TEST|#|//)\w.*?\b(\w+)(?: ?[({=;]| : )", re.MULTILINE)


@dataclasses.dataclass
class Source:
    path: str
    flags: list[str]
    record: Path
    names: set[str]


@functools.cache
def digest_of(path: Path) -> bytes:
    """With the project's files that it includes."""
    text = path.read_bytes()
    included = (ROOT / name.decode() for name in re.findall(rb'^#include "(.*)"', text, re.MULTILINE))
    return hashlib.sha256(text + b"".join(digest_of(each) for each in included if each.exists())).digest()


def read_source(entry: dict[str, str], tool: bytes, cache: Path) -> Source:
    """Its record's name covers the tools, the flags and the source, but not where the checkout is."""
    path, words = Path(entry["file"]), shlex.split(entry["command"])
    flags = words[1 : words.index("-o")]
    digest = hashlib.sha256(tool + shlex.join(flags).replace(str(ROOT), "").encode() + digest_of(path)).hexdigest()
    return Source(str(path), flags, cache / digest, set(DECLARED.findall(path.read_text())))


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """Nearly all of the time goes to library headers, so files whose names do not clash are read as one."""
    batches: list[list[Source]] = []
    for source in sources:
        for batch in batches:
            clashes = any(source.names & other.names for other in batch)
            if len(batch) < LARGEST_BATCH and batch[0].flags == source.flags and not clashes:
                batch.append(source)
                break
        else:
            batches.append([source])
    return batches


def passes(batch: list[Source]) -> bool:
    """A batch that fails is halved, so only what a file does by itself is reported."""
    # Under this name, the analyser looks into the sources that a file includes.
    with tempfile.NamedTemporaryFile("w", prefix="UnifiedSource", suffix=".cc", dir=ROOT / "build") as unified:
        unified.writelines(f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)\n' for source in batch)
        unified.flush()
        flags = [*batch[0].flags, "-Wno-unknown-warning-option", *(["-Wno-shadow"] if batch[1:] else [])]
        command = ["clang-tidy", "--quiet", unified.name if batch[1:] else batch[0].path, "--", *flags]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode == 0:
        for source in batch:
            source.record.touch()
    elif half := len(batch) // 2:
        return all([passes(batch[:half]), passes(batch[half:])])
    else:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> int:
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    versions = subprocess.check_output(["dpkg-query", "--show", "clang-tidy*", "*-dev"])
    tool = versions + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    sources = [read_source(entry, tool, cache) for entry in entries]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as workers:
        results = list(workers.map(passes, batches_of([each for each in sources if not each.record.exists()])))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
