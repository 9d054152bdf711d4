"""Runs proofbox-fleet, which stands in for the scheduler, the kubelet and the guards of many pods."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

from api import Json
from processes import PROGRAMS, output_of

SIMULATED = {"schedulerName": "simulated"}
AS_IN_A_POD = {"KUBERNETES_SERVICE_HOST": "10.96.0.1", "KUBERNETES_SERVICE_PORT": "443"}


@contextlib.contextmanager
def fleet(real_sandbox: Json, node_addresses: Sequence[str] = ()) -> Iterator[None]:
    """Its guards report the checks of a real one. Its pods go with it."""
    with tempfile.NamedTemporaryFile("w") as evidence:
        json.dump(real_sandbox["status"]["evidence"], evidence)
        evidence.flush()
        command = [str(PROGRAMS / "proofbox-fleet"), evidence.name, *node_addresses]
        with subprocess.Popen(command, env=os.environ | AS_IN_A_POD) as process:
            try:
                yield
            finally:
                process.terminate()
                process.wait()
                output_of("kubectl", "delete", "--raw", "/api/v1/nodes?labelSelector=simulated")
