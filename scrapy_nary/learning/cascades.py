"""One seed candidate, made into a cascade and checked against every label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from scrapy_nary.learning.costs import Features, total
from scrapy_nary.learning.equal_columns import apart
from scrapy_nary.learning.filter_search import log_count
from scrapy_nary.learning.filter_tests import is_own
from scrapy_nary.learning.lookalikes import Lookalikes, LookalikeSorter
from scrapy_nary.learning.options import Labels
from scrapy_nary.learning.record_grades import RecordGrades
from scrapy_nary.learning.seed_candidates import Seeds
from scrapy_nary.learning.seed_filter import (
    ElementPool,
    learn_filter,
    names_seeds,
    not_banner,
    table_heading,
    typical,
)
from scrapy_nary.learning.seed_set import SeedSet
from scrapy_nary.learning.shifted_columns import in_their_places
from scrapy_nary.learning.similar_seeds import similar_elements
from scrapy_nary.learning.stages import LearntStage, StageLearner
from scrapy_nary.learning.training_set import LabelledRow, TrainingPage, TrainingSet
from scrapy_nary.page.document import Element
from scrapy_nary.page.grid import spans_rows
from scrapy_nary.wrapper.extraction import Record, fill, find_seeds, run
from scrapy_nary.wrapper.filters import ANY_TAG, PASS_ALL, Clause, bind
from scrapy_nary.wrapper.rules import Cascade, Seed
from scrapy_nary.wrapper.spans import is_spanning

_ROWS_A_SLIP = 20  # One wrong row in so many may be a slip, or a form that no rule can give.


@dataclass
class TrainingResult:
    """What some cascades make of the training pages."""

    records: dict[TrainingPage, list[Record]]
    matched: dict[LabelledRow, Record]
    missed: list[LabelledRow]
    unwanted: list[Record]  # Found, though the labels or the sorting of look-alikes rule them out.
    # Found, though the user rejected them, as no simple rule tells them from the rest. They are no faults.
    rejected: list[Record] = field(default_factory=list)

    @property
    def faults(self) -> int:
        return len(self.missed) + len(self.unwanted)

    def unmet(self, labels: Labels) -> int:
        """The wrong rows, or 0 if they are few. Unless labels are complete, unwanted rows are a guess."""
        faults = self.faults if labels == "complete" else len(self.missed)
        return faults if _ROWS_A_SLIP * faults > len(self.matched) else 0


@dataclass
class CascadeCandidate:
    """`features` are those of the seed; the stages have their own."""

    cascade: Cascade
    features: Features
    result: TrainingResult
    stages: Sequence[LearntStage]
    seeds: Seeds
    lookalikes: Lookalikes = field(default_factory=Lookalikes)

    @property
    def cost(self) -> float:
        empty = sum(not (page.is_labelled or found) for page, found in self.result.records.items())
        shown = {"cascade.rejected_kept": len(self.result.rejected), "cascade.empty_pages": empty}
        return total(self.features) + total(shown) + sum(learnt.cost for learnt in self.stages)


def check(training_set: TrainingSet, cascades: Sequence[Cascade], lookalikes: Lookalikes) -> TrainingResult:
    result = TrainingResult({}, {}, [], [])
    ruled_out = {*lookalikes.unwanted, *lookalikes.non_records}
    for page in training_set.pages:
        records = result.records[page] = run(cascades, page.view)
        matched = page.match(page.rows, records)
        result.matched.update(matched)
        result.missed += [row for row in page.rows if row not in matched]
        taken = {record.seed for record in matched.values()}
        left = [record for record in records if record.seed not in taken]
        if page.is_labelled and (training_set.labels == "complete" or not page.rows):
            result.unwanted += left
        else:
            rejected = {record.seed for record in page.match(page.rejected, left).values()}
            result.unwanted += [it for it in left if it.seed in ruled_out and page.is_labelled]
            result.rejected += [it for it in left if it.seed in rejected and it.seed not in ruled_out]
    return result


def learn_stages(seed_set: SeedSet) -> list[LearntStage]:
    """Each column by itself. The final ones are then chosen again, beside one another."""
    learner = StageLearner(seed_set)
    stages = {name: learner.learn(name) for name in seed_set.training_set.columns}
    seed_set.training_set.steps += sum(it.steps for it in stages.values())
    if not seed_set.is_final:
        return list(stages.values())
    firsts = {name: it.stage.routes[0] for name, it in stages.items() if it.ranked}
    for name in firsts:
        beside = {other: route for other, route in firsts.items() if other != name}
        stages[name] = learner.stage(name, stages[name].ranked, beside)
    return in_their_places(learner.results, apart(learner, list(stages.values())))


def learn_whole_page(training_set: TrainingSet) -> CascadeCandidate:
    """The cascade for pages that are one record each."""
    seeds = {row: row.page.view.document.root for row in training_set.sample}
    bounds = {
        page: [page.view.document.root] for page in training_set.pages if page.rows or not page.is_labelled
    }
    stages = learn_stages(SeedSet(training_set, seeds, bounds))
    cascade = whole_page_cascade(seeds, training_set.columns, stages)
    result = check(training_set, [cascade], Lookalikes())
    while result.unwanted and all(cascade.min_own_values < len(row.filled) for row in seeds):
        cascade = replace(cascade, min_own_values=cascade.min_own_values + 1)
        result = check(training_set, [cascade], Lookalikes())
    return CascadeCandidate(cascade, {}, result, stages, seeds)


def whole_page_cascade(seeds: Seeds, columns: Sequence[str], learnt: Sequence[LearntStage]) -> Cascade:
    """A page with far fewer values than any record had is some other page."""
    fewest = min(sum(name in row.filled for name in columns) for row in seeds)
    stages = tuple(replace(it.stage, shared=False) for it in learnt)
    return Cascade(Seed(), stages, fewest // 3 + 1)


def cascade_for(
    training_set: TrainingSet, seeds: Seeds, learnt: Sequence[LearntStage], likely: Lookalikes | None = None
) -> Cascade:
    """For seeds that are known to be all that the pages have, but for any that are `likely`."""
    stages = tuple(it.stage for it in learnt)
    labelled = {seed: row.page for row, seed in seeds.items()}
    tags, paths = (
        {it.tag for it in labelled},
        {page.index.signature(it).path for it, page in labelled.items()},
    )
    similar = {
        page: [it for it in page.index.elements if it.tag in tags and page.index.signature(it).path in paths]
        for page in training_set.pages
    }
    records = [
        it
        for page, found in similar.items()
        if not labelled.keys() >= set(found)
        for it in fill(stages, found, page.view)
    ]
    own = [number for number, stage in enumerate(stages) if not stage.shared]
    harmless = {it.seed for it in records if not any(it.hits[number] for number in own)}
    _, seed = _learn_seed(training_set, labelled, likely or Lookalikes(), harmless, Cascade(Seed(), stages))
    return Cascade(seed, stages, min(len(own), 1))


def learn_records(training_set: TrainingSet, seeds: Seeds) -> CascadeCandidate:
    """The cascade whose seeds are like `seeds`."""
    current = _learn_cascade(training_set, seeds, similar_elements(training_set, seeds))
    had_strays = current.lookalikes.non_records or current.lookalikes.unwanted
    is_poor = any(it.stage.routes and it.cost > training_set.options.overfit_margin for it in current.stages)
    if current.result.faults or is_poor or (had_strays and _has_bounded_scope(current.cascade)):
        current = (
            current if training_set.is_spent else relearnt(training_set, current, training_set.options.quick)
        )
    if not any(row in seeds and is_spanning(seeds[row], row.page.view) for row in current.result.missed):
        return current
    cascade = replace(current.cascade, each_slot=True)
    spread = replace(current, cascade=cascade, result=check(training_set, [cascade], current.lookalikes))
    return spread if spread.result.faults < current.result.faults else current


def relearnt(training_set: TrainingSet, current: CascadeCandidate, is_final: bool) -> CascadeCandidate:
    """The routes were learnt among guessed seeds. Now the seeds are known better."""
    matched = {row: record.seed for row, record in current.result.matched.items() if row in current.seeds}
    taken = set(matched.values())
    seeds = {
        row: matched.get(row, it) for row, it in current.seeds.items() if row in matched or it not in taken
    }
    bounds, non_records = {}, set()
    for page, records in current.result.records.items():
        known = {
            *find_seeds(current.cascade.seed, page.view),
            *(s for r, s in seeds.items() if r.page is page),
        }
        bounds[page] = sorted(known, key=page.index.number.__getitem__)
        non_records |= known.difference(it.seed for it in records)
    stages = learn_stages(SeedSet(training_set, seeds, bounds, is_final, non_records))
    cascade = replace(current.cascade, stages=tuple(learnt.stage for learnt in stages))
    result = check(training_set, [cascade], current.lookalikes)
    again = replace(
        current,
        cascade=cascade,
        result=result,
        stages=[it.without_unlabelled() for it in stages],
        seeds=seeds,
    )
    return again if result.faults <= current.result.faults else current


def _learn_cascade(
    training_set: TrainingSet, seeds: Seeds, bounds: dict[TrainingPage, list[Element]]
) -> CascadeCandidate:
    learnt = learn_stages(SeedSet(training_set, seeds, bounds, training_set.options.quick))
    stages = tuple(each.stage for each in learnt)
    draft = Cascade(Seed(), stages)
    records = {page: fill(stages, bounds[page], page.view) for page in training_set.pages}
    labelled, rejected = _labelled(training_set, seeds, records)
    grades = RecordGrades(training_set, stages, records, labelled)
    lookalikes = LookalikeSorter(grades).sort(rejected)
    learnt = [each.without_unlabelled() for each in learnt]  # Some of those seeds were no records.
    own = [number for number, stage in enumerate(stages) if not stage.shared]
    filled = {r.seed: sum(r.hits[n] is not None for n in own) for found in records.values() for r in found}
    least = min(1, *(filled[seed] for seed in labelled))
    harmless = {seed for seed, count in filled.items() if count < least}
    features, seed = _learn_seed(training_set, labelled, lookalikes, harmless, draft)
    if len(own) == 1:
        seed = replace(seed, filter=tuple((*clause, *not_banner(labelled)) for clause in seed.filter))
    fewest = min(len(stages) - grades.records[seed].hits.count(None) for seed in labelled)
    enough = max(2, fewest) if len(stages) > 1 else 0
    wanted = labelled | {seed: grades.pages[seed] for seed in lookalikes.wanted}
    usual = typical(training_set, wanted) if enough else PASS_ALL
    features |= {
        "cascade.gaps": grades.gaps([it for it in lookalikes.wanted if grades.pages[it].is_labelled]),
        "cascade.no_own_value": not own,
        "cascade.value_seed": any(it.scope.kind == "self" for stage in stages for it in stage.routes[:1]),
        "cascade.spanning_seed": 0 < sum(map(spans_rows, wanted)) < len(wanted),
        "cascade.link_seed": seed.tag == "a",
        "cascade.break_seed": seed.tag == "br",
        "cascade.jumps": grades.jumps(lookalikes.wanted),
        "cascade.unasked_exclusions": 0 if rejected else len(lookalikes.exclusions),
    }
    # Seeds that the labels account for in full are likeliest. Failing that, the more the better.
    if any(grades.pages[it].is_labelled for it in lookalikes.wanted):
        alike = len(grades.like_labelled(lookalikes.wanted))
        features |= {
            "cascade.partial_labels": 1,
            "cascade.many_partial_labels": len(labelled) >= 8,
            "cascade.more_records": math.log2(1 + alike / len(labelled)),
            "cascade.unlike_share": 1 - alike / len(lookalikes.wanted),
        }
    if not any(stage.shared for stage in stages):
        seed = replace(seed, table_heading=table_heading(training_set, wanted))
    cascade = Cascade(seed, stages, least, enough, usual)
    return CascadeCandidate(
        cascade, features, check(training_set, [cascade], lookalikes), learnt, seeds, lookalikes
    )


def _labelled(
    training_set: TrainingSet, seeds: Seeds, records: dict[TrainingPage, list[Record]]
) -> tuple[dict[Element, TrainingPage], list[Element]]:
    """The seeds of all labelled rows, and of the rejected ones. A row's values may correct its seed."""
    labelled, rejected = {}, []
    for page in training_set.pages:
        by_seed = {record.seed: record for record in records[page]}
        mine = {row: seed for row, seed in seeds.items() if row.page is page}
        right = {row: seed for row, seed in mine.items() if not row.differences(page.values(by_seed[seed]))}
        taken = set(right.values())
        free = [record for record in records[page] if record.seed not in taken]
        others = page.match([row for row in page.rows if row not in right], free)
        found = mine | {row: record.seed for row, record in others.items()}
        labelled.update(dict.fromkeys(found.values(), page))
        free = [record for record in free if record.seed not in labelled]
        rejected += [record.seed for record in page.match(page.rejected, free).values()]
    return labelled, rejected


