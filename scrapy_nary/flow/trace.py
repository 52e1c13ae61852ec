"""What each step of a flow has matched in this process: for ``--trace``, and to explain a lack of rows."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml.etree import iselement

from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import shown
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.web.secrets import redact_all
from scrapy_nary.page.text import text_of
from scrapy_nary.wording import counted

_TEXT_LENGTH = 70
# What a step's matches are. Any other step only runs.
_UNITS = (
    (nodes.Paginate, "further page"),
    (nodes.Fetch, "request"),
    (nodes.Value, "value"),
    (nodes.Loop, "record"),
    (nodes.Item, "row"),
    (nodes.Branch, "hit"),
)


@dataclass(slots=True)
class StepTrace:
    """`url` is that of the first page that the step ran on."""

    runs: int = 0
    matches: int = 0
    url: str | None = None
    sample: str = ""


class Trace:
    def __init__(self) -> None:
        self._steps: dict[nodes.Step, StepTrace] = defaultdict(StepTrace)

    def ran(self, step: nodes.Step, url: str | None, value: Any = None) -> None:
        own = self._steps[step]
        own.runs += 1
        own.url = own.url or url
        if value is not None:
            self.matched(step, value)

    def matched(self, step: nodes.Step, sample: Any, count: int = 1) -> None:
        own = self._steps[step]
        if not own.matches:
            text = text_of(sample) or f"<{sample.tag}>" if iselement(sample) else as_text(sample)
            own.sample = text[: 1 << 12]  # It is cut when it is shown, once all secrets are known.
        own.matches += count

    def first_miss(self, flow: nodes.Flow) -> tuple[str, str] | None:
        """The place and description of the first step on the way to rows that ran and never matched."""
        missed = [it for it in flow.walk() if self._steps[it].runs and not self._steps[it].matches]
        # A branch may be meant to fail. A value may be that which an `<http>` needs for its address.
        kinds = (nodes.Loop, nodes.Extract, nodes.Follow, nodes.Sitemap), nodes.Branch, nodes.Value
        steps = (it for kind in kinds for it in missed if isinstance(it, kind))
        if step := next((it for it in steps if it.gives_rows or isinstance(it, nodes.Value)), None):
            where = f" on {url}" if (url := self._steps[step].url) else ""
            return (
                step.place,
                f"{shown(source) if (source := _selector(step)) else f'<{step.tag}>'} matches nothing{where}",
            )
        return None

    def lines(self, flow: nodes.Flow) -> Iterator[str]:
        """The login comes first, as it runs. Its values are secrets."""
        login = list(flow.login.walk())[1:] if flow.login else []
        rows = [self._cells(it, it in login) for it in (*login, *list(flow.walk())[1:])]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _cells(self, step: nodes.Step, is_secret: bool) -> list[str]:
        own = self._steps[step]
        words = f"<{step.tag}>", getattr(step, "name", None), _short(_selector(step))
        unit = next((unit for kind, unit in _UNITS if isinstance(step, kind)), None)
        return [
            os.path.basename(step.place),
            "  " * (step.depth - 1) + " ".join(filter(None, words)),
            f"ran {own.runs:,}" if own.runs else "never ran",
            counted(own.matches, unit) if unit and own.runs else "",
            "" if is_secret else _short(own.sample),
        ]


def _selector(step: nodes.Step) -> str:
    """The first of a step's expressions is what it seeks."""
    texts = (
        getattr(it, "source", None) or getattr(getattr(it, "path", None), "name", "") for it in step.parts()
    )
    return next(filter(None, texts), "")


def _short(text: str) -> str:
    return excerpt(" ".join(redact_all(text).split()), _TEXT_LENGTH)
