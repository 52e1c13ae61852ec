"""Numbers as pages write them. Text with two readings is refused, never guessed."""

import re
import unicodedata
from decimal import Decimal

from scrapy_nary.flow.expressions.locales import decimal_symbol
from scrapy_nary.flow.faults import StepError, shown

MAX_LENGTH = 1000

_PLAIN = re.compile(r"-?(?:\d{1,18}|\d{1,18}\.(?:\d{1,2}|\d{4,18})|\d\.?\d*[eE][-+]?\d{1,2})", re.ASCII)
_NUMBER = re.compile(r"(?:(?<![\w.,])[.,])?\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*(?:€\d\d(?!\d))?")
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}(?:([., '’])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")
# As in -5, -$5, $-5, EUR -5 and "- 5", but not in SKU-5 or "Price - 5".
_MINUS = re.compile(r"(?:^\W*- |(?<!\w)-)(?:[A-Z]{0,3}[^\w\s-] ?|[A-Z]{3} ?)?$")
_SCALE = re.compile(
    r" ?(?:[kKMB]|bn|mn|(?i:mil|mio|mrd|tsd))\b| ?[万萬亿億만억]| ?千(?![克米瓦卡])"
    r"| ?(?i:thousand|(?:m|b|tr)il(?:l?ion|l[oó]n|h[ãõ]|l?iard|joen)|lakh|crore|тыс|млн|млрд)"
)
# What stands around the digits (here a line break) in #DIV/0!, €/m2 and H2O.
_CODE = re.compile(r"/[A-Za-z]*\n|[A-Za-z]\n[A-Za-z]")
_DASHES = str.maketrans("−–‒—٫٬", "----.,")


def read_number(text: str, *, pattern: str | None, locale: str | None) -> int | Decimal:
    """The one number in `text`. `pattern` (such as ``#,##0.00``) or `locale` decides ``1,299``."""
    if _PLAIN.fullmatch(text):
        return _exact(Decimal(text))
    if len(text) > MAX_LENGTH:
        raise _refusal(text, "is too long to be a number; pick the number out with <regexp>")
    if any(unicodedata.decomposition(character).startswith("<fraction>") for character in text):
        raise _refusal(text, "holds a fraction, which is not read")
    clean = _normalised(text)
    found = list(_NUMBER.finditer(clean))
    if len(found) != 1:
        advice = "holds more than one number; pick one with <regexp>" if found else "holds no number"
        raise _refusal(text, advice)
    before, digits, after = clean[: found[0].start()], found[0][0], clean[found[0].end() :]
    if _CODE.search(f"{before}\n{after}"):
        raise _refusal(text, "holds no number, only a code with a digit in it")
    if _is_scaled(before, after) or _has_ledger_sign(before, digits, after):
        raise _refusal(text, "has a scale or a sign that is not read; rewrite it with <regexp replace>")
    amount = _amount(text, digits, pattern, locale)
    return _exact(amount.copy_negate() if amount and _MINUS.search(before) else amount)


def _is_scaled(before: str, after: str) -> bool:
    """An m is a million after a currency sign, and elsewhere a metre."""
    is_money = any(unicodedata.category(character) == "Sc" for character in before)
    return bool(_SCALE.match(after) or (is_money and re.match(r" ?[mb]\b", after)))


def _has_ledger_sign(before: str, digits: str, after: str) -> bool:
    """Accounts write ``($5.00)`` or ``5.00-`` for a loss. But ``(123)`` is a count."""
    around = (before + after).replace(" ", "")
    in_brackets = "(" in before and ")" in after and not any(map(str.isalpha, around))
    return after == "-" or (in_brackets and not (around == "()" and digits.isdecimal()))


def _normalised(text: str) -> str:
    """ASCII digits and signs. Raised digits, as in m², are no number."""
    kept = (c for c in text if unicodedata.category(c) not in ("No", "Cf"))
    plain = unicodedata.normalize("NFKC", "".join(kept)).translate(_DASHES)
    return " ".join("".join(str(int(c)) if c.isdecimal() else c for c in plain).split())


def _amount(text: str, digits: str, pattern: str | None, locale: str | None) -> Decimal:
    from price_parser import Price

    marks = [mark for mark in ("€", ".", ",", None) if _fits(digits, mark)]
    if not marks:
        raise _refusal(text, "is not a number: its digits are grouped in no known way")
    if len(marks) > 1:
        symbol = decimal_mark(pattern) if pattern else decimal_symbol(locale)
        if symbol is None:
            raise _refusal(text, 'has two readings; say which with locale="en" or locale="de"', "ambiguous")
        marks = [symbol if symbol in marks else None]
    mark = marks[0] or ("," if "." in digits else ".")
    whole = digits.replace("’", "").replace(" ", "")
    amount = Price.fromstring("0" * (whole[0] in ".,") + whole, decimal_separator=mark).amount
    if amount is None:
        raise _refusal(text, "is not a number")
    return amount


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


def _refusal(text: str, reason: str, cause: str = "unconverted") -> StepError:
    return StepError(f"{shown(text)} {reason}", cause)
