"""What speaks against the texts that a draft has for a column: they may be those of a neighbour."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median

from scrapy_nary.drift.profile import path_digest
from scrapy_nary.page.grid import CELL_TAGS
from scrapy_nary.page.kinds import WORDS, fits
from scrapy_nary.page.labels import captions_of, column_headers, row_headers
from scrapy_nary.page.signature import step
from scrapy_nary.page.text import BLOCK_TAGS
from scrapy_nary.repair.candidates import TextCandidate
from scrapy_nary.repair.columns import RepairColumn
from scrapy_nary.repair.drafts import Draft
from scrapy_nary.wrapper.profile import digest

MOST = 0.6

_NAMES = {"header": column_headers, "row-header": row_headers, "caption": captions_of}
_MAX_SHARING = 4
_FEW_VALUES = 5
_LIKE = 1.0  # The score of a text that is clearly like the old values.


class Objections:
    """`users` is the number of records that have one of the `candidates`."""

    def __init__(
        self, draft: Draft, target: RepairColumn, candidates: Sequence[TextCandidate], users: int
    ) -> None:
        self.draft, self.target, self.candidates, self.users = draft, target, candidates, users
        self.scorer = draft.scorers[target]
        self.values = [target.items(candidate.value)[0] for candidate in candidates]
        self.content = median(map(self.scorer.content, self.values))
        if any(map(target.had, self.values)) and len(self.values) <= _FEW_VALUES:
            self.content = max(self.content, _LIKE)  # Two or three old values do not show what is usual.
        self.is_constant = len(set(self.values)) == 1 < len(target.values)

    def with_label(self) -> Iterator[str]:
        """Those that hold even if the values have the column's label."""
        target, scorer = self.target, self.scorer
        fitting = sum(fits(it, target.kinds) for it in self.values)
        is_named = self._most(scorer.named.__contains__)
        if (not fitting if is_named else 2 * fitting < len(self.values)) and self.content < _LIKE:
            yield "which is of another kind"
        is_odd = self.is_constant or self.content < _LIKE
        if self._most(lambda it: scorer.opens_with_template(it) or (is_odd and scorer.is_template(it.value))):
            yield "which begins with the template's own words"
        signs = {",", ";", "|"} - set(target.column.values.clues.get("first", ()))
        if self._most(lambda it: it.value[0] in signs):
            yield "which is only the rest of a text"
        is_heading = target.column.filled > 1.3 * target.column.places
        if self.users > _MAX_SHARING * len(self.candidates) and not is_heading:
            yield "which too many records would share"
        tags = {tag for it in self.candidates for line in it.clues["tags"] for tag in line.split("<")[:2]}
        is_moved = tags.isdisjoint(target.column.clues.get("tag", tags)) and self._do_others_keep("tags")
        has_old_markup = any(_keeps(family, target, self.candidates) for family in ("tags", "name"))
        if not has_old_markup and self.content < (_LIKE if is_moved else 0) and self._do_others_keep("tags"):
            yield "which is in other markup, though that of the other columns is as it was"
        is_away = is_moved or (self.content < 0 and self._do_others_keep("below"))
        if target.profile.is_detail and self._has_lost("below") and is_away:
            yield "which is in another part of the page, though the other columns are where they were"
        if self.content < 0 and not target.is_list and self._most(self._may_have_moved_up):
            yield "which is one of several like items, and may only have taken the place of the first"
        if self.content < -4:
            yield "which is too unlike them"

    def without_label(self) -> Iterator[str]:
        yield from self.with_label()
        target, scorer, profile = self.target, self.scorer, self.target.profile
        setting = median(map(scorer.setting, self.candidates))
        if self.content < -2 or median(map(scorer.gain, self.candidates)) < -1:
            yield "which is too unlike them"
        if self._most(self._has_another_label):
            yield "which has the label of something else"
        paths = profile.other_paths - profile.record_paths
        if self._most(lambda it: path_digest(it.place.element) in paths):
            yield "which stands where the old pages had something else"
        if self._have_lost_a_mark():
            yield "which does not begin or end as they all did"
        is_astray = all(self._has_lost(it) and self._do_others_keep(it) for it in ("above", "below"))
        if (setting < 1 and self._do_others_keep("below")) if self._is_a_neighbour_gone() else is_astray:
            yield "which is not beside the words that stood by them"
        if target.labels and setting < (0 if profile.is_detail else -1):
            yield "which is neither under the old label nor in the old place"
        if self._most(target.is_newly_cut):
            yield "which is only a part of another text"
        was_title = profile.is_detail and target.column.usual("in-title", 0.9)
        if was_title and not any(it.clues["in-title"] for it in self.candidates):
            yield "which is not in the page's title, as they were"
        if self.is_constant and len(self.values) > 2 and self.content < _LIKE:
            yield "which is the same everywhere"

    def _most(self, holds: Callable[[TextCandidate], bool]) -> bool:
        return sum(map(holds, self.candidates)) >= MOST * len(self.candidates)

    def _has_another_label(self, candidate: TextCandidate) -> bool:
        """Whether a text of the old template names it. The profile has no long headers, and no captions."""
        target, page = self.target, candidate.page
        if target.labels and not page.template_labels.isdisjoint(candidate.clues["label"]):
            return True
        asked = {test.property for it in target.routes for test in it.filter[0] if not test.negated}
        ways = (read for name, read in _NAMES.items() if any(it.startswith(name) for it in asked))
        texts = (text for read in ways for text in read(candidate.place.element, page.view))
        return any(digest(it) in page.profile.texts for it in texts)

    def _may_have_moved_up(self, candidate: TextCandidate) -> bool:
        """Whether it follows an empty element of its kind, or leads a list under one label."""
        item, spans = candidate.place.element, candidate.page.index.spans
        while (parent := item.getparent()) is not None and spans[parent] == spans[item]:
            item = parent
        if parent is None or candidate.place.attribute or item.tag in CELL_TAGS:
            return False
        before, after = (next(item.itersiblings(item.tag, preceding=it), None) for it in (True, False))
        if before is not None:
            return (
                spans[before][0] == spans[before][1]
                and item.tag in BLOCK_TAGS
                and before.find(".//img") is None
            )
        return bool(self.target.labels) and after is not None and step(after) == step(item)

    def _have_lost_a_mark(self) -> bool:
        """Whether many old names all shared their first or last letters, and no new one has those."""
        summary, clues = self.target.column.values, self.scorer.background.content_clues
        if self.target.column.kinds != (WORDS,) or len(self.target.values) <= _FEW_VALUES:
            return False
        return any(
            clue and count == summary.size and all(clue not in clues(it)[family] for it in self.values)
            for family in ("opening", "ending")
            for clue, count in summary.clues.get(family, {}).items()
        )

    def _is_a_neighbour_gone(self) -> bool:
        """Whether the pages have lost the template's words that stood above the old values, or below."""
        column, counts = self.target.column, self.scorer.background.counts
        return any(
            word not in counts[side] for side in ("above", "below") for word in column.usual(side, 0.9)
        )

    def _has_lost(self, family: str) -> bool:
        return bool(self.target.column.usual(family, 0.9)) and not _keeps(
            family, self.target, self.candidates
        )

    def _do_others_keep(self, family: str) -> bool:
        """Whether the change left this family of clues to most of the other columns."""
        others = [it for it in self.draft.choices.values() if it.target is not self.target]
        return sum(_keeps(family, it.target, it.candidates) for it in others) > MOST * len(others)


def _keeps(family: str, target: RepairColumn, candidates: Sequence[TextCandidate]) -> bool:
    old = target.column.clues.get(family, {}).keys()
    return sum(not old.isdisjoint(it.clues[family]) for it in candidates) >= MOST * len(candidates)
