"""What stands before and after a number's digits: a sign, a scale, a currency or a unit."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import regex

from scrapy_nary.flow.types.locales import (
    UNSPACED,
    WORD,
    Unclear,
    every_language,
    folded,
    leaves,
    locale_or_english,
    name_key,
    normalised,
)
from scrapy_nary.page.vocabulary import CURRENCY_NAMES

# In common use, but not in CLDR, or not in each locale whose pages have them.
_MORE_UNITS = "千米 千克 千瓦 千卡 千帕 千焦 千字节".split()
_MORE_SCALES = {
    "": {3: "k", 4: "万 萬 만", 8: "亿 億 억"},
    "en": {5: "lakh lakhs lac lacs", 6: "m mn mln", 7: "crore crores", 9: "bn bln", 12: "tn trn"},
    "de": {3: "tsd"},
    "fr": {9: "mds"},
    "sv": {3: "tkr", 6: "mkr mnkr", 9: "mdkr"},
    "ja": {3: "千"},
    "zh": {3: "千"},
}
_UNREAD_SCALES = "hundred dozen grand mm mill mlns mds mdp mdd mmdp mmdd bil tril тыщ".split()

_SHORT_SCALES = frozenset("k K к К M B T MM bn Bn mn Mn Md".split())

# Before these, a letter is a scale: 12K followers, but 18K gold.
_COUNTED = regex.compile(
    r"(?i)\+? (?:people|sold|bought|(?:follower|subscriber|view|like|review|rating|vote|comment|share|user"
    r"|member|download|visitor|play|post|star|fan)s)\b"
)
# Of 99¢, either 99 or 0.99 may be wanted.
_SUBUNIT = regex.compile(
    r"[pc](?![\w-])| ?(?i:(?:euro ?)?cents?|centimes?|centesimi|c[eé]nt(?:avo|imo)s?|pence|paise|[øö]re"
    r"|rappen|groszy|коп(?:\.|е\w+)|cts?(?=\.?/))(?!\w)"
)
_THOUSAND_ROUBLES = regex.compile(r" ?т\.? ?(?:р\b|¤)")

_MONEY = "¤"  # Stands for any currency, once it is known to be one.
_SYMBOL = regex.compile(r"(?:(?<!\p{L})[A-Z]{1,3})?\p{Sc}(?:[A-Z]{2}(?!\p{L}))?")
_TOKEN = regex.compile(r"[\p{L}\p{M}]+(?:[./][\p{L}\p{M}]+)*[./]*")
_SCALED_CURRENCY = regex.compile(r"(?<!\p{L})(?:[kKmMtTB]|Mi?[dno]|bn)(?:([A-Z]{3})|kr)(?!\p{L})")
# What stands around the digits (here a line break) in #DIV/0!, €/m2 and H2O.
_CODE = regex.compile(r"/[A-Za-z]*\n|[A-Za-z]\n[A-Za-z]")
_TO_WORD = regex.compile(r"[ ¤+(-]*")
_LAST_WORD = regex.compile(r"([\p{L}\p{M}]+)\.?([ ¤−-]*)$")

_LEADING_DASH = regex.compile(r"(.*?)([-−])( ?)((?:[¤%‰~≈] ?)*|[\p{L}\p{M}./]+ ?¤? ?)$")
_TRAILING_DASH = regex.compile(r"( ?(?:[¤%]|[\p{L}.]{1,4})? ?)[-−](.*)")
_UNREAD_SIGN = regex.compile(
    r"(?i)(?:[±∓]|\+/?[-−]|[-−]{2}|(?<!\p{L})(?:ー|minus|negative|moins|menos|meno|минус)"
    r"|マイナス|[负負]|零下)[ ¤]*\n"
    r"|[▼▽▾↓⬇🔻]|<[ ¤]*\n[ ¤]*>|(?<!\p{L})(?:[cd]r|debit)\.?[ ¤:]*\n|\n[ ¤(]*(?:[cd]r|debit)(?!\p{L})"
)
_LEDGER_LETTER = regex.compile(r"[ ¤]*(?:[CDSH]|D[Bb])\.?")
_REWRITE = "rewrite it with <regexp replace>"


class Digits(NamedTuple):
    """As much of the number itself as bears on what surrounds it."""

    decimals: int
    is_bare: bool  # It has no separator.
    is_long: bool  # It is a thousand or more.


class Scale(NamedTuple):
    power: int
    is_prefix: bool
    written: str  # With the space, if any, that parts it from the digits.


def _compact_scales(formats: Any) -> Iterator[Scale]:
    for (*_, magnitude), pattern in leaves(formats):
        text = getattr(pattern, "pattern", "").partition(";")[0].replace("'", "")
        if match := regex.fullmatch(r"([^0]*)(0+)([^0]*)", text):
            for is_prefix, affix in ((True, match[1]), (False, match[3])):
                if WORD.search(affix):
                    written = normalised(f"0{affix}0")[1:-1].rstrip(".")
                    yield Scale(len(magnitude) - len(match[2]), is_prefix, written)


@cache
def _scales_of_any_language() -> frozenset[str]:
    """Their first words."""
    languages = every_language()
    names = [it.written for data in languages for it in _compact_scales(data["compact_decimal_formats"])]
    names += [
        *_UNREAD_SCALES,
        *(word for more in _MORE_SCALES.values() for word in " ".join(more.values()).split()),
    ]
    return frozenset(WORD.findall(name_key(name))[0] for name in names)


class Vocabulary:
    """The words of one locale."""

    def __init__(self, tag: str | None) -> None:
        self.locale = locale_or_english(tag)
        self.is_declared = bool(tag)

    @cached_property
    def currencies(self) -> frozenset[str]:
        names = [
            *self.locale.currency_symbols.values(),
            *locale_or_english("en").currencies,
            *CURRENCY_NAMES,
        ]
        return frozenset(normalised(name).rstrip("./") for name in names)

    @cached_property
    def _spaced_currencies(self) -> list[str]:
        return [name for name in self.currencies | {"F CFA"} if " " in name]

    @cached_property
    def units(self) -> frozenset[str]:
        """A few are left out, as 5K is far more often five thousand than five kelvins."""
        return frozenset(
            word[0]
            for locale in {self.locale, locale_or_english("en")}
            for _, pattern in leaves(locale._data["unit_patterns"])
            if pattern.startswith("{0}")
            if (word := WORD.match(normalised(pattern[3:])))
        ).union(_MORE_UNITS) - {"k", "K", "M", "mil"}

    @cached_property
    def scales(self) -> dict[str, set[Scale]]:
        """The longest names come first."""
        found: dict[str, set[Scale]] = defaultdict(set)
        for formats in (self.locale.compact_decimal_formats, self.locale.compact_currency_formats):
            for scale in _compact_scales(formats):
                if name := name_key(scale.written.replace(_MONEY, "")):
                    found[name].add(scale._replace(written=scale.written.replace(_MONEY, "").rstrip(" .")))
        for language in ("", self.locale.language):
            for power, names in _MORE_SCALES.get(language, {}).items():
                for name in names.split():
                    found.setdefault(name, {Scale(power, False, "")})
        return dict(sorted(found.items(), key=lambda item: -len(item[0])))

    def marked(self, text: str) -> str:
        """With one sign for each currency."""

        def token(match: regex.Match[str]) -> str:
            name = match[0].rstrip("./")
            if name in self.currencies and folded(name) not in self.scales:
                return _MONEY
            if name[:3] in self.currencies and name[:3].isupper() and name_key(name[3:]) in self.scales:
                return _MONEY + name[3:]
            has_scale = name[-3:] in self.currencies and name_key(name[:-3]) in self.scales
            return name[:-3] + _MONEY if has_scale and regex.search("[A-Z]{3}$", name) else match[0]

        def symbol(match: regex.Match[str]) -> str:
            """The M of M€ is a scale, and the US of US$ is not."""
            letters = regex.match("[A-Z]*", match[0])[0]
            is_scale = letters[:1] in ("K", "M", "T") or letters[:1].lower() in self.scales
            is_known = match[0] in self.currencies or len(letters) == 2
            return letters[0] + _MONEY if is_scale and not is_known else _MONEY

        for name in self._spaced_currencies:
            text = text.replace(name, _MONEY)
        return _TOKEN.sub(token, _SYMBOL.sub(symbol, text))

    def is_money(self, before: str, after: str) -> bool:
        return _MONEY in self.marked(f"{before} {after}")


@lru_cache(maxsize=64)
def vocabulary(tag: str | None) -> Vocabulary:
    return Vocabulary(tag)


@cache
def _currency_digits() -> dict[str, int]:
    """The most decimals that a currency with this symbol or code has, in any language."""
    from babel.numbers import get_currency_precision

    names: list[tuple[Any, Any]] = [(code, code) for code in locale_or_english("en").currencies]
    names += [pair for data in every_language() for pair in data["currency_symbols"].items()]
    pairs = ((normalised(name).rstrip("."), get_currency_precision(code)) for code, name in names)
    return dict(sorted(pairs, key=lambda pair: pair[1]))


def lacks_thousandths(before: str, after: str, locale: str | None) -> bool:
    """Whether the number is money, in a currency that has fewer than three decimals."""
    words = vocabulary(locale)
    beside = {
        name.strip("()-−").rstrip(".") for name in before.split()[-1:] + after.split()[:1]
    } - words.units
    known = [_currency_digits()[name] for name in beside if name in _currency_digits()]
    return max(known) < 3 if known else words.is_money(before, after)


@lru_cache(maxsize=4096)
def read_affixes(before: str, after: str, digits: Digits, locale: str | None) -> tuple[bool, int]:
    """Whether the number is negative, and the power of ten that it is scaled by."""
    if not before and not after:
        return False, 0
    words = vocabulary(locale)
    is_in_cents = "¢" in before + after
    before, after = words.marked(before), words.marked(after.replace("k.k.", ""))  # Dutch: buyer's costs.
    if is_in_cents or (_SUBUNIT.match(after) and _MONEY not in before + after):
        raise Unclear("may be in cents or the like; pick the number out with <regexp>")
    # Chinese writes w for 万.
    if _THOUSAND_ROUBLES.match(after) or (
        words.locale.language == "zh" and regex.match(r"(?:w|W\+)(?![A-Za-z])", after)
    ):
        raise _unread_scale()
    for match in _SCALED_CURRENCY.finditer(f"{before} {after}"):
        if (not match[1] or match[1] in words.currencies) and folded(match[0]) not in words.scales:
            raise _unread_scale()
    if _CODE.search(f"{before}\n{after}"):
        raise Unclear("holds no number, only a code with a digit in it")
    is_crore = digits.decimals == 1 and after.strip(" .") == "Cr" and "cr" in words.scales  # No credit is so.
    if _UNREAD_SIGN.search(f"{before}\n{after}") and not is_crore:
        raise _unread_sign()
    power, before, after = _take_scale(before, after, digits, words)
    _check_no_scale(before, after, words, is_scaled=bool(power))
    signs = [
        _has_leading_minus(before, after, digits),
        _has_trailing_minus(after, digits),
        _has_accounting_brackets(before, after, digits, words),
    ]
    # In Japanese accounts a triangle is a minus, and elsewhere a rise.
    has_triangle = regex.search("[▲△]", before) and (
        words.locale.language in ("ja", "ko") or not words.is_declared
    )
    if sum(signs) > 1 or has_triangle or (digits.decimals == 2 and _LEDGER_LETTER.fullmatch(after)):
        raise _unread_sign()
    return any(signs), power


def _take_scale(before: str, after: str, digits: Digits, words: Vocabulary) -> tuple[int, str, str]:
    """A scale of the locale's own language, and the text around the digits without it."""
    if not WORD.search(before + after):
        return 0, before, after
    start = len(after) - len(after.lstrip(" ¤+"))
    text, lead = folded(after[start:]), folded(before).rstrip(" .−-")
    word = WORD.match(after, start)
    for name, scales in words.scales.items():
        powers = {scale.power for scale in scales}
        if any(scale.is_prefix for scale in scales) and lead.endswith(name):
            rest = before[: len(lead) - len(name)]
            if len(powers) == 1 and not WORD.match(rest[-1:]):
                return powers.pop(), rest + before[len(lead) :].lstrip(" ."), after
        if not text.startswith(name):
            continue
        written, rest = after[: start + len(name)], after[start + len(name) :]
        if WORD.match(rest):
            if not UNSPACED.match(name[-1]) or (word and _starts_with_unit(word[0], words, len(name) + 1)):
                continue
            # Korean and Thai words may merely start as a scale does.
            if not (regex.match(r"\p{Han}", name) or words.marked(rest).startswith(_MONEY)):
                raise _unread_scale()
        elif regex.match(r"[/\p{No}]", rest) and written.strip(" ¤") in words.units:  # m² and m/s
            break
        if len(powers) > 1:
            powers = {it.power for it in scales if it.written.strip() == written.strip(" ¤+")}
        if not _is_scale(written, rest, scales, digits, words, _MONEY in before + after):
            break
        if len(powers) != 1:
            raise _unread_scale()
        return powers.pop(), before, _MONEY * (_MONEY in written) + rest.removeprefix(".")
    return 0, before, after


