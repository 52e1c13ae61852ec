"""The first few pages of each step on each host, by which its later pages are judged."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TypeVar

from cachetools import LRUCache

from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.wrong_pages.structure import Structure

MOST_SAMPLES = 5
_CACHED_GROUPS = 1000

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class PageSample:
    """A page, and what the steps found on it. `url` has marks for its secrets.

    `is_plain_get`: that address alone gave it. `has_rivals`: a step that reads one value has several matches.
    `is_titled`: its heading or values have the words of its link. If it `lacks_label`, they are nowhere.
    A `redirect` led to the "same" page, "up" its path, to the same list "unfiltered", or elsewhere "away".
    `failures` are its words for one, such as "went wrong".
    """

    url: str
    step: int
    structure: Structure
    records: int
    filled: frozenset[str]
    missed: frozenset[str]
    is_empty: bool
    is_specific: bool
    once: frozenset[str]
    is_plain_get: bool
    redirect: str
    drops_query: bool
    has_rivals: bool
    is_titled: bool
    lacks_label: bool
    failures: frozenset[str] = frozenset()


class SampleGroup:
    """What most of some samples have in common."""

    def __init__(self, samples: Sequence[PageSample]) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    @cached_property
    def template(self) -> frozenset[int]:
        return self._in_most(sample.structure.template for sample in self.samples)

    @cached_property
    def parts(self) -> frozenset[int]:
        """Those of any sample."""
        return frozenset().union(*(sample.structure.parts for sample in self.samples))

    @cached_property
    def filled(self) -> frozenset[str]:
        return self._in_most(sample.filled for sample in self.samples)

    @cached_property
    def is_list(self) -> bool:
        return any(sample.records > 1 for sample in self.samples)

    def _in_most(self, sets: Iterable[Iterable[_T]]) -> frozenset[_T]:
        counts = Counter(member for members in sets for member in members)
        return frozenset(member for member, count in counts.items() if 2 * count > len(self.samples))


class Samples:
    """They are kept in the crawl's memory, so that a resume and other workers have them too."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._groups: LRUCache[object, SampleGroup] = LRUCache(_CACHED_GROUPS)

    def of(self, group: object) -> SampleGroup:
        usual = self._groups.get(group, SampleGroup(()))
        while len(usual) < MOST_SAMPLES and (text := self._memory.owner(_key(group, len(usual)))):
            usual = self._groups[group] = SampleGroup((*usual.samples, _from_json(text)))
        return usual

    def add(self, group: object, sample: PageSample) -> None:
        usual = self.of(group)
        if len(usual) < MOST_SAMPLES and sample not in usual.samples:
            self._memory.claim(_key(group, len(usual)), json.dumps(asdict(sample), default=sorted))


def _key(group: object, number: int) -> str:
    return digest("page sample", group, number)


def _from_json(text: str) -> PageSample:
    def with_sets(data: dict[str, object]) -> dict[str, object]:
        return {key: frozenset(value) if isinstance(value, list) else value for key, value in data.items()}

    data = json.loads(text, object_hook=with_sets)
    return PageSample(**{**data, "structure": Structure(**data["structure"])})
