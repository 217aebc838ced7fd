"""What a reader changed or left out."""

import warnings
from collections.abc import Iterable
from typing import Any

_NAMED = 10


class Notes(dict[str, list[Any]]):
    """For each kind of change, the cases concerned."""

    def add(self, kind: str, cases: Iterable[Any]) -> None:
        self.setdefault(kind, []).extend(cases)

    def lines(self) -> list[str]:
        """Return a line for each kind, which counts its cases and names the first few."""
        return [
            f"{kind} ({len(cases)}): {', '.join(map(str, cases[:_NAMED]))}"
            + ", …" * (len(cases) > _NAMED)
            for kind, cases in self.items()
            if cases
        ]

    def warn(self) -> None:
        """Show each line to the caller of the reader that calls this."""
        for line in self.lines():
            warnings.warn(line, stacklevel=3)
