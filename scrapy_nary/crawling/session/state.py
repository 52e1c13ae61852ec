"""What a site's session holds now, and so which requests may be sent together.

A site may keep a search, a currency or the reader's place in the session. Tasks say what they rely on
(`flow.session.prerequisites`). Two tasks are rivals where their paths part, as under two searches.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from scrapy_nary.flow.session.prerequisites import Prerequisite, SessionUse

# A step is trusted once this many of its pages have led to links, and no two of them mostly to the same.
_PAGES_TO_TRUST = 8
_LINKS_COMPARED = 20

Path = tuple[Prerequisite, ...]


@dataclass
class _StepEvidence:
    """Whether later requests rely on what the requests of one step leave in the session."""

    is_known: bool = False
    is_proven: bool = False
    may_choose: bool = False
    is_redirected: bool = False
    links: dict[str, set[str]] = field(default_factory=dict)
    sharing: set[str] = field(default_factory=set)  # The pages that have most of another's links.

    @property
    def is_trusted(self) -> bool:
        return not (self.is_proven or self.sharing or self.may_choose) and len(self.links) > _PAGES_TO_TRUST

    @property
    def goes_alone(self) -> bool:
        return not self.is_known or self.is_proven or (bool(self.links) and not self.is_trusted)

    def add_link(self, page: str, link: str) -> None:
        if page not in self.links and len(self.links) > _PAGES_TO_TRUST:
            return
        own = self.links.setdefault(page, set())
        if len(own) < _LINKS_COMPARED and link not in own:
            own.add(link)
            others = (links for links in self.links.values() if links is not own)
            is_sharing = any(2 * len(own & links) > min(len(own), len(links)) for links in others)
            self.sharing = self.sharing | {page} if is_sharing else self.sharing - {page}


@dataclass
class _Running:
    use: SessionUse
    had_rival: bool = False


class SessionState:
    """`key` tells one running task from another."""

    def __init__(self) -> None:
        self._current: dict[str, Path] = {}
        self._positions: dict[str, int] = {}
        self._running: dict[int, _Running] = {}
        self._steps: dict[int, _StepEvidence] = defaultdict(_StepEvidence)

    def forget(self) -> None:
        """A new session has begun."""
        self._current.clear()
        self._positions.clear()

    def note(self, use: SessionUse, link: str | None) -> None:
        """Learn from a task that has been made, or taken from the store. `link` is its request's address."""
        if use.sets:
            own = self._steps[use.path[-1].step]
            own.is_known |= not use.is_cautious
            own.may_choose = use.may_choose
        if use.surely:
            self._steps[use.path[use.surely - 1].step].is_proven = True
        if use.needs and link:
            page = use.path[use.needs - 1]
            self._steps[page.step].add_link(page.task, link)

    def must_wait(self, use: SessionUse) -> bool:
        for other in self._running.values() if use.path else ():
            if (pair := _parting(use, other.use)) and any(self._steps[it.step].goes_alone for it in pair):
                return True
        return False

    def lacks(self, use: SessionUse) -> list[Path]:
        """The paths whose last requests must be made again first, the shortest first."""
        needs = use.needs
        while needs > use.surely and self._steps[use.path[needs - 1].step].is_trusted:
            needs -= 1
        held = len(_shared(self._current.get(use.host, ()), use.path))
        return [use.path[:length] for length in range(held + 1, needs + 1)]

    def is_misplaced(self, use: SessionUse) -> bool:
        """Whether the site's place in a chain of pages may not be where the task left it."""
        return use.position is not None and (
            self._positions.get(use.position[0]) != use.position[1] or bool(self.lacks(use))
        )

    def is_cacheable(self, use: SessionUse) -> bool:
        """The HTTP cache knows a request by its address and body alone."""
        is_proven = use.needs > 0 and bool(self._steps[use.path[use.needs - 1].step].sharing)
        is_redirected = use.sets and self._steps[use.path[-1].step].is_redirected
        return not (use.position or use.surely or is_proven or is_redirected)

    def hold(self, host: str, path: Path) -> None:
        self._current[host] = path

    def begin(self, key: int, use: SessionUse) -> None:
        running = _Running(use)
        for other in self._running.values() if use.path else ():
            if _parting(use, other.use):
                running.had_rival = other.had_rival = True
        self._running[key] = running
        if use.position:
            self._positions.pop(use.position[0], None)
        current = self._current.get(use.host, ())
        if use.path and (shared := _shared(current, use.path)) != use.path:
            self._current[use.host] = shared

    def is_mixed(self, key: int, address: str, *, is_cached: bool) -> bool:
        """A response came from an `address` that shows what the session holds. Was that a rival's doing?"""
        running = self._running[key]
        if not running.use.sets:
            return False
        own = running.use.path[-1]
        evidence = self._steps[own.step]
        evidence.add_link(own.task, address)
        evidence.is_redirected = True
        return is_cached or (running.had_rival and not evidence.is_trusted)

    def end(self, key: int, children: Iterable[tuple[SessionUse, str | None]], *, is_answered: bool) -> None:
        """`is_answered`: the site itself has given the task's page."""
        running = self._running.pop(key)
        use = running.use
        for child, link in children:
            self.note(child, link)
            if child.position and is_answered:
                self._positions[child.position[0]] = child.position[1]
        if use.sets and is_answered and not running.had_rival:
            self._current[use.host] = use.path

    def has_finished(self, use: SessionUse) -> None:
        """A task of this step has shown what comes after it."""
        if use.sets:
            self._steps[use.path[-1].step].is_known = True


def _shared(path: Path, other: Path) -> Path:
    length = next(
        (index for index, pair in enumerate(zip(path, other, strict=False)) if pair[0] != pair[1]), len(other)
    )
    return path[:length]


def _parting(use: SessionUse, other: SessionUse) -> tuple[Prerequisite, Prerequisite] | None:
    if use.host != other.host:
        return None
    return next((pair for pair in zip(use.path, other.path, strict=False) if pair[0] != pair[1]), None)
