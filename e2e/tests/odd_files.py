"""Runs inside a sandbox. `make FILES BYTES RUNTIME` fills the workspace, and `describe` prints its digest."""

import hashlib
import os
import stat
import sys
from pathlib import Path


def make(count, size):
    os.chdir("/workspace")
    for number in range(count):
        if number % 1000 == 0:
            os.mkdir(f"many-{number // 1000}")
        Path(f"many-{number // 1000}/{number}").write_text(str(number))
    with open("large", "wb") as large:
        block = os.urandom(1 << 20)
        for number in range(size >> 20):
            large.write(hashlib.shake_128(b"%d" % number).digest(1 << 19) + block[: 1 << 19])
    with open("sparse", "wb") as sparse:
        sparse.seek(50 << 20)
        sparse.write(b"middle")
        sparse.truncate(100 << 20)
    for name in [b"empty", b"not \xff UTF-8", b"new\nline", b"-rf", "é 漢".encode(), b"n" * 255]:
        open(name, "wb").close()
    os.makedirs("/".join(["deep" * 10] * 30))
    os.mkdir("locked")
    Path("locked/inside").write_text("inside")
    os.link("locked/inside", "twin")
    os.symlink("/proc/1/environ", "absolute")
    os.symlink("../nowhere", "dangling")
    if sys.argv[4] == "runc":  # gVisor keeps one in its own memory, for one container
        os.mkfifo("fifo")
    for mode in [0, 0o111, 0o4755, 0o666]:
        Path(f"mode-{mode:o}").write_text("text")
        os.chmod(f"mode-{mode:o}", mode)
    os.chmod("locked", 0)
    os.utime("empty", ns=(1, 1_234_567_890_123_456_789))
    Path(os.environ["HOME"], ".profile").write_text("home")


def describe(folder, first_names):
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        seen = os.lstat(path)
        is_link, mode = stat.S_ISLNK(seen.st_mode), stat.S_IMODE(seen.st_mode)
        yield path, seen.st_mode, is_link or seen.st_mtime_ns, first_names.setdefault(seen.st_ino, path)
        lends = not is_link and not mode & 0o400
        if lends:
            os.chmod(path, mode | 0o500)
        if is_link:
            yield os.readlink(path)
        elif stat.S_ISDIR(seen.st_mode):
            yield from describe(path, first_names)
        elif stat.S_ISREG(seen.st_mode):
            with open(path, "rb") as file:
                yield hashlib.file_digest(file, "sha1").hexdigest()
        if lends:
            os.chmod(path, mode)


if sys.argv[1] == "make":
    make(int(sys.argv[2]), int(sys.argv[3]))
facts = list(describe(b"/workspace", {}))
print(len(facts), hashlib.sha1(repr(facts).encode()).hexdigest(), Path.home().joinpath(".profile").read_text())
