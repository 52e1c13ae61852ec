"""``--key``, ``--changes`` and their settings, checked before any page is read."""

import argparse
import io
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from scrapy.settings import BaseSettings

from scrapy_nary.errors import FlowError
from scrapy_nary.files import draft_of, is_among, partial_name, with_time
from scrapy_nary.tables.exporters import escapes_formulas
from scrapy_nary.tables.formats import EXPORTERS, format_of, output_for


def add_key_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--key", metavar="COLUMNS", help="the columns that identify a row, with commas between"
    )
    parser.add_argument("--changes", metavar="FILE", help="with --key: write what differs from the last run")


def apply_key_options(options: argparse.Namespace, settings: BaseSettings) -> None:
    for name in ("key", "changes"):
        if (value := getattr(options, name)) is not None:
            if not value.strip(", "):
                raise FlowError(f"--{name} is empty; give it a value, or leave it out")
            settings.set(f"NARY_{name.upper()}", value, "cmdline")


@dataclass(frozen=True, slots=True)
class KeyOptions:
    """`key` is empty if there is none, and `changes` too."""

    key: tuple[str, ...]
    changes: str
    most_removed: str
    escapes_formulas: bool

    @classmethod
    def of(cls, settings: BaseSettings) -> Self:
        key = tuple(dict.fromkeys(filter(None, (str(it).strip() for it in settings.getlist("NARY_KEY")))))
        changes = with_time(settings["NARY_CHANGES"] or "")
        most = str(settings.get("NARY_MAX_REMOVED", "50%")).strip()
        if not re.fullmatch(r"\d+|\d+(\.\d+)? ?%", most):
            raise FlowError(
                f"NARY_MAX_REMOVED must be a share such as 20%, or a number of rows, not {most!r}"
            )
        if changes and not key:
            raise FlowError("--changes needs the columns that identify a row: add --key COLUMNS, or NARY_KEY")
        if key and settings["NARY_REDIS_URL"]:
            raise FlowError("--key needs all the rows, and a worker has only its own; use <expect unique>")
        if re.search(r"://|%\(", changes):
            raise FlowError(
                "--changes takes a local file, whose name may hold %(time)s and no other parameter"
            )
        if changes:
            EXPORTERS[format_of(changes)](io.BytesIO())
            draft_of(output_for(changes).name).close()
        return cls(key, changes, most, escapes_formulas(settings))

    def allows(self, removed: int, rows: int) -> bool:
        most = Decimal(self.most_removed.rstrip("% "))
        return removed <= (most * rows / 100 if self.most_removed.endswith("%") else most)

    def check_apart_from(self, *names: str | None) -> None:
        """The changes must not take the place of another of the run's files."""
        own = self.changes, partial_name(self.changes)
        for name in filter(None, names):
            if is_among(name, own) or is_among(partial_name(name), own):
                raise FlowError(f"--changes would write over {name}; name another file")
