"""The element of each row that a wrapper found, for the steps beside it to read."""

from collections import Counter

from scrapy_nary.flow import nodes
from scrapy_nary.flow.task_run import TaskRun
from scrapy_nary.flow.tasks import Extracted, digest
from scrapy_nary.page.document import Element


def record_elements(run: TaskRun, wrapper_file: nodes.WrapperFile, found: Extracted) -> list[Element]:
    """The widest element around a row's seed that holds no other. A page that is one record is whole."""
    from scrapy_nary.page.view import View  # A flow with no wrapper does not load these.
    from scrapy_nary.wrapper import extraction

    wrapper, memory, key = found.wrapper, run.crawl.memory, digest("record", wrapper_file.path.name)
    if len(found.rows) == 1 and wrapper.profile and wrapper.profile.is_detail:
        return [found.document.root]
    records = extraction.run(wrapper.cascades, View(extraction.parse_for(wrapper.cascades, found.document)))
    paths = {it.seed: [it.seed, *it.seed.iterancestors()] for it in records}
    if len(paths) == 1:  # As wide as on other pages, or else just wide enough for the row's own values.
        [path], hits = paths.values(), zip(records[0].hits, wrapper.cascades[0].stages, strict=True)
        around = [
            {hit.element, *hit.element.iterancestors()} for hit, stage in hits if hit and not stage.shared
        ]
        narrowest = next((n for n, it in enumerate(path) if all(it in each for each in around)), 0)
        return [path[: int(memory.owner(key) or narrowest) + 1][-1]] * len(records)
    seeds_below = Counter(it for path in paths.values() for it in path)
    levels = [max(sum(seeds_below[it] == 1 for it in paths[record.seed]) - 1, 0) for record in records]
    if levels:
        memory.claim(key, str(min(levels)))
    return [paths[record.seed][level] for record, level in zip(records, levels, strict=True)]
