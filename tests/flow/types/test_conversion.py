from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

import scrapy_nary
from tests.flow.driver import SITE, Answer, Crawl, cell, crawl, on_page


def typed(text, attributes, language=""):
    step = f'<item><xpath name="v" {attributes}>//p</xpath></item>'
    done = Crawl(on_page(step), {"/": f'<html lang="{language}"><p>{text}</p>'})
    return done.values[0], [problem.cause for problem in done.problems]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$1,299.00", "1299.00"),
        ("1.299,00 €", "1299.00"),
        ("21 750 €", "21750"),
        ("21\u202f750,5\u00a0€", "21750.5"),
        ("CHF 1'299.50", "1299.50"),
        ("₹1,23,456", "123456"),
        ("1,234,567", "1234567"),
        ("1.234.567", "1234567"),
        ("1 234,567", "1234.567"),
        ("0,125", "0.125"),
        ("1234.567", "1234.567"),
        ("12,5", "12.5"),
        ("$.75", "0.75"),
        ("Rs.75", "75"),
        ("35€99", "35.99"),
        ("49,- €", "49"),
        ("-5", "-5"),
        ("−5.5 °C", "-5.5"),
        ("-$5.00", "-5.00"),
        ("$-5", "-5"),
        ("- 5 €", "-5"),
        ("Change: -3%", "-3"),
        ("Price - 5", "5"),
        ("SKU-5", "5"),
        ("+7", "7"),
        ("007", "7"),
        ("In stock (22 available)", "22"),
        ("(123)", "123"),
        ("85 m²", "85"),
        ("5kg", "5"),
        ("１２，３４５．６円", "12345.6"),
        ("٣٤٫٥", "34.5"),
        ("1e3", "1000"),
        ("12345678901234567890123456789012", "12345678901234567890123456789012"),
    ],
)
def test_numbers(text, expected):
    value, causes = typed(text, 'type="number"')
    assert (str(value), causes) == (expected, [])
    assert isinstance(value, Decimal if "." in expected else int)


@pytest.mark.parametrize(
    "text",
    [
        "Free",
        "10 - 20",
        "was $20, now $15",
        "#DIV/0!",
        "H2O",
        "2 Millionen",
        "3 milhões",
        "1½",
        "1,2,3",
        "1 2",
    ],
)
def test_text_that_is_not_one_number(text):
    assert typed(text, 'type="number"', "en") == (None, ["unconverted"])


@pytest.mark.parametrize(
    ("text", "attributes", "language", "expected"),
    [
        ("1,299", 'type="number"', "", None),
        ("1.299 €", 'type="number"', "x-unknown", None),
        ("1,299", 'type="number"', "en", 1299),
        ("1,299", 'type="number"', "de-DE", Decimal("1.299")),
        ("1.299", 'type="number"', "de", 1299),
        ("1.299", 'type="number" locale="en_US"', "de", Decimal("1.299")),
        ("1,299", 'type="number" format="#,##0.00"', "de", 1299),
        ("1,299", 'type="number" format="#,###"', "", 1299),
        ("1,299", 'type="number" format="0,000"', "", Decimal("1.299")),
        ("€1.299", 'type="number"', "en", None),
        ("1,799 €", 'type="number" locale="de"', "de", Decimal("1.799")),
        ("Rp 25.000", 'type="number" format="#.##0,00"', "en", 25000),
        ("03/04/2024", 'type="date"', "", None),
        ("03.04.2024", 'type="date"', "en", None),
        ("03/04/2024", 'type="date"', "zh", None),
        ("03/04/2024", 'type="date"', "en", date(2024, 3, 4)),
        ("03/04/2024", 'type="date"', "en-GB", date(2024, 4, 3)),
        ("25/12/24", 'type="date"', "en", date(2024, 12, 25)),
        ("03.04.24", 'type="date"', "de", date(2024, 4, 3)),
        ("03/04/2024", 'type="date" locale="pt-BR"', "en", date(2024, 4, 3)),
        ("03/04/2024", 'type="date" format="%d/%m/%Y"', "en", date(2024, 4, 3)),
        ("März 2024", 'type="date" format="%B %Y"', "de", date(2024, 3, 1)),
    ],
)
def test_two_readings_need_something_to_decide(text, attributes, language, expected):
    assert typed(text, attributes, language) == (expected, [] if expected else ["ambiguous"])


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-03",
        "2024-03-03T23:30:00-05:00",
        "20240303",
        "3 de março de 2024",
        "2024年3月3日",
        "2024年03月03日 10:30",
        "2024. 3. 3.",
        "March 3rd, 2024",
        "Published: 3 Mar 2024",
        "Posted on March 3, 2024 by Ann",
        "Updated 3 March 2024",
        "Sun, 03 Mar 2024 10:00:00 GMT",
        "3 марта 2024 г.",
        "03/03/2024",
        "1709460000",
        "令和6年3月3日",
        "民國113年3月3日",
        "3 มีนาคม 2567",
        "\u200f٣\u200f/٣\u200f/٢٠٢٤",
        "3 March 2024 10:00-12:00",
        "3 March 2024 10:00 IST",
        "3 March 2024 GMT+2",
        "7 days ago",
    ],
)
def test_dates(text):
    assert typed(text, 'type="date"') == (date(2024, 3, 3), [])


