"""The Sandbox's own environment variables. A warm pod's server is older than its Sandbox, and cannot inherit them."""

import json
from pathlib import Path

SANDBOX_VARIABLES = Path("/.proofbox/env.json")


def sandbox_variables() -> dict[str, str]:
    try:
        return dict(json.loads(SANDBOX_VARIABLES.read_bytes())["env"])
    except FileNotFoundError:
        return {}
