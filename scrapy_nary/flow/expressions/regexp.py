"""Regular expressions that cannot hold up a crawl."""

import re
from collections.abc import Callable
from typing import Any

import regex

from scrapy_nary.flow.errors import StepError, shown

MAX_SECONDS = 2
MAX_REPEATS = 100_000  # `regex` writes counted repeats out in full when it compiles them.

_COUNTED = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{(\d{1,18})(?:,\d*)?\}|.", re.DOTALL)


class Pattern:
    references = ()

    def __init__(self, source: str) -> None:
        self.source = source
        if _written_out(source) > MAX_REPEATS:
            raise StepError(f"the regexp {shown(source)} repeats more than the limit of {MAX_REPEATS} times")
        try:
            self._compiled = regex.compile(source)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise StepError(f"bad regexp {shown(source)}: {error}") from error

    def found_in(self, text: str) -> bool:
        return self._timed(self._compiled.search, text) is not None

    def matches(self, text: str, *, every: bool) -> list[str]:
        """For each match, its first group that took part, or all of it if the pattern has no group."""
        if every:
            found = self._timed(
                lambda text, timeout: list(self._compiled.finditer(text, timeout=timeout)), text
            )
        else:
            found = filter(None, [self._timed(self._compiled.search, text)])
        if not self._compiled.groups:
            return [match[0] for match in found]
        return [next((group for group in match.groups() if group is not None), "") for match in found]

    def replace(self, text: str, replacement: str) -> str:
        try:
            return self._timed(self._compiled.sub, replacement, text)
        except (regex.error, IndexError) as error:
            raise StepError(f"bad replacement {shown(replacement)}: {error}") from error

    def check_replacement(self, replacement: str) -> None:
        """Try it on a pattern that has the same groups and always matches."""
        names = {number: name for name, number in self._compiled.groupindex.items()}
        groups = range(1, self._compiled.groups + 1)
        Pattern("".join(f"(?P<{names[n]}>)" if n in names else "()" for n in groups)).replace("", replacement)

    def _timed(self, function: Callable[..., Any], *arguments: str) -> Any:
        try:
            return function(*arguments, timeout=MAX_SECONDS)
        except (TimeoutError, MemoryError) as error:
            raise StepError(
                f"the regexp {shown(self.source)} ran past the limit of {MAX_SECONDS} seconds; "
                "avoid a repeat inside a repeat, or narrow its text with source=",
                "regexp_time",
            ) from error


def _written_out(source: str) -> int:
    """About how long the pattern is once each ``{n}`` is written out."""
    sizes, last = [0], 0
    for match in _COUNTED.finditer(source):
        if match[0] == "(":
            sizes.append(0)
            continue
        if match[1]:
            last *= max(int(match[1]) - 1, 0)
        else:
            last = sizes.pop() if match[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
    return sum(sizes)
