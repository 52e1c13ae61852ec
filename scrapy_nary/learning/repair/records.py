"""Which records of a draft are wanted. The rest are headers, or lists of other things that look alike."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from statistics import fmean, median

from scrapy_nary.learning.repair.drafting import Draft
from scrapy_nary.learning.repair.pieces import Piece
from scrapy_nary.learning.repair.targets import Target
from scrapy_nary.wrapper.profile.texts import step
from scrapy_nary.wrapper.properties import stem

_WORST_TOTAL = -2.0
_POOR = 0.4  # A list of records that are worth less than this share of the main list's is another thing.
_CHANCE = 0.02


class Records:
    """`known[n]` is the known row, if any, that has most of the values of record n."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.keys = [
            {
                target: target.key(cell[0].value)
                for target, it in draft.choices.items()
                if (cell := it.cells[n])
            }
            for n in range(len(draft.pages))
        ]
        self.known = _known_rows(self.keys, list(draft.choices))
        floor = min(_WORST_TOTAL, median(draft.totals or [0]) + 2 * _WORST_TOTAL)
        required = [target for target in draft.choices if target.fill == 1 and not target.is_shared]
        likely = (
            [
                number
                for number, (total, keys) in enumerate(zip(draft.totals, self.keys, strict=True))
                if keys
                and total > floor
                and 2 * sum(it in keys for it in required) >= len(required) + bool(required)
            ]
            if len(draft.pages) > len(set(draft.pages))
            else [n for n, total in enumerate(draft.totals) if self.keys[n] and total > floor]
        )
        self.wanted = self._without_other_lists(likely)

    def _without_other_lists(self, numbers: list[int]) -> list[int]:
        if len(numbers) <= len(set(self.draft.pages)):
            return numbers
        lists = defaultdict(list)
        for number in numbers:
            lists[_container(self._first_piece(number))].append(number)
        main = max(lists.values(), key=lambda it: sum(self.draft.totals[n] for n in it))
        return sorted(n for it in lists.values() if it is main or self._is_like(it, main) for n in it)

    def _first_piece(self, number: int) -> Piece:
        choices = sorted(self.draft.choices.values(), key=lambda it: (it.target.is_shared, -it.target.fill))
        return next(choice.cells[number][0] for choice in choices if choice.cells[number])

    def _is_like(self, numbers: list[int], main: list[int]) -> bool:
        exact, main_exact = (fmean(self._is_exact(n) for n in it) for it in (numbers, main))
        if exact > main_exact / 2 > 0:
            return True
        if not exact and (1 - main_exact) ** len(numbers) < _CHANCE and len(numbers) > 2:
            return False
        if self._has_old_table(main[0]) and not self._has_old_table(numbers[0]):
            return False
        worth, main_worth = (fmean(self.draft.totals[n] for n in it) for it in (numbers, main))
        return worth > _POOR * main_worth - 1

    def _has_old_table(self, number: int) -> bool:
        """Whether the record is in a table with the header row that all had in training."""
        return any(
            clue in target.column.usual("table", 0.95)
            for target, choice in self.draft.choices.items()
            for piece in choice.cells[number]
            for clue in piece.clues["table"]
        )

    def _is_exact(self, number: int) -> bool:
        row = self.known[number]
        return row is not None and all(target.known[row] == key for target, key in self.keys[number].items())


def _container(piece: Piece) -> Hashable:
    """The same for the records of one list, and of the lists that are made like it."""
    line = list(islice(piece.place.element.iterancestors(), 30))
    ids = tuple(stem(node.get("id", "")) for node in line[2:] if node.get("id"))
    return tuple(map(step, line[2:])), ids, *piece.clues["table"]


def _known_rows(records: Sequence[dict[Target, str]], targets: Sequence[Target]) -> list[int | None]:
    rows: dict[tuple[Target, str], list[int]] = defaultdict(list)
    for target in targets:
        for number, key in enumerate(target.known):
            rows[target, key].append(number)
    found: list[int | None] = []
    for keys in records:
        rarest = sorted(filter(None, (rows.get(pair) for pair in keys.items())), key=len)[:2]
        likely = dict.fromkeys(number for numbers in rarest for number in numbers[:200])
        agreed = Counter({n: sum(target.known[n] == key for target, key in keys.items()) for n in likely})
        found.append(next((n for n, count in agreed.most_common(1) if 2 * count >= len(keys)), None))
    return found
