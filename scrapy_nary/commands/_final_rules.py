"""The flow that ``scrapy nary discover`` runs for its rows. A resume and a retry need the very same one."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from scrapy_nary.errors import FlowError
from scrapy_nary.files import replacing
from scrapy_nary.labeller.flow_writer import DETAILS_WRAPPER, WRAPPER
from scrapy_nary.labeller.output import FLOW

_KEY = "discovered"  # In the last line of the file, which may be that of ``--lost``.
_NAMES = FLOW.name, WRAPPER, DETAILS_WRAPPER

# A problem's place and message, and the number of rows that would show it to be none.
Fault = tuple[str, str, int | None]


@dataclass(frozen=True, slots=True)
class FinalRules:
    """`asked` is a digest of the options that chose them, and `files` are the flow's, by name."""

    asked: str
    files: dict[str, str]
    faults: Sequence[Fault]

    @classmethod
    def of(cls, flow: Path, asked: str, faults: Sequence[Fault]) -> Self:
        paths = (flow.with_name(name) for name in _NAMES)
        return cls(asked, {it.name: it.read_bytes().decode() for it in paths if it.exists()}, faults)

    @classmethod
    def read(cls, path: Path, asked: str) -> Self | None:
        """None if the file has none. The crawl says what else is wrong with it."""
        try:
            rules = cls(**json.loads(path.read_bytes().strip().rpartition(b"\n")[2])[_KEY])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return None
        if rules.asked != asked:
            raise FlowError(f"{path}: is of a run with other addresses or columns; give the same ones")
        return rules

    def add_to(self, path: Path) -> None:
        """To the last line of a file of JSON Lines, which may be absent. One with no such line is let be."""
        with suppress(ValueError):
            *lines, last = path.read_bytes().splitlines() if path.exists() else [b"{}"]
            lines.append(json.dumps({**json.loads(last), _KEY: asdict(self)}).encode())
            with replacing(path) as file:
                file.writelines(it + b"\n" for it in lines)

    def write_flow(self, folder: Path) -> Path:
        for name in self.files.keys() & _NAMES:
            with replacing(folder / name) as file:
                file.write(self.files[name].encode())
        return folder / FLOW.name
