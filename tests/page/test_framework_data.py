"""Each form here is as devalue, turbo-stream or React writes it."""

import json

import pytest

import scrapy_nary
from scrapy_nary import Wrapper
from scrapy_nary.page.document import parse
from scrapy_nary.page.script_data import script_data
from scrapy_nary.page.text import text_of
from scrapy_nary.wrapper.file_format import checksum
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope

ACME, DAY = {"name": "Acme"}, "2023-11-14T22:13:20.000Z"
DATA = {"a": ACME, "b": ACME, "n": 2, "set": ["Acme"], "map": {"Acme": 2}, "day": DAY, "gone": None}
NUXT_3 = (
    '[["Reactive",1],{"a":2,"b":2,"n":4,"set":5,"map":6,"day":7,"gone":-1},{"name":3},"Acme",2,'
    f'["Set",3],["Map",3,4],["Date","{DAY}"]]'
)
REST = 'set:new Set(["Acme"]),map:m,day:new Date(17e11),gone:void 0'


def chunks(call, stream):
    return [call % json.dumps(part) for part in (stream[:30], stream[30:])]


@pytest.mark.parametrize(
    "scripts",
    [
        [NUXT_3],
        [
            f'x=(function(a,b,m){{a.name="Acme";m.set("Acme",b);return {{a,b:a,n:b,{REST}}}}}'
            "({},2,new Map));"
        ],
        [
            f'x=(function(){{let a={{}};a.name="Acme";let m=new Map([["Acme",2]]);'
            f"return {{a,b:a,n:2,{REST}}}}}())"
        ],
        [f'x=((a,m)=>({{a,b:a,n:2,{REST}}}))({{name:"Acme"}},{{Acme:2}})'],
        chunks(
            "c.streamController.enqueue(%s)",
            '[{"_1":2,"_3":2,"_4":5,"_6":7,"_8":9,"_10":11,"_12":-7},"a",["P",2],"b","n",2,"set",["S",15],"map",'
            '["M",15,5],"day",["D",1700000000000],"gone"]\nP2:[{"_14":15},"name","Acme"]\n',
        ),
        chunks(
            "self.__next_f.push([1,%s])",
            '1:["$","p",null,{"of":{"name":"$4"}}]\n2:["Acme"]\n3:[["Acme",2]]\n4:"Acme"\n5:{"name":"Acme"}\n'
            f'0:{{"a":"$@5","b":"$1:props:of","n":2,"set":"$W2","map":"$Q3","day":"$D{DAY}","gone":"$undefined"}}\n',
        ),
    ],
)
def test_references_are_followed(scripts):
    assert script_data(*scripts)[-1].data == DATA
    assert script_data(*scripts, numbers_as_text=True)[-1].data == DATA | {"n": "2", "map": {"Acme": "2"}}


@pytest.mark.parametrize(
    "data", [[{"id": 1}, {"id": 2}, {"id": 0}], [{"page": 1}, [{"id": 2}], "ok"], [{"n": 1}, "a", "b", "c"]]
)
def test_plain_json_is_not_taken_for_a_flat_array(data):
    assert script_data(json.dumps(data)) == [("", data)]


@pytest.mark.parametrize("statement", ["a=a*2", "a++", "if(b)a=2", "go(a)"])
def test_an_argument_that_code_may_change_is_null(statement):
    assert script_data(f"x=(function(a){{{statement};return {{a,b:1}}}}(1))")[0].data == {"a": None, "b": 1}


def test_cycles_are_null_and_copies_are_limited(caplog):
    assert script_data('[{"me":0,"n":1,"loop":2},5,["Ref",2]]')[0].data == {"me": None, "n": 5, "loop": None}
    assert script_data('__next_f.push([1,"1:\\"$2\\"\\n2:\\"$1\\"\\n0:[1,\\"$1\\"]"])')[0].data == [1, None]
    assert not caplog.records
    doubling = [{"name": 61, "a": at + 1, "b": at + 1} for at in range(60)]
    (found,) = script_data(json.dumps([*doubling, "end", "x"]))
    assert found.data["b"]["b"]["name"] == "x" and len(json.dumps(found.data)) < 100_000
    assert "past the limit" in caplog.text


STREAMED = (
    '<main><!--$?--><template id="B:0"></template><!--$-->Wait<!--/$--><p>…</p><!--/$--> End</main>'
    '<div hidden id="S:0">Top <table><tbody><template id="P:1"></template></tbody></table></div>'
    '<table hidden><tbody id="S:1"><tr><td>Lamp</td></tr></tbody></table>'
    '<script>$RS("S:1","P:1");$RC("B:0","S:0")</script>'
)


@pytest.mark.parametrize(
    ("page", "text"),
    [
        (STREAMED, "Top Lamp End"),
        (
            '<main><x-card><template shadowrootmode="open">Top <slot name="n">None</slot> <slot></slot> '
            '<slot name="p">End</slot></template>£5<b slot="n">Lamp</b><i slot="no">No</i></x-card></main>',
            "Top Lamp £5 End",
        ),
        ('<main>Top <iframe srcdoc="<p>Lamp &amp;amp; shade"></iframe></main>', "Top Lamp & shade"),
        ('<main>Top<template id="B:0"><p>Unused</p></template></main>', "Top"),
    ],
)
def test_streamed_parts_and_declared_shadow_roots_are_content(page, text):
    root = parse(page).root
    assert text_of(root.find(".//main")) == text_of(root) == text


@pytest.mark.parametrize(("between", "text"), [("", "Name Price Lamp 5"), ("<p>None</p>", "Lamp 5")])
def test_a_header_in_a_table_of_its_own_joins_its_rows(between, text):
    head = "<div><table><thead><tr><th>Name<th>Price<th></table></div>"
    root = parse(f"{head}{between}<div><table><tr><td>Lamp<td>5</table></div>").root
    assert text_of(root.findall(".//table")[1]) == text


def test_discovery_reads_a_flat_array_and_no_like_object_beside_the_list():
    rows = [
        {"name": f"{it} lamp", "price": f"£{ord(it[1])}.50", "maker": f"{it[::-1]} Ltd"}
        for it in "Ash Elm Fir Oak Yew Box Ivy Bay".split()
    ]
    places = ({key: 4 * at + step for step, key in enumerate(rows[0], 3)} for at in range(len(rows)))
    records = [it for place, row in zip(places, rows, strict=True) for it in (place, *row.values())]
    flat = json.dumps([{"items": 1, "chosen": 6}, list(range(2, 34, 4)), *records])
    page = f'<p>Loading</p><script type="application/json">{flat}</script>'
    assert scrapy_nary.discover(page)[0].extract(page) == rows


@pytest.mark.parametrize(
    ("seed", "page", "earlier", "now"),
    [
        (Seed("div"), STREAMED.replace("Top", "<n>5</n>"), ["5"], []),
        (Seed("item", tree="json"), '<script type="application/json">[{"n":1},"5"]</script>', ["1"], ["5"]),
    ],
)
def test_a_stored_wrapper_reads_the_tree_that_it_was_learnt_from(seed, page, earlier, now):
    data = Wrapper(["n"], [Cascade(seed, (Stage((Route(RouteScope("inside"), "n"),)),))]).dumps()
    stored = json.loads(data)
    del stored["cascades"][0]["seed"]["reads_frameworks"]
    stored["checksum"] = checksum({key: stored[key] for key in ("columns", "cascades")})
    for wrapper, values in (data, now), (json.dumps(stored).encode(), earlier):
        for given in page, parse(page):
            assert [it["n"] for it in Wrapper.loads(wrapper, "it").extract(given)] == values