def _is_scale(
    written: str, rest: str, scales: set[Scale], digits: Digits, words: Vocabulary, is_money: bool
) -> bool:
    """Tell $5m from 5 m, and 1.2K from 18K gold."""
    name = written.strip(" ¤+")
    is_letter = len(name) == 1 and not UNSPACED.match(name)
    is_as_in_cldr = any(scale.written == written for scale in scales)
    if name in words.currencies:
        raise _unread_scale()
    is_counted = _COUNTED.match(rest) or (name in "kKM" and rest.startswith("+"))
    if is_letter and written == name and is_counted and not digits.is_long:
        return True
    if name in words.units or (is_letter and name.lower() in words.units and name not in "KM"):
        if is_money and (is_as_in_cldr or written == name):
            return True
        may_count = is_letter and written == name and (digits.decimals or WORD.search(rest))
        if is_money or is_as_in_cldr or may_count or name in ("B", "T"):
            raise Unclear(f"has {name!r}, which may be a scale or a unit; {_REWRITE}")
        return False
    if is_letter and not is_money and (digits.is_long or (WORD.search(rest) and not digits.decimals)):
        raise _unread_scale()
    return True


def _starts_with_unit(word: str, words: Vocabulary, least: int) -> bool:
    return any(word[:length] in words.units for length in range(least, len(word) + 1))


