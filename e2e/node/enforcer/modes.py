"""The ways in which the enforcer can be told to fail. Does no I/O."""

import re
from dataclasses import dataclass, field

from .nftables import REMOVE_TABLE, Gaps, render
from .rules import Address, Rules

GAPS = {
    "on": Gaps(),
    "ipv4-only": Gaps(ipv6=True),
    "open-node": Gaps(node=True),
    "open-outside": Gaps(outside=True),
    "open-resolver": Gaps(resolver_over_tcp=True),
    "open-udp": Gaps(udp=True),
}


@dataclass
class Mode:
    name: str
    delay: float | None = None
    # When filtering begins for each pod. None until the first rules show which pods are not new.
    _filtered_from: dict[Address, float] | None = field(default=None, init=False)

    @staticmethod
    def parse(text: str) -> "Mode":
        if text in ("off", "flush", *GAPS):
            return Mode(text)
        if match := re.fullmatch(r"delay ([0-9]{1,6}(\.[0-9]+)?)", text):
            return Mode(text, float(match[1]))
        choices = ", ".join([*GAPS, "off", "flush", "delay SECONDS"])
        raise ValueError(f'the enforcer has no mode "{text}". Choose from: {choices}')

    def script(self, rules: Rules, now: float) -> str:
        if self.name in ("off", "flush"):
            return REMOVE_TABLE
        if self.delay is None:
            return render(rules, GAPS[self.name])
        known = dict.fromkeys(rules.pods, now) if self._filtered_from is None else self._filtered_from
        self._filtered_from = {address: known.get(address, now + self.delay) for address in rules.pods}
        late = frozenset(address for address, start in self._filtered_from.items() if start > now)
        return render(rules, Gaps(addresses=late, unknown_pods=True))

    def next_change(self, now: float) -> float | None:
        """When the script that was made at `now` goes out of date, if nothing else happens."""
        return min((start for start in (self._filtered_from or {}).values() if start > now), default=None)
