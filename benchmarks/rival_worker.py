"""Trains and times one rival library. It runs in the rivals' environment, so it imports nothing of ours.

Both libraries learn columns, not rows. Each column gets the set-up that does best on the training pages,
a page is parsed once for all columns, and the columns are zipped into rows.
"""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

ROUNDS = 2
SAMPLES = 3
PLACES = 4
RUNS = (slice(1), slice(2), slice(3), slice(6), slice(1, 3), slice(1, 5), slice(2, 10))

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
        """Templates that mark a run of values in each place they stand: alone, then the best two."""
        scrapers = [
            [self.library.Scraper([self.parse(text)]) for text in self._templates(page.body, values)]
            for page, values in examples
        ]
        best = [max(each, key=lambda it: fit(partial(self._read, it), examples)) for each in scrapers if each]
        both = self.library.Scraper([scraper._templates[0] for scraper in best])
        return (partial(self._read, scraper) for scraper in ([*best, both] if best else []))

    def _templates(self, text: str, values: Values) -> Iterator[str]:
        for sample in dict.fromkeys(tuple(values[part]) for part in RUNS if values[part]):
            for first in islice(self._pattern(sample[0]).finditer(text), PLACES):
                places = [first]
                for value in sample[1:]:
                    places += filter(None, [self._pattern(value).search(text, places[-1].end())])
                yield reduce(self._marked, reversed(places), text)

    @staticmethod
    def _pattern(value: str) -> re.Pattern[str]:
        words = (re.escape(word).replace(r"\&", "&(?:amp;)?") for word in value.split())
        return re.compile(r"(?:\s|&nbsp;|<[^<>]*>)+".join(words))

    @staticmethod
    def _marked(text: str, place: re.Match[str]) -> str:
        """Annotate an attribute, an element or a part of a text, as the library's own editor does."""
        before, value, after = text[: place.start()], place[0], text[place.end() :]

        def mark(source: str, **more: bool) -> str:
            note = json.dumps({"annotations": {source: "value"}, **more}).replace('"', "&quot;")
            return f' data-scrapy-annotate="{note}"'

        if attribute := re.search(r"""\s([\w-]+)\s*=\s*["']?$""", before[-50:]):
            at = len(before) - len(attribute[0])
            return text[:at] + mark(attribute[1].lower()) + text[at:]
        if (tag := re.search(r"<\w[^<>]*(>\s*)$", before[-500:])) and after.lstrip().startswith("</"):
            at = len(before) - len(tag[1])
            return text[:at] + mark("content") + text[at:]
        return f"{before}<ins{mark('content', generated=True)}>{value}</ins>{after}"

    @staticmethod
    def _read(scraper: Any, page: Any) -> Values:
        from w3lib.html import remove_tags, replace_entities

        records = []
        with suppress(Exception):  # The library fails on some templates and pages, which then give nothing.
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
        try:
            parsed = parse(page)
        except ValueError:  # Beautiful Soup fails on some attribute names.
            return []
        columns = [read(parsed) for read in readers.values()]
        return [dict(zip(readers, values, strict=True)) for values in zip_longest(*columns)]

    start = time.process_time()
    found = [[extract(page) for page in order["test"]] for _ in range(ROUNDS)]
    json.dump([(time.process_time() - start) / ROUNDS / len(order["test"]), found[0]], sys.stdout)


if __name__ == "__main__":
    main()