def _has_bounded_scope(cascade: Cascade) -> bool:
    return any(route.scope.kind in ("after", "before") for stage in cascade.stages for route in stage.routes)


def _learn_seed(
    training_set: TrainingSet,
    labelled: dict[Element, TrainingPage],
    lookalikes: Lookalikes,
    harmless: set[Element],
    draft: Cascade,
) -> tuple[dict[str, float], Seed]:
    """`harmless` elements give no row, so the filter may let them by unless seeds bound the scopes."""
    first, page = next(iter(labelled.items()))
    tree, exclusions = page.index.tree_of(first), tuple(lookalikes.exclusions)
    labelled = {seed: page for seed, page in labelled.items() if page.index.tree_of(seed) == tree}
    tags = {seed.tag for seed in labelled}
    tag = tags.pop() if len(tags) == 1 else ANY_TAG
    pool = ElementPool(
        training_set,
        {
            element: page
            for page in training_set.pages
            for element in filter(bind((exclusions,), page.view) or _always, page.view.tree(tree).iter(tag))
        },
    )
    bounded = _has_bounded_scope(draft)
    shared = {route.scope.kind for stage in draft.stages if stage.shared for route in stage.routes}
    is_cross = tag == "td" and "column" in shared and bool(shared & {"within", "row"})
    judged = {*labelled, *lookalikes.wanted}
    others = [element for element in pool.elements if element not in judged]
    known = {*lookalikes.non_records, *lookalikes.unwanted}
    # What an unlabelled page has beside its records is only a guess, and must not narrow the filter.
    unwanted = [e for e in others if (bounded or e not in harmless) and pool.elements[e].is_labelled]
    unwanted.sort(key=lambda element: element not in known)
    likely, stray = pool.mask(lookalikes.wanted), pool.mask(others)
    by_page = [
        pool.mask(e for e, its in pool.elements.items() if its is page)
        for page in training_set.pages
        if not page.is_labelled
    ]
    is_named = tree == "json" or page.view.document.is_xml

    def clause_features(mask: int, clause: Clause) -> Features:
        return {
            "seed_filter.lookalikes_lost": log_count(likely & ~mask),
            "seed_filter.others_passed": min(log_count(stray & mask), 4),
            "seed_filter.empty_pages": sum(not mask & it for it in by_page if it),
            "seed_filter.unnamed": not (is_named or names_seeds(clause)),
            # In a cross table a cell's class tells its value's sign or state, and the others are wanted too.
            "seed_filter.class_in_cross_table": is_cross
            and any(is_own(test, "class") and not test.negated for test in clause),
        }

    scored = learn_filter(pool, labelled, unwanted, clause_features)
    # Only a common tag is on a page with no records, so among seeds such a page counts by its rows.
    features = {**scored.features, "seed_filter.empty_pages": 0}
    return features, Seed(tag, tuple((*clause, *exclusions) for clause in scored.filter), tree)


def _always(element: Element) -> bool:
    return True
