from datetime import UTC, date, datetime
from decimal import Decimal
from xml.sax.saxutils import quoteattr

import pytest

from tests.flow.driver import Answer, Crawl, cell, crawl, on_page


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
        "1.2k",
        "3 million",
        "1.5万",
        "#DIV/0!",
        "H2O",
        "£1.2m",
        "2 Millionen",
        "3 milhões",
        "1½",
        "($5.00)",
        "5.00-",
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
        "平成30年3月3日",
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
