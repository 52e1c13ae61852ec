"""The words with which a page says that it has nothing to show."""

import re

_THINGS = r"(?:results?|match(?:es)?|hits?|items?|products?|records?|entries|documents?|listings?|jobs?|data)"
_MAX_LENGTH = 200

_ZERO = re.compile(
    rf"(?<![\d.,])0 (?:\w+ )?(?:(?:results?|match|hits?|treffer|ergebnis|r[eé]sulta|risultat|wynik|результат)"
    rf"|{_THINGS} (?:were )?(?:found|match))|\b(?:found|results?|найдено):? 0(?![\d.,]\d)|(?<!\d)0 ?件",
    re.IGNORECASE,
)
_NOTHING = re.compile(
    rf"\bno (?:\w+ ){{0,2}}(?:{_THINGS}|found|matched)\b|\bnothing\b.*\b(?:found|match|here|for|show)"
    r"|\bnot found\b|\b(?:not|n[’']t|unable to) (?:find|match|return|exist)|\bno longer (?:available|exists?)"
    r"|\bkeine (?:\w+ )?(?:treffer|ergebnis|suchergebnis|produkte|artikel|eintr)|\bnichts? gefunden"
    r"|\baucune? (?:résultat|produit|article|annonce|offre)|\bintrouvable|\bnessun (?:risultato|prodotto)"
    r"|\b(?:sin|sem|no hay) resultados|\bno se (?:han? )?encontr|\bnenhum (?:resultado|produto)"
    r"|\bgeen (?:resultaten|producten)|\bbrak wyników|\bnie znaleziono|\bне найден|\bнет результатов"
    r"|見つかりません|該当する.*ありません|没有找到|未找到|沒有找到|找不到|결과가 없",
    re.IGNORECASE,
)


def says_nothing_found(text: str, *, is_template: bool) -> bool:
    """A text that every page has `is_template`, whatever its numbers: only a count of 0 in it is news."""
    return len(text) <= _MAX_LENGTH and bool(
        _ZERO.search(text) or (not is_template and _NOTHING.search(text))
    )