@pytest.mark.parametrize(
    "text",
    [
        "March 2024",
        "3 March",
        "2024",
        "31/02/2024",
        "2024-13-45",
        "soon",
        "March 3-5, 2024",
        "3-15 March",
        "1403/01/15",
        "3 April 2567",
        "H30.3.3",
        "15 March 44 BC",
        "2 years ago",
    ],
)
def test_text_that_is_not_a_whole_date(text):
    assert typed(text, 'type="date"', "en") == (None, ["unconverted"])


def test_the_day_decides_when_it_is_over_twelve():
    assert typed("13/04/2024", 'type="date"', "en") == (date(2024, 4, 13), [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-03T10:00:00Z", datetime(2024, 3, 3, 10, tzinfo=UTC)),
        ("13/03/2024 at 2:05 pm", datetime(2024, 3, 13, 14, 5)),
    ],
)
def test_datetimes(text, expected):
    assert typed(text, 'type="datetime"') == (expected, [])


def test_the_language_may_come_from_the_header():
    page = Answer("<p>1.299</p>", headers={"Content-Language": "de"})
    assert cell('<css name="v" type="number">p</css>', page) == 1299


def test_a_long_json_number_keeps_its_digits():
    page = Answer('{"a": 12345678901234567.89}', "application/json")
    assert cell('<jmespath name="v">a</jmespath>', page) == Decimal("12345678901234567.89")


def test_a_json_number_has_one_reading():
    assert cell('<jmespath name="v" type="number">a</jmespath>', {"a": 1.299}) == Decimal("1.299")


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("$price > 999", True),
        ("$price > $most", False),
        ("$price = 1299.5 and $price * 2 = 2599", True),
        ("$day >= $since", True),
        ("$day < $since or $day > '2024-03-05'", False),
        ("$day = '2024-03-05' and starts-with($day, '2024')", True),
        ("//time[@datetime > $since and @datetime < $run.started]", True),
        ("$day < $run.started", True),
        ("$gone < 5 or $gone > 5 or $gone or $gone <= $day", False),
        ("not($gone) and $gone = ''", True),
        ("$tags = 'b' and count($tags) = 2", True),
        ("var('page.status') = 200", True),
        ("1 < $most < 2", True),
    ],
)
def test_conditions_compare_typed_values(condition, expected):
    steps = f"""<param name="since" type="date" default="today-7d"/><param name="most" type="number"/>
      <http url="SITE/"><css name="price" type="number">b</css><css name="day" type="date">time</css>
        <css name="gone" type="number">s</css><css name="tags" all="true">i</css>
        <if condition={quoteattr(condition)}><log>yes</log></if></http>"""
    page = '<b>$1,299.50</b><time datetime="2024-03-05T08:00:00Z">5 March 2024</time><i>a</i><i>b</i>'
    assert bool(crawl(steps, {"/": page}, arguments={"most": "10000"}).logs) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("today", "2024-03-10"), ("today-7d", "2024-03-03"), ("today + 1 month", "2024-04-10"), ("", "")],
)
def test_date_params(text, expected):
    assert crawl('<param name="d" type="date"/><log>${d}</log>', arguments={"d": text}).logs == [expected]


