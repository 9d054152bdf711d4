"""Runs proofbox-fleet, which stands in for the scheduler, the kubelet and the guards of many pods."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator

from api import Json
from processes import PROGRAMS, output_of

SIMULATED = {"schedulerName": "simulated"}


@contextlib.contextmanager
def fleet(real_sandbox: Json) -> Iterator[None]:
    """Its guards report the checks of a real one. Its pods go with it."""
    with tempfile.NamedTemporaryFile("w") as evidence:
        json.dump(real_sandbox["status"]["evidence"], evidence)
        evidence.flush()
        with subprocess.Popen([PROGRAMS / "proofbox-fleet", evidence.name]) as process:
            try:
                yield
            finally:
                process.terminate()
                process.wait()
                output_of("kubectl", "delete", "node", "simulated", "--ignore-not-found")
