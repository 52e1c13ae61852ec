"""A wrapper reads the tree that it was learnt from, whether or not end tags were mended in that."""

import json

from scrapy_nary import Wrapper
from scrapy_nary.page.document import parse
from scrapy_nary.wrapper.file_format import checksum
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope

PAGE = "<div><h2>Lamp</h3><b>$5</b></div>"


def test_a_stored_wrapper_that_does_not_say_so_gets_no_end_tag_mended():
    data = Wrapper(["price"], [Cascade(Seed("h2"), (Stage((Route(RouteScope("inside"), "b"),)),))]).dumps()
    assert Wrapper.loads(data, "new").extract(PAGE) == []
    stored = json.loads(data)
    del stored["cascades"][0]["seed"]["mends_end_tags"]
    stored["checksum"] = checksum({key: stored[key] for key in ("columns", "cascades")})
    older = Wrapper.loads(json.dumps(stored).encode(), "older")
    assert older.extract(PAGE) == older.extract(parse(PAGE)) == [{"price": "$5"}]