@pytest.mark.parametrize(("language", "expected"), [("de", None), ("en", Decimal("52.714"))])
def test_a_page_does_not_make_thousands_of_the_decimals_in_its_json(language, expected):
    steps = '<item><jmespath name="v" source="//script" type="number">latitude</jmespath></item>'
    done = Crawl(on_page(steps), {"/": f'<html lang="{language}"><script>{{"latitude": "52.714"}}</script>'})
    assert (done.values, len(done.problems)) == ([expected], expected is None)


def table(text):
    """Lines of `language | text | expected`, where nothing expected is a refusal."""
    return [tuple(part.strip() for part in line.split("|")) for line in text.strip().splitlines()]


def assert_reads(text, attributes, language, expected):
    value, causes = typed(text, attributes, language)
    found = value.isoformat() if isinstance(value, date) else str(value)
    assert (found, len(causes)) == (expected or "None", not expected)


SIGNS_AND_SCALES = """
    de-CH | CHF-1’234.50 | -1234.50
    id | -Rp5.000,00 | -5000.00
    da | -kr. 5,00 | -5.00
    de | 5,00- € | -5.00
    ja | 気温-5度 | -5
    tr | -%5 | -5
    en | (US$5.00) | -5.00
    en | $(1.2M) | -1200000
    en | Rs. 500/- | 500
    en | 5-star | 5
    en | T-shirt $5 | 5
    en | (2.5 kg) | 2.5
    en | Reviews (1,234) | 1234
    es | S/.75 | 75
    ar-DZ | ١٫٢٣٤ | 1.234
    de | (5,00 €) |
    en | (1,234) |
    en | Large ($5.00) |
    en | 500- |
    en | 5.00 CR |
    en | DR 5.00 |
    de | 5,00 S |
    ja | ▲500 |
    en | ▼ 1.2% |
    en | 1.2k | 1200
    en | £1.2m | 1200000
    en | 3 billion | 3000000000
    de | 3 Billionen | 3000000000000
    nl | € 2,5 mln | 2500000
    es | 2 mil millones | 2000000000
    fr | 1,2 Md€ | 1200000000
    sw | elfu 5 | 5000
    ko | 5만원 | 50000
    en | 1.5万 | 15000
    en | 5 m | 5
    en | 5 min | 5
    en | £12 m² | 12
    en | $5 a month | 5
    zh | 5千米 | 5
    en | 3 tys. zł |
    en | $5 mil |
    en | 18K gold |
    en | 5 (in thousands) |
    en-IN | ₹ 1.25 Cr |
    en-IN | 5L |
    de | 5 T€ |
    sv | 5 tkr | 5000
    sv | 2,5 mkr | 2500000
    en | 5 tkr |
    ja | 3千万円 | 30000000
    ja | 1万2000円 | 12000
    ja | 1億2000万円 | 120000000
    ja | 500百万円 | 500000000
    ko | 3억 5,000만원 | 350000000
    zh | 1万2元 |
    ja | 5千500万円 |
    ja | 100 200円 | 100200
    ja | 1万円 2万円 |
    en | 12K followers | 12000
    en | 10K+ bought in past month | 10000
    en | 3.4m people | 3400000
    en | 3.4m voters |
    en | 1.2b | 1200000000
    en | 14K earrings |
    en-IN | ₹ 2.5 Cr | 25000000
    fr | 2,3 Mds € | 2300000000
    fr | 12 € 99 | 12.99
    fr | 12 € 25 avis |
    nl | € 250.000 k.k. | 250000
    en | 85 m2 | 85
    ru | 150 т.р. |
    ru | 150 т | 150
    zh | 1.2w |
    zh | 100W | 100
    es | 300 MDP |
    en-GB | 75p |
    en | 99¢ |
    de | 99 Cent |
    en | 5 per cent | 5
    de | -,99 € |
    de | –.99 |
    de-CH | CHF -.50 |
    en | r = -.45 | -0.45
    en | -$.50 | -0.50
    en | Rp 25.000 |
    en | 25.000₫ |
    en | 12.990 Ft |
    es | $1,299 MXN |
    es | S/ 1,299 |
    en-ZA | R1,299 |
    de | 1,799 € |
    en | KWD 1.250 | 1.250
    ar-KW | 1.250 د.ك. | 1.250
    en | $1.234 billion | 1234000000
    en | $0.125 | 0.125
    en | 1.250 kg | 1.250
    en | 1.250 L | 1.250
    ko | 3조각 |
    ru | 5 миллионами |
"""

