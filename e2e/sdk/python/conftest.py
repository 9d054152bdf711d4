"""Tests of E2B's Python SDK against a gateway. e2e/tests/test_python_sdks.py runs them for each version and style."""

import os

import pytest
from support import IS_NEWEST, Sandbox

assert os.environ.get("E2B_DOMAIN", "").endswith(".test"), "without a domain of ours, the SDK calls E2B's own service"

if IS_NEWEST:
    import models

    models.check_replies_strictly()


@pytest.fixture(scope="session")
def sandbox():
    box = Sandbox.create(timeout=900, metadata={"run": str(os.getpid())}, envs={"GREETING": 'a "$b"'})
    yield box
    box.kill()


@pytest.fixture
def create():
    """Makes sandboxes that are killed when the test ends."""
    made = []

    def make(*arguments, **options):
        made.append(Sandbox.create(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.kill()
