"""Runs the SDKs' suites with whatever E2B has released last. `make sdk-check` fetches that first."""

import shutil

from gateway_setup import SDK
from test_python_sdks import installed, run_suite, variables, warm_pools, with_domain  # noqa: F401
from test_sdks import key, run_suites, seen  # noqa: F401

LATEST = installed("latest")


def test_python(variables, with_domain):  # noqa: F811
    run_suite(with_domain, variables, LATEST, "sync")


def test_javascript(key):  # noqa: F811
    folder = LATEST / "e2e" / "sdk"
    shutil.copytree(SDK / "tests", folder / "tests")
    shutil.copytree(SDK.parents[1] / "docs", LATEST / "docs")
    run_suites(key, "lifecycle", "network", "commands", "files", "pause", "interpreter", "methods", folder=folder)