MARKUP = """
    en | $12<sup>99</sup> | 12.99
    en | <sup>$</sup>1,299 <sup>05</sup> | 1299.05
    de | 1.299,<sup>00</sup> € | 1299.00
    de | 12€<sup>99</sup> | 12.99
    pl | <b>12</b><small>99 zł</small> | 12.99
    en | <span>$</span><span>12</span><span>99</span> | 12.99
    en | $<span>12</span><span>.</span><span>99</span> | 12.99
    en | $<span>1</span>,<span>299</span> | 1299
    en | 1<!-- -->2<wbr>3 | 123
    en | $12.99<sup>1</sup> | 12.99
    en | 12<sup><a href="#note">34</a></sup> | 12
    en | 1,234<sup>[5]</sup> | 1234
    en | $5<sup>b</sup> | 5
    en | 85 m<sup>2</sup> | 85
    en | <span style="display: none">0012</span>12 | 12
    en | <span hidden>-</span>12 | 12
    en | <span class="sortkey">7003</span>1,200 | 1200
    en | <span class="sr-only">-</span>12 | -12
    en | <span hidden>12</span> | 12
    en | <i class="copy">$12.99</i><i aria-hidden="true">$12<sup>99</sup></i> | 12.99
    en | <i aria-hidden="true">$5</i><i class="visually-hidden">5 dollars 0 cents</i> | 5
    en | 12<sup>99</sup> |
    en | 10<sup>3</sup> |
    en | $3.49<sup>9</sup> | 3.499
    de | 1,79<sup>9</sup> € | 1.799
    en | 3.49<sup>9</sup> |
    en | <span class="key">5</span>500 |
    en | 5<br>100 |
    en | <b>4</b> <i>120</i> |
    en | <b>$12</b><i>25% off</i> |
    en | <b>$12</b><i>25</i> reviews |
    de | <del>15</del><ins>12 €</ins> |
    en | <b>$12</b> <b class="price-cents">99</b> each | 12.99
    en | <b>$12.</b><b class="price-fraction">99</b> | 12.99
    fr | <b>1</b>&nbsp;<b>299</b> € | 1299
    en | 1<sup>1</sup>⁄<sub>2</sub> |
"""


@pytest.mark.parametrize(("language", "text", "expected"), table(SIGNS_AND_SCALES) + table(MARKUP))
def test_signs_scales_and_markup(language, text, expected):
    assert_reads(text, 'type="number"', language, expected)


def test_a_format_says_that_raised_digits_are_cents():
    assert_reads("12<sup>99</sup>", 'type="number" format="0.00"', "en", "12.99")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ('<css name="v" type="number" all="true">b</css>', [Decimal("12.99"), 7]),
        ('<xpath name="v" type="number">normalize-space(//b)</xpath>', Decimal("12.99")),
        (r'<regexp name="v" type="number" source="//b">\$\d+</regexp>', Decimal("12.99")),
        ('<xpath name="v" type="number">string(//@data-cents)</xpath>', 1299),
        ('<css name="v">b</css>', "$1299"),
    ],
)
def test_raised_cents_by_other_steps(step, expected):
    assert cell(step, '<b data-cents="1299">$12<sup>99</sup></b> <b>$7</b>') == expected


def test_raised_cents_in_the_text_of_a_wrapper():
    def page(*prices):
        items = (f"<li><h2>Lamp {n}</h2><b>{price}</b></li>" for n, price in enumerate(prices))
        return f"<ul>{''.join(items)}</ul>"

    labels = [{"name": "Lamp 0", "price": "$1299"}, {"name": "Lamp 1", "price": "$705"}]
    scrapy_nary.train([(page("$12<sup>99</sup>", "$7<sup>05</sup>"), labels)]).save("w.json")
    steps = '<extract wrapper="w.json"><text name="amount" type="number">${row.price}</text></extract>'
    done = Crawl(on_page(steps), {"/": page("$3<sup>50</sup>", "$480", "$1<sup>20</sup>", "$120")})
    found = [(row["price"], row["amount"]) for row in done.rows]
    assert found == [("$350", Decimal("3.50")), ("$480", 480), ("$120", None), ("$120", None)]
    assert "raised cents" in done.problems[0].message


