"""Runs in a sandbox. `change SEED` makes random changes to its root file system, and both print its listing."""

import contextlib
import hashlib
import os
import random
import shutil
import stat
import sys
from pathlib import Path

# Folders of the image, of gVisor's own and of a volume.
TOPS = ["/etc/apt", "/usr/share/perl5", "/usr/share/common-licenses", "/opt", "/tmp", "/var/tmp", "/workspace"]
IS_ROOT = os.geteuid() == 0


def entries():
    for top in TOPS:
        for folder, folders, files in os.walk(top):
            folders.sort()
            yield from (Path(folder, name) for name in sorted(folders + files))


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def change(chance):
    existing = [Path("/tmp/new")] + [each for each in entries() if IS_ROOT or each.lstat().st_uid != 0]
    path, other = chance.choice(existing), chance.choice(existing)
    fresh = chance.choice([Path(chance.choice(TOPS)), path]) / chance.choice(["a", "b", "é 漢", "-rf"])
    changes = [
        lambda: fresh.write_bytes(chance.randbytes(chance.choice([0, 10, 100_000]))),
        lambda: path.write_bytes(path.read_bytes() + b"more"),
        lambda: os.truncate(path, 3),
        fresh.mkdir,
        lambda: remove(path),
        lambda: (remove(path), path.mkdir(), (path / "inside").write_text("replaced")),
        lambda: (remove(path), path.write_text("replaced")),
        lambda: fresh.symlink_to(f"/nowhere/{chance.random()}"),
        lambda: os.link(other, fresh, follow_symlinks=False),
        lambda: path.rename(fresh),
        lambda: os.chmod(path, chance.choice([0, 0o640, 0o4755, 0o1777]) | (0 if IS_ROOT else 0o700)),
        lambda: os.lchown(path, chance.randrange(3), chance.randrange(3)),
        lambda: os.utime(path, ns=(0, chance.randrange(10**18)), follow_symlinks=False),
    ]
    # No change may go through a link of the image's, which would lead out of the listed folders.
    if not path.is_symlink() or (chance.random() < 0.5 and not path.exists()):
        with contextlib.suppress(OSError):
            chance.choice(changes)()


def describe():
    first_names = {}
    for path in entries():
        seen = path.lstat()
        facts = [oct(seen.st_mode), seen.st_uid, seen.st_gid]
        if stat.S_ISLNK(seen.st_mode):
            facts.append(os.readlink(path))
        if stat.S_ISREG(seen.st_mode):
            first_name = first_names.setdefault((seen.st_dev, seen.st_ino), path)
            facts += [seen.st_mtime_ns, first_name, hashlib.sha1(path.read_bytes()).hexdigest()]
        print(path, *facts)


if sys.argv[1] == "change":
    chance = random.Random(sys.argv[2])
    for _ in range(40):
        change(chance)
describe()