def _check_no_scale(before: str, after: str, words: Vocabulary, *, is_scaled: bool) -> None:
    """Refuse a scale that was not read: one of another language, an inflected one, or a second one."""
    is_money = _MONEY in before + after
    for word in WORD.findall(f"{before} {after}"):
        name = folded(word)
        is_own = name in words.scales or (len(name) > 6 and name[:-1] in words.scales)
        if is_own and len(name) > 2 and word not in words.units:
            raise _unread_scale()
    last = _LAST_WORD.search(before)
    if last and _MONEY in before and (last[1] in _SHORT_SCALES or folded(last[1]) in words.scales):
        raise _unread_scale()
    following = WORD.match(after, _TO_WORD.match(after).end())
    if last and len(last[1]) > 3 and last[1].islower() and folded(last[1]) in _scales_of_any_language():
        raise _unread_scale()
    if not following:
        return
    word, name = following[0], folded(following[0])
    if UNSPACED.match(word):
        if _starts_with_unit(word, words, 2) or word in words.units:
            return
        starts = [name[:length] for length in range(1, len(name) + 1)]
        is_scale = unicodedata.numeric(word[0], 0) >= 10 or not _scales_of_any_language().isdisjoint(starts)
    elif word in _SHORT_SCALES:
        is_scale = is_money or word not in words.units
    elif word in words.units or (len(name) > 1 and name in words.units):
        is_scale = (
            is_money and name in ("m", "mm", "mi") and not regex.match(r"\p{No}", after[following.end() :])
        )
    elif len(name) < 3 and (WORD.search(after, following.end()) or not (is_money or is_scaled)):
        is_scale = False
    else:
        stems = [name, *(name[:length] for length in range(6, len(name)))]
        is_scale = not _scales_of_any_language().isdisjoint(stems)
    if is_scale:
        raise _unread_scale()