TIMES = """
    en | Sun, 03 Mar 2024 10:00 PM | 2024-03-03T22:00:00
    en | 3pm, 3 March 2024 | 2024-03-03T15:00:00
    en | MARCH 3, 2024 AT 12:05 A.M. | 2024-03-03T00:05:00
    en | 3 March 2024 at 7 in the evening | 2024-03-03T19:00:00
    en | yesterday at 10:00 PM | 2024-03-09T22:00:00
    en | 2 hours ago | 2024-03-10T10:30:00+00:00
    en | <i hidden>20240303</i>3 March 2024<sup>1</sup> <b>10:00</b> | 2024-03-03T10:00:00
    en | 2024/3/3 午後3:00 | 2024-03-03T15:00:00
    zh | 2024年3月3日 晚上8点 | 2024-03-03T20:00:00
    ko | 2024년 3월 3일 오전 12시 5분 | 2024-03-03T00:05:00
    ar | ١٥ مارس ٢٠٢٤ ٣:٠٠ م | 2024-03-15T15:00:00
    de | 3.3.2024, 15.30 Uhr | 2024-03-03T15:30:00
    fr | 3 mars 2024 à 15h30 | 2024-03-03T15:30:00
    th | 29/2/2567 | 2024-02-29T00:00:00
    en | Sun, 03 Mar 2024 10:00:00 -0800 (PST) | 2024-03-03T10:00:00-08:00
    en | 3 March 2024 10:00 GMT+2 | 2024-03-03T10:00:00+02:00
    en | 10:00, 3 March 2024 (UTC) | 2024-03-03T10:00:00+00:00
    en | 3 July 2024 10:00 Europe/Paris | 2024-07-03T10:00:00+02:00
    en | 3 July 2024 10:00 Moscow time | 2024-07-03T10:00:00+03:00
    en | July 3, 2024 10:00 ET | 2024-07-03T10:00:00-04:00
    en | January 3, 2024 10:00 ET | 2024-01-03T10:00:00-05:00
    en | November 3, 2024 1:30 EDT | 2024-11-03T01:30:00-04:00
    en-GB | 3 July 2024 10:00 BST | 2024-07-03T10:00:00+01:00
    bn | 3 July 2024 10:00 BST | 2024-07-03T10:00:00+06:00
    en-IN | 3 July 2024 10:00 IST | 2024-07-03T10:00:00+05:30
    en-IE | 3 July 2024 10:00 IST | 2024-07-03T10:00:00+01:00
    zh | 2024-03-03 10:00 CST | 2024-03-03T10:00:00+08:00
    de | 03.07.2024 10:00 Uhr MESZ | 2024-07-03T10:00:00+02:00
    de | 03.03.2024 10:00 CST |
    en | 3 July 2024 10:00 IST |
    en | July 3, 2024 10:00 EST |
    en | November 3, 2024 1:30 ET |
    en | 3 July 2024 10:00 XYZ |
    en | 2024-07-03 10:00-12:00 |
    en | 3 March 2024 15:00 AM |
    en | 3 March 2024 noon |
    en | 2024-03-03 3:00 ÖS |
    en | 2024-03-03 ÖS 3:00 |
    zh | 2024年3月3日 下午3点半 |
    en | 3 listopada 2024 |
    th | 3 เม.ย. 67 |
    en | 202403031000 |
    en | 24-03-04 |
    nl | 24-03-04 | 2004-03-24T00:00:00
    en | 01/02/68 |
    en | 3 Mar 45 |
    en | 01/02/30 | 2030-01-02T00:00:00
    en | 01/02/85 | 1985-01-02T00:00:00
    en-AU | 3 March 2024 10:00 PM EST |
    en-AU | 3 July 2024 10:00 AEST | 2024-07-03T10:00:00+10:00
    ar | 3 آذار 2024 | 2024-03-03T00:00:00
    zh-TW | 113年3月4日 | 2024-03-04T00:00:00
    zh-TW | 民國 113年3月4日 | 2024-03-04T00:00:00
    en | 2024-03-03 22:00 -03 | 2024-03-03T22:00:00-03:00
"""


