"""The webhook and `kubectl sandbox check` give the same answers."""

import json
import re

import pytest
from kubectl import CHECKOUT, apply, kubectl
from policy_cases import CASES, WARNINGS, egress
from proofbox import boundary, resource

from cli import check, check_objects


def dry_run(namespace, spec):
    manifest = json.dumps(resource("SandboxPolicy", "case", spec))
    return kubectl("create", "--dry-run=server", "--filename", "-", namespace=namespace, stdin=manifest, check=False)


def lines_of(findings):
    return sorted(f"{each['path']}: {each['message']} [{each['rule']}]" for each in findings)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}-{case.path}")
def test_a_rule_rejects_its_case_and_accepts_the_neighbour(shared_namespace, case):
    ceiling = boundary(shared_namespace, **(case.boundary or {}))
    apply(ceiling)

    status, findings = check_objects(ceiling, resource("SandboxPolicy", "case", case.bad))
    assert (status, {(each["rule"], each["path"]) for each in findings}) == (1, {(case.rule, f"spec.{case.path}")})
    assert findings[0]["counterexample"] == case.counterexample
    refusal = dry_run(shared_namespace, case.bad)
    assert refusal.returncode == 1
    assert sorted(re.findall(r"^spec.*", refusal.stderr, re.M)) == lines_of(findings)

    assert check_objects(ceiling, resource("SandboxPolicy", "case", case.good))[0] == 0
    assert dry_run(shared_namespace, case.good).returncode == 0


@pytest.mark.parametrize("rule", WARNINGS)
def test_a_warning_is_printed_and_rejects_nothing(shared_namespace, rule):
    apply(boundary(shared_namespace))
    status, findings = check_objects(resource("SandboxPolicy", "case", WARNINGS[rule]))
    assert (status, [(each["rule"], each["severity"]) for each in findings]) == (0, [(rule, "warning")])
    result = dry_run(shared_namespace, WARNINGS[rule])
    assert (result.returncode, result.stderr) == (0, f"Warning: {lines_of(findings)[0]}\n")


def test_an_update_shows_one_thing_that_it_newly_allows(namespace):
    def update(*hosts):
        return apply(resource("SandboxPolicy", "case", egress(*hosts)), namespace=namespace).stderr

    assert update("a.test") == ""
    assert "newly allows any method on https://b.test/" in update("a.test", "b.test")
    assert update("b.test") == ""


def test_the_examples_pass_with_no_warning(namespace):
    folder = CHECKOUT / "examples" / "policies"
    assert check(folder) == (0, [])
    kubectl("label", "namespace", namespace, "tier=agents")
    kubectl("apply", "--filename", str(folder / "boundary.yaml"))
    try:
        result = kubectl("apply", "--dry-run=server", "--filename", str(folder), namespace=namespace)
        assert (len(result.stdout.splitlines()), result.stderr) == (5, "")
        assert "exceeds" in dry_run(namespace, egress("a.test")).stderr
    finally:
        kubectl("delete", "--filename", str(folder / "boundary.yaml"))