def _has_leading_minus(before: str, after: str, digits: Digits) -> bool:
    """As in -5, -$5, CHF-5, "-kr. 5" and "- 5", but not in SKU-5, "Wi-Fi 6" or "Price - 5"."""
    if not (match := _LEADING_DASH.match(before)):
        return False
    lead, dash, gap, between = match.groups()
    word = "".join(WORD.findall(between))
    if dash == "−" and not word:
        return True
    if WORD.match(lead[-1:]) and not UNSPACED.match(lead[-1]):
        is_code = digits.is_bare and not after and not between and len(WORD.findall(lead)[-1]) > 2
        if word or is_code:
            return False
        raise _unread_sign()
    if gap and (len(word) > 3 or (WORD.search(lead) and not lead.rstrip().endswith((":", "=", _MONEY)))):
        return False
    if len(word) > 3 or (gap and (word or WORD.search(lead))):
        raise _unread_sign()
    return True


def _has_trailing_minus(after: str, digits: Digits) -> bool:
    """As in 5.00- and "5,00- €". The dash of "49,-" and "5-star" is none, and that of "500-" may be none."""
    if not (match := _TRAILING_DASH.fullmatch(after)) or match[1].strip() == ".":
        return False
    between, rest = match.groups()
    if WORD.search(rest) and (between or not rest.startswith(" ")):
        return False
    if digits.decimals and not WORD.search(after) and not between.endswith(" "):
        return True
    raise _unread_sign()