@pytest.mark.parametrize(("language", "text", "expected"), table(TIMES))
def test_times_of_day_and_zones(language, text, expected):
    assert_reads(text, 'type="datetime"', language, expected)


@pytest.mark.parametrize(
    ("text", "pattern", "language", "expected"),
    [
        ("03/04/2024 10:00 PM", "%d/%m/%Y %H:%M %p", "en", "2024-04-03T22:00:00"),
        ("03/04/2024 22:00 PM", "%d/%m/%Y %H:%M %p", "en", "2024-04-03T22:00:00"),
        ("2024/4/3 午後3:00", "%Y/%m/%d %p%I:%M", "ja", "2024-04-03T15:00:00"),
        ("03/04/2024 10:00 GMT", "%d/%m/%Y %H:%M %Z", "en", "2024-04-03T10:00:00+00:00"),
        ("03/04/2024 10:00 CEST", "%d/%m/%Y %H:%M %Z", "en", "2024-04-03T10:00:00+02:00"),
        ("03/04/2567", "%d/%m/%Y", "th", "2024-04-03T00:00:00"),
        ("03/04/67", "%d/%m/%y", "th", ""),
    ],
)
def test_a_format_loses_no_part_of_the_time(text, pattern, language, expected):
    assert_reads(text, f'type="datetime" format="{pattern}"', language, expected)


def test_a_variable_is_read_as_the_page_that_it_came_from_meant_it():
    steps = """<http url="SITE/shop/"><css name="other">b</css><css name="price">i</css>
      <for-each css="a" as="link"><http url="${link}"><text name="copy">${other}</text><http url="${copy}">
        <item><text name="first" type="url">${link}</text>
          <regexp name="cut" type="url" source="$link">.+/</regexp>
          <text name="written" type="url">by/${price}</text><text name="second">${page.url}</text>
          <text name="amount" type="number">${price}</text></item>
      </http></http></for-each></http>"""
    shop = '<html lang="de"><a href="item/1">x</a><b>maker/2</b><i>1.299</i>'
    done = crawl(steps, {"/shop/": shop, "*": '<html lang="en"><p>x'})
    paths = ["item/1", "item/", "maker/by/1.299", "maker/2"]
    assert list(done.rows[0].values()) == [*(f"{SITE}/shop/{path}" for path in paths), 1299]


def test_markup_in_a_comment():
    step = '<xpath name="v" type="number" source="//div/comment()">//td</xpath>'
    assert cell(step, "<div><!-- <table><tr><td>4</table> --></div>") == 4


@pytest.mark.parametrize(
    ("lines", "entries", "warning"),
    [
        ("A,10\nB,20\n\nTotal,30", "A B", "left out"),
        ("A,$1.50\nB,$2\nC,$3\nGRAND TOTAL:,$6.50", "A B C", "left out"),
        ('A,"1,5"\nB,2\n,\nSumme,"3,5"\n', "A B", "left out"),
        ("A,10\nB,20\n,30", "A B", "left out"),
        ("A,10\nB,20\n\n合計,=SUM(B2:B3)", "A B", "left out"),
        ("A,1\nB,2\n\nSubtotal,3\nC,4\nD,6\n\nSubtotal,10\n\nTotal,13", "A B C D", "left out"),
        ("A,10\nB,20\n\nTotal,2 items", "A B Total", "may be"),
        ("A,10\nB,20\n\nAll,30", "A B All", "may be"),
        ("Shell,10\nBP,20\nTotal,30", "Shell BP Total", "may be"),
        ("Shell,10\nTotal,25\nBP,20", "Shell Total BP", "may be"),
        ("A,10\nB,20\nC,30", "A B C", None),
        ("A,10\nB,20\n\nC,5\nTotal-Gym,7", "A B C Total-Gym", None),
    ],
)
def test_totals_in_a_watch_list(lines, entries, warning, caplog):
    Path("list.csv").write_text(f"name,target\n{lines}", encoding="utf-8")
    done = crawl('<for-each rows="list.csv" as="w"><item from="w"/></for-each>')
    assert done.values == entries.split()
    assert warning in caplog.text if warning else not caplog.text
