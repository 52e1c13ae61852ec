"""`<call>`."""

import json
import sys
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal

import pytest

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import check_flow
from tests.flow.driver import Crawl, cell, crawl, on_page, write

PAGE = "<h1>Lamp</h1><b>1.50</b><i>x</i><i>y</i>"


def call(arguments="", more=""):
    return f'<call name="v" function="f" {more}>{arguments}</call>'


def test_it_gets_typed_keyword_arguments_once_for_each_row():
    calls = []
    arguments = """<css name="price" type="number">b</css><css name="tags" all="true">i</css>
      <css name="none">s</css><call name="inner" function="loud"><css name="s">h1</css></call>"""
    functions = {"f": lambda **given: calls.append(given) or "done", "loud": "string.capwords"}
    assert cell(call(arguments), PAGE, functions=functions) == "done"
    assert calls == [{"price": Decimal("1.50"), "tags": ["x", "y"], "none": None, "inner": "Lamp"}]


@dataclass
class Hours:
    day: date
    opens: time


@pytest.mark.parametrize(
    ("result", "more", "expected"),
    [
        (0.1, "", Decimal("0.1")),
        (float("nan"), 'default="none"', "none"),
        (False, "", False),
        ((1, "a"), "", [1, "a"]),
        (iter("ab"), 'join="+"', "a+b"),
        ("1200 kg", 'type="number"', 1200),
        ({1: Hours(date(2024, 1, 2), time(9))}, "", {"1": {"day": date(2024, 1, 2), "opens": "09:00:00"}}),
    ],
)
def test_its_result_becomes_plain_data(result, more, expected):
    value = cell(call(more=more), PAGE, functions={"f": lambda: result})
    assert value == expected and type(value) is type(expected)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda text: int(text), "f(text='Lamp') raised ValueError: invalid literal"),
        (lambda text: sys.exit(3), f"raised SystemExit: 3 at {__file__}:"),
        (lambda text: json.loads(text), f"(char 0) at {__file__}:"),
        (lambda text: object(), "which a row cannot hold"),
        (lambda text: (ring := []).append(ring) or ring, "nested past the limit"),
    ],
)
def test_a_failure_is_a_reported_null(function, message):
    steps = on_page(f"""<item><css name="name">h1</css>\n{call('<css name="text">h1</css>')}</item>""")
    done = Crawl(steps, {"/": PAGE}, functions={"f": function})
    [problem] = done.problems
    assert done.rows == [{"name": "Lamp", "v": None}]
    assert (problem.place, problem.fails) == ("flow.xml:3", True) and message in problem.message


def test_it_is_not_called_for_a_lost_page_or_with_an_argument_that_failed():
    item = f"""<item>{call('<css name="n" type="number">h1</css>')}</item>"""
    steps = f'<for-each values="a, b" as="p"><http url="SITE/${{p}}">{item}</http></for-each>'
    done = Crawl(steps, {"/a": PAGE}, functions={"f": lambda n: "called"})
    assert (done.values, len(done.problems), len(done.lost)) == ([None, None], 1, 1)


def test_its_variable_steers_the_crawl_and_secrets_stay_hidden():
    steps = f"""<param name="key" secret="true" default="hunter2"/>
      {call('<text name="key">${key}</text>')}
      <http url="SITE/?k=${{v.same}}&amp;n=${{v.length}}">
        <item><text name="a">${{v.same}}</text></item></http>"""
    done = crawl(steps, {"/": PAGE}, functions={"f": lambda key: {"same": key, "length": len(key)}})
    assert (done.targets, done.values) == (["/?k=hunter2&n=7"], ["***"])
    assert "hunter2" not in "".join(done.stored)


def test_an_exception_does_not_show_a_secret_whose_spaces_it_tidies():
    def refuse(key):
        raise ValueError(f"bad key {key}")

    steps = f"""<param name="key" secret="true" default="open  sesame"/>
      <item>{call('<text name="key">${key}</text>')}</item>"""
    [problem] = Crawl(steps, {}, functions={"f": refuse}).problems
    assert "bad key ***" in problem.message


async def later():
    pass


@pytest.mark.parametrize(
    ("step", "functions", "message"),
    [
        ('<call name="v" function="os.getcwd"/>', {}, "has no function 'os.getcwd'; list it in settings.py"),
        ('<call name="v" function="hour"/>', {"hours": len}, "did you mean 'hours'"),
        (call(), {"f": "no_such_module.f"}, "cannot be loaded: ModuleNotFoundError"),
        (call(), {"f": "os.sep"}, "is not a function"),
        (call(), {"f": later}, "is async"),
        (call('<css name="txt">a</css>'), {"f": lambda text: 1}, r"f\(text\) cannot be called with txt"),
        (call('<css name="a">a</css>' * 2), {"f": dict}, "the argument 'a' twice"),
        (call("h1"), {"f": dict}, "an argument is a value step"),
    ],
)
def test_mistakes_are_explained(step, functions, message):
    with pytest.raises(FlowError, match=f"^flow.xml:2: .*{message}"):
        check_flow(write(on_page(step)), functions)
