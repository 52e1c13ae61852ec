"""``NARY_REPORT``: how a run ended, as JSON.

It is first written as the run begins, with no status, so that a kill cannot leave the last run's.
"""

import atexit
import json
import signal
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from scrapy.settings import BaseSettings

from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.errors import OutputError
from scrapy_nary.files import is_among, replacing, with_time
from scrapy_nary.flow.web.secrets import each_text, redact_all
from scrapy_nary.terminal import warn


class RunReport:
    def __init__(self, path: str) -> None:
        self._path, self._began = path, time.monotonic()
        self.facts: dict[str, Any] = {
            "status": None,
            "rows": 0,
            "pages": 0,
            "lost": 0,
            "nulls": {},
            "drift": [],
            "doubts": 0,
            "changes": None,
            "problems": [],
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        self._write()

    def end(self, status: int, problem: str | None = None) -> int:
        """Gives the status, which is no longer 0 if the report cannot be written."""
        self.facts["status"] = status
        self.facts["problems"] += [problem] if problem else []
        try:
            self._write()
        except OutputError as error:
            warn(str(error))
            return status or 1
        return status

    def _write(self) -> None:
        facts = {**each_text(self.facts, redact_all), "seconds": round(time.monotonic() - self._began, 2)}
        with replacing(self._path) as file:
            file.write(json.dumps(facts, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")

    def _terminated(self, number: int, _: object) -> None:
        self.end(128 + number, "Stopped by a signal.")
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


def begin_report(path: object, others: Iterable[object]) -> RunReport | None:
    """A command has one report. `others` name the run's other files. Raises OutputError."""
    if COMMAND.report or not path:
        return COMMAND.report
    name = with_time(path)
    if is_among(name, others):
        raise OutputError(f"{path}: is another file of this run; give the report a name of its own")
    report = RunReport(name)
    if COMMAND.is_running:
        COMMAND.report = report
        atexit.register(end_report, 1, "The run ended with an exception.", is_last_resort=True)
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:  # A crawl takes the signal itself.
            signal.signal(signal.SIGTERM, report._terminated)
    return report


def begin_crawl_report(settings: BaseSettings, *others: object) -> RunReport | None:
    files = (settings[f"NARY_{it}"] for it in ("LOST", "RETRY", "COOKIES", "CHANGES", "STATE"))
    return begin_report(settings["NARY_REPORT"], [*settings.getdict("FEEDS"), *files, *others])


def note(**facts: Any) -> None:
    if COMMAND.report:
        COMMAND.report.facts.update(facts)


def end_report(status: int, problem: str | None = None, *, is_last_resort: bool = False) -> int:
    """That of the command, if it has one."""
    if not (report := COMMAND.report) or (is_last_resort and report.facts["status"] is not None):
        return status
    return report.end(status, problem)


def below(prefix: str, counts: Mapping[str, int]) -> dict[str, int]:
    return {name.removeprefix(prefix): count for name, count in counts.items() if name.startswith(prefix)}
