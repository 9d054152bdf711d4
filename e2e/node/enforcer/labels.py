"""Kubernetes label selectors."""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]


def selects(selector: Json, resource: Json) -> bool:
    """Whether the resource's labels meet every requirement. An empty selector selects everything."""
    labels = resource["metadata"].get("labels") or {}
    wanted = selector.get("matchLabels") or {}
    return all(labels.get(key) == value for key, value in wanted.items()) and all(
        _meets(expression, labels) for expression in selector.get("matchExpressions") or []
    )


def _meets(expression: Json, labels: Mapping[str, str]) -> bool:
    value = labels.get(expression["key"])
    match expression["operator"]:
        case "In":
            return value in expression["values"]
        case "NotIn":
            return value not in expression["values"]
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    raise ValueError(f"unknown selector operator {expression['operator']}")
