"""Keeps the manual and the other tests in step with the SDK, whose next version may add a method."""

import re
from pathlib import Path

import e2b_code_interpreter

HERE = Path(__file__).parent
NOT_SERVED = {"get_mcp_token", "get_mcp_url"}  # they are for the `mcp` option, which is refused


def test_every_public_method_is_in_the_manual_and_is_called_by_a_test(sandbox):
    parts = [getattr(each, "_inner", each) for each in (sandbox.files, sandbox.commands, sandbox.pty, sandbox.git)]
    methods = {
        name
        for kind in (e2b_code_interpreter.Sandbox, *map(type, parts))
        for name in dir(kind)
        if not name.startswith("_") and callable(getattr(kind, name))
    }
    manual = (HERE.parents[2] / "docs" / "sdk.md").read_text().replace("_", "").lower()
    tests = "".join(each.read_text() for each in HERE.glob("*.py"))
    assert len(methods) > 50
    assert [name for name in methods if not re.search(f"[`.]{name.replace('_', '')}`", manual)] == []
    assert [name for name in methods - NOT_SERVED if f".{name}(" not in tests] == []
