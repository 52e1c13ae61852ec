"""What a flow expects of its whole output: `<expect>` directly in `<flow>`, and that it finds something."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from scrapy_nary.flow import nodes
from scrapy_nary.flow.errors import shown
from scrapy_nary.flow.expressions.variables import as_text, is_blank
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import Count, Event, Problem, Task, digest, encode
from scrapy_nary.flow.trace import Trace
from scrapy_nary.wording import counted

OUTPUT_CAUSES = ("expect/unique", "expect/min_rows", "expect/filled", "no_rows")
_EXAMPLE_COLUMNS = 3


class OutputExpectations:
    """Rows are tested as the flow gives them, before any pipeline."""

    def __init__(self, flow: nodes.Flow, memory: Memory, trace: Trace) -> None:
        self._flow, self._memory, self._trace = flow, memory, trace
        self._steps = flow.expectations
        self._may_be_empty = any(step.min_rows == 0 for step in self._steps)

    def see(self, task: Task, rows: Sequence[dict[str, Any]]) -> Iterator[Event]:
        for step in self._steps:
            for number, row in enumerate(rows):
                for column in step.filled:
                    if any(map(is_blank, _values_at(row, column))):
                        self._memory.claim(_null_stat(step, column), _example(row))
                        yield Count(_null_stat(step, column))
                values = [_key_at(row, column) for column in step.unique]
                is_all_null = all(map(is_blank, values))  # Nulls are not equal.
                if not (
                    is_all_null
                    or self._memory.claim(digest(step.address, encode(values)), f"{task.id}/{number}")
                ):
                    example = _example(dict(zip(step.unique, values, strict=True)))
                    yield Problem("expect/unique", step.place, f"more than one row has {example}")

    def finish(self, counts: Counter[str]) -> Iterator[Problem]:
        """`counts` are those of the whole crawl."""
        rows = max(counts["rows/found"], counts["rows"])
        for step in self._steps:
            if step.min_rows is not None and counts["rows"] < step.min_rows:
                message = f"there are fewer than min-rows={step.min_rows}: {counted(counts['rows'], 'row')}"
                yield Problem("expect/min_rows", step.place, message)
            for column in step.filled:
                nulls = counts[stat := _null_stat(step, column)]
                if 100 * (rows - nulls) < step.percentage * rows:
                    example = self._memory.owner(stat)
                    share = f"{nulls:,} of {counted(rows, 'row')}"
                    message = f"{column!r} is null in {share}, as in the row with {example}"
                    yield Problem(f"expect/filled/{column}", step.place, message)
        place, miss = self._trace.first_miss(self._flow) or (self._flow.place, "")
        if self._found_nothing(counts, rows):
            advice = 'if the pages are right and may have none, add <expect min-rows="0"/>'
            cause = miss and f"{miss}, and "
            yield Problem("no_rows", place, f"{cause}no page had any of the flow's rows or values; {advice}")
        elif miss and self._flow.gives_rows and not (rows or counts["once/skipped"]):
            yield Problem("no_match", place, f"{miss}, and the flow gives no rows", fails=False)

    def _found_nothing(self, counts: Counter[str], rows: int) -> bool:
        if self._may_be_empty or counts["skipped"] or not (self._flow.gives_rows and counts["pages"]):
            return False
        return counts["pages/empty"] > 0 == counts["pages/filled"] if rows else not counts["once/skipped"]


def _values_at(value: Any, path: str) -> list[Any]:
    """A column's value, or for a path such as ``lines.price``, that of each member of a nested list."""
    if isinstance(value, list):
        return [found for member in value for found in _values_at(member, path)]
    if not isinstance(value, dict):
        return [None]
    if path in value:
        return [value[path]]
    key = next((key for key in value if path.startswith(f"{key}.")), None)
    return [None] if key is None else _values_at(value[key], path[len(key) + 1 :])


def _key_at(row: dict[str, Any], path: str) -> Any:
    values = _values_at(row, path)
    return values[0] if len(values) == 1 else values


def _null_stat(step: nodes.ExpectRows, column: str) -> str:
    return f"expect/{step.address}/nulls/{column}"


def _example(row: dict[str, Any]) -> str:
    cells = [f"{column} {shown(as_text(value))}" for column, value in row.items() if not is_blank(value)]
    return ", ".join(cells[:_EXAMPLE_COLUMNS]) or "no value at all"
