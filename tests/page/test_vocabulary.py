import pytest

from scrapy_nary.page import vocabulary
from scrapy_nary.page.document import parse


@pytest.mark.parametrize(
    ("ask", "yes", "no"),
    [
        (
            "is_price",
            "$5|from €1.299,00|12,50 zł|1 299,- kr|CHF 12.50|Rs. 75|₫90.000/kg",
            "12|5 kg|3 krill|$",
        ),
        ("has_currency", "in USD|US$|12元", "try it|Frank|usd"),
        ("says_advert", "Ad|Sponsored link|Anzeige|広告", "Adder|Ad astra|Banner"),
        ("names_advert", "ad-slot|is_sponsored|top-banner|box-anzeige", "head|badge|address"),
        ("is_total_label", "Total|Grand total:|Total (3 items)|ИТОГО|कुल", "Total Recall|Totem"),
    ],
)
def test_texts(ask, yes, no):
    texts = f"{yes}|{no}".split("|")
    assert list(filter(getattr(vocabulary, ask), texts)) == yes.split("|")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<del><span><b>$5</b></span></del>", True),
        ("<b><s>$5</s></b>", True),
        ("<span class=old-price>Was <b>$5</b></span>", True),
        ("<b style='text-decoration: line-through'>$5</b>", True),
        ("<b><s>$6</s> $5</b>", False),
        ("<b class=has-old-price>$5</b>", False),
        ("<div class='book old'>1923 <b>$5</b></div>", False),
    ],
)
def test_struck_out(markup, expected):
    assert vocabulary.is_struck(parse(markup).root.find(".//b")) == expected
