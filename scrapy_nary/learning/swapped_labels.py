"""Label files in which two columns have one another's header."""

from collections.abc import Sequence
from itertools import combinations

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.stages import LearntStage
from scrapy_nary.learning.training_set import TrainingPage, TrainingSet
from scrapy_nary.page.signature import Signature


def require_same_headers(training_set: TrainingSet, stages: Sequence[LearntStage]) -> None:
    """Values may change places on a site too, so only columns that no one route gives are suspected."""
    pairs = zip(training_set.columns, stages, strict=True)
    columns = [name for name, it in pairs if it.errors or it.features.get("stage.extra_route")]
    pages = [it for it in training_set.pages if len(it.sample) > 1]
    for one, other in combinations(columns, 2):
        for first, second in combinations(pages, 2):
            ones, others = _markup(first, one), _markup(first, other)
            if ones.isdisjoint(others) and ones & _markup(second, other) and others & _markup(second, one):
                raise TrainingError(
                    f"{first.sample[0].label.place}: has {one!r} and {other!r} the other way round from "
                    f"{second.sample[0].label.place}; swap these two headers in one of the files"
                )


def _markup(page: TrainingPage, column: str) -> set[Signature]:
    """That in which all of the page's labels of a column are written."""
    values = [row.filled[column] for row in page.sample if column in row.filled]
    found = [{page.index.signature(place.element) for place in it.locations} for it in values]
    return set.intersection(*found) if found else set()