def _has_accounting_brackets(before: str, after: str, digits: Digits, words: Vocabulary) -> bool:
    """Accounts write ($5.00) for a loss. But (123) is a count, and (2.5 kg) an aside."""
    lead, opening, inside_before = before.rpartition("(")
    inside_after, closing, rest = after.partition(")")
    if not opening or not closing or ")" in inside_before:
        return False
    inside = inside_before + inside_after
    if regex.search("[-−+]", inside):
        return False
    if names := WORD.findall(inside):
        # A short word may be a currency that the locale does not know.
        is_short = len("".join(names)) <= 3 and "/" not in inside and names[0] not in words.units
        if is_short and _MONEY not in inside and (inside_before or not digits.is_bare):
            raise _unread_sign()
        return False
    has_label, is_money = bool(WORD.search(lead + rest)), _MONEY in before + after
    if is_money and not has_label and "(" in words.locale.currency_formats["accounting"].pattern:
        return True
    if is_money or (
        digits.decimals == 2 if has_label else inside.strip() or "%" in rest or not digits.is_bare
    ):
        raise _unread_sign()
    return False


def _unread_scale() -> Unclear:
    return Unclear(f"seems to have a scale that is not read; name its language with locale=, or {_REWRITE}")


def _unread_sign() -> Unclear:
    return Unclear(f"may or may not be negative; {_REWRITE}")
