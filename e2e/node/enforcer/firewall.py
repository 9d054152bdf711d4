"""Keeps the kernel's rules in step with the cluster and the mode."""

import logging
import subprocess
import threading
import time
from typing import NoReturn

from .labels import Json
from .modes import Mode
from .rules import compile_rules

log = logging.getLogger(__name__)


class Firewall:
    """Safe to call from any thread."""

    def __init__(self, node: str) -> None:
        self._node = node
        self._collections: dict[str, list[Json]] = {}
        self._changed = threading.Event()
        self._lock = threading.Lock()
        self._mode = Mode("on")
        self._script = ""
        self._expires: float | None = None
        self.ready = threading.Event()

    @property
    def mode(self) -> str:
        return self._mode.name

    def update(self, kind: str, items: list[Json]) -> None:
        """Never blocks, so a burst of events costs one new ruleset rather than one each."""
        self._collections[kind] = items
        self._changed.set()

    def set_mode(self, mode: Mode) -> None:
        """Returns once the kernel has the new mode's rules."""
        with self._lock:
            self._mode = mode
            self._script = ""  # somebody may have changed the table by hand
            self._apply()
        log.info("mode is %s", mode.name)

    def run(self) -> NoReturn:
        while True:
            expires = self._expires
            self._changed.wait(None if expires is None else expires - time.monotonic())
            self._changed.clear()
            if self._collections.keys() == {"policies", "pods", "namespaces"}:
                with self._lock:
                    self._apply()
                self.ready.set()

    def _apply(self) -> None:
        now = time.monotonic()
        script = self._mode.script(compile_rules(self._node, **self._collections), now)
        self._expires = self._mode.next_change(now)
        if script != self._script:
            subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)
            self._script = script
