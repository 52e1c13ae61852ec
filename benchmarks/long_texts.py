"""Learnt cuts on texts made to trouble a regexp: their time must grow with the length and no faster."""

from collections.abc import Iterator
from random import Random

import scrapy_nary
from benchmarks.measures import Measure, cpu_seconds
from tests.learning.layouts import Row, html, phrase, record

SHORT, LONG = 2_000, 20_000
ROUNDS = 3
TEXTS = (
    "{name} ({code})",
    "{name}, {code}, {price}, {date}",
    "{filler}. Order number {code}, in stock since {date}. {filler}",
    "{filler} {price} {filler}",
    "{name}<br>{filler}<br>Price: {price} each",
    "{filler} - {name} / {filler} / {date}",
)
# Each is repeated to fill the text: near misses for separators, numbers, labels and lines.
FILLERS = (
    "a",
    "1",
    "a ",
    "1,",
    "1 ",
    "1.1",
    "-",
    "(",
    "a, ",
    " / ",
    " - ",
    "$1",
    "AB-",
    "a<br>",
    "Order number ",
    "Price: ",
)


def _page(texts: list[str]) -> str:
    return html("".join(f"<div class='note'><p>{text}</p></div>" for text in texts))


def _example(template: str, seed: int) -> tuple[str, list[Row]]:
    rng = Random(seed)
    rows = [{key: value for key, value in record(rng).items() if f"{{{key}}}" in template} for _ in range(6)]
    return _page([template.format(filler=phrase(rng, 2, 6), **row) for row in rows]), rows


def _seconds(wrapper: scrapy_nary.Wrapper, filler: str, length: int) -> float:
    page = _page([filler * (length // len(filler))] * 3)
    return min(cpu_seconds(wrapper.extract, [page]) for _ in range(ROUNDS))


def measure() -> Iterator[Measure]:
    growths = []
    for template in TEXTS:
        wrapper = scrapy_nary.train([_example(template, seed) for seed in range(2)])
        times = {
            filler: [_seconds(wrapper, filler, length) for length in (SHORT, LONG)] for filler in FILLERS
        }
        filler, (short, long) = max(times.items(), key=lambda item: item[1][1] / item[1][0])
        growths.append(long / short)
        print(
            f"{template:66} worst on {filler!r:16} {short * 1e3:7.1f} ms, then {long * 1e3:7.1f}", flush=True
        )
    yield Measure("a text ten times as long, worst cut: time", max(growths), "at most", 15)
