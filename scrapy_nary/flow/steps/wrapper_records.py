"""The element of each row that a wrapper found, for the steps beside it to read."""

from collections import Counter
from itertools import chain
from pathlib import Path

from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Extracted, digest
from scrapy_nary.page.document import Element


def record_parts(run: TaskRun, wrapper_path: Path, found: Extracted) -> list[list[Element]]:
    """The widest element around a row's seed that holds no other, and its siblings with the row's own values.

    A page that is one record is whole.
    """
    from scrapy_nary.page.view import View  # A flow with no wrapper does not load these.
    from scrapy_nary.wrapper import extraction

    wrapper, memory, key = found.wrapper, run.crawl.memory, digest("record", wrapper_path.name)
    if len(found.rows) == 1 and wrapper.profile and wrapper.profile.is_detail:
        return [[found.document.root]]
    records = extraction.run(wrapper.cascades, View(extraction.parse_for(wrapper.cascades, found.document)))
    paths = {it.seed: [it.seed, *it.seed.iterancestors()] for it in records}
    seeds_below = Counter(it for path in paths.values() for it in path)
    parts, levels = [], []
    for record in records:
        path, hits = paths[record.seed], zip(record.hits, wrapper.cascades[0].stages, strict=True)
        around = [[it.element, *it.element.iterancestors()] for it, stage in hits if it and not stage.shared]
        if len(paths) > 1:
            levels.append(level := max(sum(seeds_below[it] == 1 for it in path) - 1, 0))
        else:  # As wide as on other pages, or else just wide enough for the row's own values.
            narrowest = next((n for n, it in enumerate(path) if all(it in each for each in around)), 0)
            level = int(memory.owner(key) or narrowest)
        main = path[: level + 1][-1]
        beside = (it for it in chain(*around) if it.getparent() is main.getparent() and not seeds_below[it])
        parts.append(list(dict.fromkeys([main, *beside])))
    if levels:
        memory.claim(key, str(min(levels)))
    return parts


def listed(parts: list[list[Element]]) -> list[Element]:
    """The parts of the records, and whatever stands between them."""
    own = set(chain(*parts))
    found = [it for it in own if it.getparent() is None]
    for parent in {it.getparent() for it in own} - {None}:
        children = list(parent.iterchildren("*"))
        places = [index for index, it in enumerate(children) if it in own]
        found += children[places[0] : places[-1] + 1]
    return found
