"""The built `kubectl sandbox`."""

import json

from kubectl import CHECKOUT, run

PLUGIN = str(CHECKOUT / "build" / "bin" / "kubectl-sandbox")


def plugin(*arguments, stdin=""):
    return run([PLUGIN, *map(str, arguments)], stdin=stdin, check=False)


def check(*arguments, stdin=""):
    """The exit status and the findings."""
    result = plugin("check", *arguments, "-o", "json", stdin=stdin)
    return result.returncode, json.loads(result.stdout)["findings"]


def check_objects(*objects):
    return check("-", stdin="\n---\n".join(map(json.dumps, objects)))
