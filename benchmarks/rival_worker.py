"""Trains and times one rival library. It runs in the rivals' environment, so it imports nothing of ours.

Both libraries learn columns, not rows. Each column gets the set-up that does best on the training pages,
a page is parsed once for all columns, and the columns are zipped into rows.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

ROUNDS = 2
SAMPLES = 3

Values = list[str]
Reader = Callable[[Any], Values]
Examples = Sequence[tuple[Any, Values]]


class Autoscraper:
    def __init__(self) -> None:
        from autoscraper import AutoScraper

        self.make = AutoScraper

    def parse(self, text: str) -> Any:
        return self.make._get_soup(html=text)

    def readers(self, examples: Examples) -> Iterator[Reader]:
        """Each learnt rule alone, matched exactly or by likeness."""
        learner = self.make()
        for soup, values in examples:
            learner._get_soup = lambda soup=soup, **_: soup
            learner.build(wanted_list=values[:SAMPLES], update=True)
        for rule in learner.stack_list:
            scraper = self.make([rule])
            yield partial(self._read, scraper.get_result_exact)
            yield partial(self._read, partial(scraper.get_result_similar, contain_sibling_leaves=True))
            yield partial(self._read, scraper.get_result_similar)

    @staticmethod
    def _read(method: Callable[..., Values], soup: Any) -> Values:
        return method(soup=soup, unique=False)


class Scrapely:
    def __init__(self) -> None:
        import scrapely

        self.library = scrapely

    def parse(self, text: str) -> Any:
        return self.library.HtmlPage(body=text)

    def readers(self, examples: Examples) -> Iterator[Reader]:
        """A template of each page, from its first values or from its first and last."""
        errors = self.library.template.AnnotationError
        for page, values in examples:
            for sample in dict.fromkeys(map(tuple, (values[:1], values[:2], values[:1] + values[1:][-1:]))):
                scraper = self.library.Scraper()
                with suppress(errors):
                    scraper.train_from_htmlpage(page, {"value": sample})
                    yield partial(self._read, scraper)

    @staticmethod
    def _read(scraper: Any, page: Any) -> Values:
        from w3lib.html import remove_tags, replace_entities

        records = scraper.scrape_page(page) or []
        return [
            replace_entities(remove_tags(value)) for record in records for value in record.get("value", [])
        ]


def fit(reader: Reader, examples: Examples) -> float:
    hits = size = 0
    for page, values in examples:
        got, wanted = (Counter("".join(value.split()) for value in each) for each in (reader(page), values))
        hits += (got & wanted).total()
        size += got.total() + wanted.total()
    return hits / size


def main() -> None:
    library = Autoscraper() if sys.argv[1] == "autoscraper" else Scrapely()
    order = json.load(sys.stdin)
    bodies = {page["path"]: Path(page["path"]).read_bytes() for part in order.values() for page in part}

    def parse(page: dict[str, Any]) -> Any:
        return library.parse(bodies[page["path"]].decode(page["encoding"], "replace"))

    trained = [(parse(page), page["rows"]) for page in order["train"]]
    readers: dict[str, Reader] = {}
    for column in next(rows[0] for _, rows in trained if rows):
        examples = [
            (page, values) for page, rows in trained if (values := [r[column] for r in rows if r[column]])
        ]
        readers[column] = max(
            library.readers(examples), key=partial(fit, examples=examples), default=lambda _: []
        )

    def extract(page: dict[str, Any]) -> list[dict[str, str | None]]:
        parsed = parse(page)
        columns = [read(parsed) for read in readers.values()]
        return [dict(zip(readers, values, strict=True)) for values in zip_longest(*columns)]

    start = time.process_time()
    found = [[extract(page) for page in order["test"]] for _ in range(ROUNDS)]
    json.dump([(time.process_time() - start) / ROUNDS / len(order["test"]), found[0]], sys.stdout)


if __name__ == "__main__":
    main()
