"""The values in a text that holds several, such as ``2019 · 46,730 km · petrol``."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from scrapy_nary.alignment.fields import Field
from scrapy_nary.alignment.site import DATE
from scrapy_nary.page.labels import HEADING_TAGS
from scrapy_nary.page.readings import flat_reader

_SIGN = r"\s?[·•|]\s?|\s[/»›]\s"
_SEPARATOR = re.compile(rf"({_SIGN}|,?\s[^\W\d_]{{3,}}:\s)")
_EDGE = rf"{_SIGN}|[,;]\s|\s[–—-]\s"
_FIGURE = r"\d+(?:[.,' ]\d+)*"
_YEAR = r"(?:19|20)\d\d"
_STAMP = r"\d+-\w+-\d+ \d\d:\d\d"
_SIZE = r"(?:[\d.]+[KMGT]?|-)"
_LEAD = re.compile(r"^\w+: ")
_MAX_PARTS = 5
_MAX_LENGTH = 120
_MAX_FORM = 12  # Characters, besides the figure.
_STEADY = 0.9


def parts_of(field: Field) -> Iterator[Field]:
    """Figures are known by their form, and words by their place among as many parts, so none can shift."""
    cells = field.cells
    if field.reading[0] == "@" or field.line or field.relation == "json" or len(field.values) < 3:
        return
    is_title = field.first.element.tag in ("a", *HEADING_TAGS) and field.reading != "tail"
    if is_title or sum(len(it.value) for it in cells.values()) > _MAX_LENGTH * len(cells):
        return
    texts = [cell.value for cell in cells.values()]
    taken: set[tuple[int, str]] = set()
    cuts = [] if field.regexp else [*_by_form(texts), *_by_place(texts), *_in_listing(texts)]
    read = flat_reader(field.reading)
    for regexp, label in [*cuts, *_in_byline([read(it.element) for it in cells.values()])]:
        find = re.compile(regexp).search
        found = {
            n: it._replace(value=match[1]) for n, it in cells.items() if (match := find(read(it.element)))
        }
        values = {(number, cell.value) for number, cell in found.items()}
        if len({value for _, value in values}) > 1 and 2 * len(values & taken) < len(values):
            taken |= values
            yield Field(found, field.relation, label, regexp, whole=field)


def _in_byline(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The date among other words, and the name after "by"."""
    dates = [match for text in texts if (match := re.search(rf"\b({DATE})", text))]
    if len(dates) >= _STEADY * len(texts) and any(
        sum(map(str.isalpha, _LEAD.sub("", it.string.replace(it[0], "")))) > 3 for it in dates
    ):
        yield rf"\b({DATE})", "date"
        yield rf"\b[Bb]y:?\s(\D+?)(?:\s(?:on|in|at)\s|{_EDGE}|\s(?:{DATE})|$)", "author"


def _in_listing(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The time and the size of a file, which only spaces part."""
    if 2 * sum(bool(re.fullmatch(rf"{_STAMP} {_SIZE}", it)) for it in texts) > len(texts):
        yield rf"^({_STAMP})", "modified"
        yield rf"^{_STAMP} ({_SIZE})$", "size"


def _by_form(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    rows = [[_form(part) for part in re.split(_EDGE, text)] for text in texts]
    if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        return
    repeated = {form for row in rows for form, count in Counter(row).items() if count > 1}
    is_signed = 2 * sum(bool(re.search(_SIGN, text)) for text in texts) > len(texts)
    forms = Counter(form for row in rows for form in row if form and form not in repeated)
    if not is_signed and set(forms) <= {_YEAR, _FIGURE}:
        return  # A date or an address.
    usual = [form for form, count in forms.items() if 2 * count > len(rows)]
    if len(usual) > 1 and not is_signed:  # The words before the figures.
        figure = rf"(?:{'|'.join(usual)})(?:$|{_EDGE})"
        yield rf"^(?!{figure})(.+?)(?:{_EDGE}){figure}", ""
    if usual and is_signed and sum(row.count("") <= 1 for row in rows) >= _STEADY * len(rows):
        figure = rf"(?:{'|'.join(usual)})"
        yield rf"^(?:{figure}(?:{_SIGN}))*(?!{figure}$|/)((?:(?!{_SIGN}).)+)(?:(?:{_SIGN}){figure})*$", ""
    for form in usual:
        yield rf"(?:^|{_EDGE})({form})(?:$|{_EDGE})", ""


def _form(part: str) -> str:
    """A regexp for a figure with this unit. Empty for anything else."""
    if re.fullmatch(_YEAR, part):
        return _YEAR
    around = re.split(_FIGURE, part)
    if len(around) != 2 or any(map(str.isalpha, around[0])) or len("".join(around)) > _MAX_FORM:
        return ""
    plural = "s?" * around[1][-1:].isalpha()
    return re.escape(around[0]) + _FIGURE + re.escape(around[1].removesuffix("s")) + plural


def _by_place(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    [(separators, count)] = Counter(tuple(_SEPARATOR.split(text)[1::2]) for text in texts).most_common(1)
    if not 0 < len(separators) < _MAX_PARTS or count < _STEADY * len(texts):
        return
    part = rf"(?:(?!{_SIGN}).)+"
    edges = ["^", *map(re.escape, separators)]
    for number, before in enumerate(["", *separators]):
        pieces = (edge + (f"({part})" if n == number else part) for n, edge in enumerate(edges))
        yield "".join(pieces) + "$", before.strip(", :") if ":" in before else ""
