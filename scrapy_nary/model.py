"""A learnt wrapper."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from scrapy_nary.drift.check import PageCheck, loaded_profile
from scrapy_nary.drift.doubts import Doubt, page_doubts
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.errors import DriftWarning, OutputError, WrapperError
from scrapy_nary.files import writing_to
from scrapy_nary.page.document import PageSource
from scrapy_nary.wrapper import file_format
from scrapy_nary.wrapper.base import BaseWrapper
from scrapy_nary.wrapper.extraction import parse_for
from scrapy_nary.wrapper.profile import Profile
from scrapy_nary.wrapper.report import Report
from scrapy_nary.wrapper.rules import Cascade, Row


def salt_in(path: Path) -> str:
    """That of the wrapper in this file, if there is one."""
    try:
        return profile.salt if (profile := Wrapper.load(path).profile) else ""
    except WrapperError:
        return ""


def check_replaceable(path: Path) -> None:
    """A wrapper may take the place of another, even a damaged or newer one, but of no other file."""
    with writing_to(path):
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                start = file.read(file_format.MAX_WRAPPER_BYTES)
            if f'"{file_format.FORMAT}"'.encode() not in start:
                raise OutputError(
                    f"{path}: is not a wrapper, so it is not replaced; name another file after -o"
                )


class Wrapper(BaseWrapper):
    """Turns a page into rows. `report` is there after training, and `name` and `path` after `load`."""

    def __init__(
        self,
        columns: Sequence[str],
        cascades: Sequence[Cascade],
        profile: Profile | None = None,
        *,
        report: Report | None = None,
    ) -> None:
        super().__init__(columns, cascades, profile)
        self.report = report
        self.name = ""
        self.path: Path | None = None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open("rb") as file:
                wrapper = cls.loads(file.read(file_format.MAX_WRAPPER_BYTES + 1), str(path))
        except OSError as error:
            raise WrapperError(
                f"{path}: cannot be read: {error.strerror}; name a file made by `train`"
            ) from error
        wrapper.path = Path(path).absolute()
        return wrapper

    @classmethod
    def loads(cls, data: bytes, name: str) -> Self:
        """Load from a file's bytes. `name` is for messages."""
        stored = file_format.decode(data, name)
        wrapper = cls(stored.columns, stored.cascades, stored.profile)
        wrapper.name = Path(name).stem.strip(".")
        return wrapper

    def extract(self, page: PageSource, *, warn: bool = True) -> list[Row]:
        """The rows of a Response, a file, or a page's bytes or text, in page order.

        With `warn`, a site that has changed gives a `DriftWarning`, once for each cause.
        So does each error page.
        """
        rows = self.rows(document := parse_for(self.cascades, page))
        for message in self._watch.see_last(document, rows) if warn else ():
            warnings.warn(message, DriftWarning, stacklevel=2)
        return rows

    @cached_property
    def _watch(self) -> DriftWatch:
        return DriftWatch(self, checked=0)

    def doubts(self, page: PageSource) -> list[Doubt]:
        """What needs a look in the page's rows. Empty if the page is like those that were learnt."""
        if (expected := loaded_profile(self)) is None:
            return []
        return page_doubts(PageCheck(expected, parse_for(self.cascades, page)))
