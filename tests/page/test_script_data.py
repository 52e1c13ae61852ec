import json

import pytest

from scrapy_nary.page.script_data import script_data


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('{"a": 1.5}', [("", {"a": 1.5})]),
        ('var data = {"a": [1]}; start(data);', [("data", {"a": [1]})]),
        (
            "w['shop'] = {a: 'it\\'s \\xe9', 7: [1,], /* } */ b: !0,};",
            [("shop", {"a": "it's é", "7": [1], "b": True})],
        ),
        (
            "x = {a: undefined, b: other, c: `${d}`, e: 'a, b]'}",
            [("x", {"a": None, "b": None, "c": None, "e": "a, b]"})],
        ),
        ('const s = JSON.parse(\'{\\u0022a\\u0022: "\\\\"b"}\')', [("s", {"a": '"b'})]),
        ("[{&quot;a&quot;: &quot;b &amp; c&quot;}]", [("", [{"a": "b & c"}])]),
        ('//<![CDATA[\n{"a": 1}\n//]]>', [("", {"a": 1})]),
        (
            "$(function () { t.replace(/'/g, ''); layer.push({a: 1}); rows = [[1, 2]] })",
            [("push", {"a": 1}), ("rows", [[1, 2]])],
        ),
        ("// old = {a: 1}\nsay('x = {b: 2}'); if (a[0]) { go() }", []),
        (
            r"a = {é: '\351\0\u{1F600}', id}; b = {...a, n: (1)}; c = [`x`, true]; d = [a, b]",
            [("a", {"é": "é\0😀", "id": None}), ("b", {"n": 1}), ("c", ["x", True])],
        ),
        ("cut = {a: [1, 2], b: 'never clo", [("a", [1, 2])]),
    ],
)
def test_literals(script, expected):
    assert script_data(script) == expected


CODE = 'a;a.b[0];60*60;"a"+b;new Date(2020,1);a?1:2;a||5;()=>1;/[},]/g;[1].pop();-a'.split(";")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((code, None) for code in ["null", "void 0", *CODE]),
        *[("true", True), ("!1", False), ("'a' + `b`", "ab"), ("[1,,2,]", [1, None, 2]), ("- 1e-3", -0.001)],
        *[(".5", 0.5), ("5.", 5), ("+0", 0), ("0x1e", 30), ("010", 8), ("1_000n", 1000)],
        ("{...rest,[key]:1,go(a,b){},short,é:2}", {"short": None, "é": 2}),
    ],
)
def test_a_value_in_minified_code_is_right_or_null(written, value):
    assert script_data(f"x={{p:{written},q:1}}")[0] == ("x", {"p": value, "q": 1})


@pytest.mark.parametrize("broken", ['{"a": "a "b" c", "d": 1}', '{"a": 1 "b": 2}', '{"a": "b\n, "c": 1,}'])
def test_broken_json_is_not_read_as_nulls(broken):
    assert script_data(broken, parts=False) == []


def test_the_data_in_a_literals_functions_comes_after_it():
    script = "new Vue({el: '#a', data() { return {n: 1} }, more: JSON.parse('[2]')}); last = {n: 3}"
    found = [{"el": "#a", "more": None}, {"n": 1}, [2], {"n": 3}]
    assert [it.data for it in script_data(script, parts=False)] == found


def test_numbers_may_stay_as_written():
    assert script_data("p = {a: 1.50}", numbers_as_text=True) == [("p", {"a": "1.50"})]


def test_next_chunks_are_joined_and_their_marks_read():
    stream = '1:I[4,["a.js"],"List"]\n2:T4,é\nb'
    stream += '3:{"text":"$2","price":"$$5","old":"$undefined","on":"$D2025-01-02"}\n'
    scripts = [f"self.__next_f.push([1,{json.dumps(part)}])" for part in (stream[:50], stream[50:])]
    assert script_data(*scripts) == [
        ("__next_f", {"text": "é\nb", "price": "$5", "old": None, "on": "2025-01-02"})
    ]
