"""Turns Jupyter's messages into the lines that the SDK reads."""

import ast
import contextlib
import re
import time
from typing import Any

Json = dict[str, Any]

COLUMNS_TYPE = "application/vnd.proofbox.columns+json"
CHART_TYPE = "application/vnd.proofbox.chart+json"
FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/pdf": "pdf",
    "application/json": "json",
    "application/javascript": "javascript",
    COLUMNS_TYPE: "data",
    CHART_TYPE: "chart",
}
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def stream_line(name: str, text: str) -> Json:
    return {"type": name, "text": text, "timestamp": time.time_ns()}


def error_line(name: str, value: str, traceback: str) -> Json:
    return {"type": "error", "name": name, "value": value, "traceback": COLOUR.sub("", traceback)}


def unquoted(text: str) -> str:
    """Jupyter shows a string as a literal, where the SDK's users expect its content."""
    if text.startswith(("'", '"')):
        with contextlib.suppress(SyntaxError, ValueError):
            if isinstance(value := ast.literal_eval(text), str):
                return value
    return text


def result_line(by_media_type: Json, is_main_result: bool) -> Json:
    line: Json = {"type": "result", "is_main_result": is_main_result}
    for media_type, value in by_media_type.items():
        if media_type in FORMATS:
            line[FORMATS[media_type]] = value
        else:
            line.setdefault("extra", {})[media_type] = value
    if isinstance(line.get("text"), str):
        line["text"] = unquoted(line["text"])
    return line


def line_of(message: Json) -> Json | None:
    content = message["content"]
    match message["msg_type"]:
        case "execute_input":
            return {"type": "number_of_executions", "execution_count": content["execution_count"]}
        case "stream":
            return stream_line(content["name"], content["text"])
        case "execute_result" | "display_data" | "update_display_data" as kind:
            return result_line(content["data"], is_main_result=kind == "execute_result")
        case "error":
            return error_line(content["ename"], content["evalue"], "\n".join(content["traceback"]))
    return None
