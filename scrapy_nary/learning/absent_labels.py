"""Refusing labels that are not on their page, with the likeliest reason."""

from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches

from scrapy_nary.errors import TrainingError
from scrapy_nary.learning.spellings import likely_cause
from scrapy_nary.learning.training_set import LabelledRow, TrainingPage

_MAX_LISTED = 5
_SCRIPT_ADVICE = (
    "the page is filled in by script, so its values are not in the saved HTML; save it from a browser once "
    'it has loaded (or use `scrapy nary label --render`), and crawl it with <http render="true">'
)


def require_on_page(rows: Sequence[LabelledRow]) -> None:
    absent = []
    for row in rows:
        for column, labelled in row.filled.items():
            for item, spellings in zip(labelled.items, labelled.spellings, strict=True):
                if not any(map(row.page.index.locations, spellings)):
                    absent.append((row, column, item))
        if len(absent) > 20 * _MAX_LISTED:
            break
    if not absent:
        return
    page = absent[0][0].page
    share = sum(row.page is page for row, _, _ in absent) / sum(
        len(row.filled) for row in rows if row.page is page
    )
    if (share > 0.5 or len(absent) > 20 * _MAX_LISTED) and is_filled_by_script(page):
        row, column, item = absent[0]
        name = page.view.document.name
        raise TrainingError(
            f"{row.label.place}: column {column!r}: {item!r} is not on {name}: {_SCRIPT_ADVICE}"
        )
    lines = [_explain(*each) for each in absent[:_MAX_LISTED]]
    raise TrainingError("\n".join(lines + ["and more labels like these"] * (len(absent) > _MAX_LISTED)))


def is_filled_by_script(page: TrainingPage) -> bool:
    """Whether the page has scripts, and either next to no text or an empty place for a script to fill."""
    root = page.view.document.root
    if not root.xpath("//script[not(contains(@type, 'ld+json'))]"):
        return False
    holders = "self::div or self::main or self::tbody or self::ul or self::section"
    mounts = f"//*[{holders}][@id][not(*)][not(normalize-space())]"
    return page.index.text_length(root) < 300 or (
        page.index.text_length(root) < 3000 and bool(root.xpath(mounts))
    )


def script_advice(page: TrainingPage) -> str:
    return f"{page.view.document.name}: {_SCRIPT_ADVICE}"


def _explain(row: LabelledRow, column: str, item: str) -> str:
    message = f"{row.label.place}: column {column!r}: {item!r} is not on {row.page.view.document.name}"
    if nearest := _nearest(row.page, item):
        message += f"; the nearest text there is {nearest!r}"
    return f"{message}; {likely_cause(item) or 'copy the value from the page, or leave the cell empty'}"


def _nearest(page: TrainingPage, item: str) -> str:
    """The most alike text, or the most alike run of words in a longer one."""
    texts = sorted(set(filter(None, page.index.texts())))
    probe, size = item[:200], len(item.split())
    longer = (text.split()[:400] for text in texts if len(text) > 2 * len(item))
    runs = sorted({" ".join(words[at : at + size]) for words in longer for at in range(len(words))})
    options = {text[:200]: text for text in [*runs[:20_000], *texts]}
    close = get_close_matches(probe, options, n=3, cutoff=0.6) or get_close_matches(
        probe, options, n=3, cutoff=0.1
    )
    best = max(
        close, key=lambda text: (SequenceMatcher(None, probe, text).ratio(), text in texts), default=""
    )
    return options.get(best, "")[:300]
