"""Numbers as pages write them. Text with two readings is refused, never guessed."""

import re
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache

import regex

from scrapy_nary.flow.errors import StepError, shown
from scrapy_nary.flow.types.locales import Unclear, decimal_symbol, language_of, normalised
from scrapy_nary.flow.types.number_affixes import Digits, lacks_thousandths, read_affixes, vocabulary

MAX_LENGTH = 1000
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_PLAIN = re.compile(r"-?(?:\d{1,18}|\d{1,18}\.(?:\d{1,2}|\d{4,18})|\d\.?\d*[eE][-+]?\d{1,2})", re.ASCII)
# The point of "Rs.75" and "S/.75" belongs to the currency.
_NUMBER = regex.compile(
    r"(?:(?<![\w.,/])[.,٫])?[0-9]+(?:[.,٫][0-9]+|[ '’٬،⹁][0-9]{3}(?![0-9]))*(?:€[0-9]{2}(?![0-9]))?"
)
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}(?:([., '’٬،⹁])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
_NOT_DIGIT = re.compile(r"\D")
_FRACTION = regex.compile(r"[\p{Decomposition_Type=Fraction}⁄]")
_FOOTNOTE = re.compile(r"(?<=\S) ?\[(?:\w+ )?\w{1,3}\]")
_RAISED = re.compile(f"( ?[.,] ?| ?€ ?| ?−?)([{RAISED_DIGITS}]+)")
_SQUARED = regex.compile(r"(?<=[0-9] ?(?:[ck]?m|ft))[23](?!\w|[.,][0-9])")
_SPACED_CENTS = re.compile(r"(?<=[0-9]) ?€ ?(?=[0-9]{2}$)")
_NO_UNITS = re.compile(r"[-−][.,][0-9]{2}$")  # As in -,99 €.
_MYRIAD_POWERS = {
    sign: power
    for power, signs in {2: "百백", 3: "千천", 4: "万萬만", 8: "億亿억", 12: "兆조"}.items()
    for sign in signs
}
_MYRIADS = regex.compile(
    r"(?<![0-9.,])(?:([0-9]++(?:,[0-9]{3})*+)([百백千천]?[万萬만億亿억兆조]?) ?){1,5}(?=[円元원])"
)
_LOWERED = str.maketrans(RAISED_DIGITS, "0123456789")
_EXACT = Context(prec=MAX_PREC)


def read_number(
    text: str, *, pattern: str | None, locale: str | None, is_of_page: bool = False
) -> int | Decimal:
    """The one number in `text`. `pattern` (such as ``#,##0.00``) or `locale` decides ``1,299``.

    A locale that `is_of_page` may only be that of its words, and not of its prices.
    """
    if _PLAIN.fullmatch(text):
        return _exact(Decimal(text))
    try:
        if len(text) > MAX_LENGTH:
            raise Unclear("is too long to be a number; pick the number out with <regexp>")
        return _read(text, pattern, locale, is_of_page)
    except Unclear as error:
        raise StepError(f"{shown(text)} {error}", error.cause) from None


@lru_cache(maxsize=4096)
def _read(text: str, pattern: str | None, locale: str | None, is_of_page: bool) -> int | Decimal:
    if not text.isascii() and _FRACTION.search(text):
        raise Unclear("holds a fraction, which is not read")
    clean = _FOOTNOTE.sub("", normalised(text)) if "[" in text else normalised(text)
    clean = _SQUARED.sub(lambda match: RAISED_DIGITS[int(match[0])], clean)
    clean = _MYRIADS.sub(_summed, _SPACED_CENTS.sub("€", clean))
    found = list(_NUMBER.finditer(clean))
    if len(found) != 1:
        raise Unclear("holds more than one number; pick one with <regexp>" if found else "holds no number")
    before, digits, after = clean[: found[0].start()], found[0][0], clean[found[0].end() :]
    if _NO_UNITS.search(before + digits) and (
        language_of(locale) != "en" or vocabulary(locale).is_money(before, after)
    ):
        raise Unclear("has a dash that may be a minus or a zero; rewrite it with <regexp replace>")
    amount = None
    if raised := _RAISED.match(after):
        after = after[raised.end() :]
        is_money = "€" in raised[1] or vocabulary(locale).is_money(before, after)
        amount = _with_raised(digits, raised, is_money or bool(pattern and re.search("[.,]00$", pattern)))
    if amount is None:
        amount = _amount(digits, pattern, locale)
    shape = Digits(
        decimals=-int(amount.as_tuple().exponent), is_bare=digits.isdecimal(), is_long=amount >= 1000
    )
    is_negative, power = read_affixes(before, after, shape, locale)
    is_by_language = is_of_page and not pattern and shape.decimals == 3 and not raised and _fits(digits, None)
    if is_by_language and not power and lacks_thousandths(before, after, locale):
        raise Unclear(
            'is money with three decimals, or thousands; say which with format="#.##0,00" or locale=',
            "ambiguous",
        )
    if power:
        amount = amount.scaleb(power, _EXACT).normalize(_EXACT)
    return _exact(amount.copy_negate() if amount and is_negative else amount)


def _summed(match: regex.Match[str]) -> str:
    """Money such as 1億2000万円 in plain digits. Anything else is left as it is."""
    terms = [
        (digits, sum(_MYRIAD_POWERS[sign] for sign in signs))
        for digits, signs in zip(match.captures(1), match.captures(2), strict=True)
    ]
    amounts = [int(digits.replace(",", "")) * 10**power for digits, power in terms]
    for (_, above), (digits, power), amount in zip(terms, terms[1:], amounts[1:], strict=False):
        # In speech, 1万2 is 12,000, and 3억 5000 has lost its 만.
        if amount >= 10**above or (not power and (len(digits) < 3 or above > 4)):
            return str(match[0])
    return str(sum(amounts) if len(terms) > 1 or len(match[2]) > 1 else match[0])


def _with_raised(digits: str, raised: re.Match[str], is_money: bool) -> Decimal | None:
    """The amount if the raised digits are its decimals, and None if they mark a footnote."""
    gap, small = raised[1].strip(), raised[2].translate(_LOWERED)
    is_whole = _fits(digits, None)
    if is_whole and (gap in (".", ",") or (is_money and len(small) == 2)):
        return Decimal(f"{_NOT_DIGIT.sub('', digits)}.{small}")
    if is_money and small == "9" and not gap and re.fullmatch(r"\d+[.,]\d\d", digits):  # Fuel: 1.79⁹
        return Decimal(digits.replace(",", ".") + small)
    # 10³ is a power.
    if len(small) == 1 and small not in "09" and gap != "−" and (is_money or not digits.isdecimal()):
        return None
    raise Unclear('has raised digits that may be cents, a power or a footnote; for cents, add format="0.00"')


def _amount(digits: str, pattern: str | None, locale: str | None) -> Decimal:
    marks = [mark for mark in ("€", "٫", ".", ",", None) if _fits(digits, mark)]
    if not marks:
        raise Unclear("is not a number: its digits are grouped in no known way")
    if len(marks) > 1:
        symbol = decimal_mark(pattern) if pattern else decimal_symbol(locale)
        if symbol is None:
            raise Unclear('has two readings; say which with locale="en" or locale="de"', "ambiguous")
        marks = [symbol if symbol in marks else None]
    parts = digits.split(marks[0]) if marks[0] else [digits]
    return Decimal(".".join(_NOT_DIGIT.sub("", part) for part in parts))


def _fits(digits: str, mark: str | None) -> bool:
    """Whether the digits can be read with `mark` before the decimals, or with no decimals."""
    if mark is None:
        return bool(_GROUPED.fullmatch(digits))
    whole, found, decimals = digits.partition(mark)
    return bool(found and decimals.isdecimal() and _GROUPED.fullmatch(whole))


def decimal_mark(pattern: str) -> str:
    """The decimal mark of a pattern or example: ``#,##0.00``, ``1.234,56``, ``#,###``."""
    marks = re.findall(r"[.,]", pattern)
    if not marks:
        raise StepError(f"the number format {shown(pattern)} shows no separator; write #,##0.00 or #.##0,00")
    if len(set(marks)) == 1 and (len(marks) > 1 or re.search(r"[#1-9][.,][#1-9]{2}[#\d](?![#\d])", pattern)):
        return "." if marks[0] == "," else ","
    return marks[-1]


def _exact(number: Decimal) -> int | Decimal:
    return number if "." in f"{number:f}" else int(number)
