"""Opening a folder that `--review` has filled."""

import shutil

import pytest

import scrapy_nary
from scrapy_nary.drift.monitor import DriftWatch
from scrapy_nary.drift.review import Review
from scrapy_nary.labeller import review
from scrapy_nary.page.document import parse
from tests.labeller.driver import Driver
from tests.support import scrapy


def page(*prices):
    return "<ul>" + "".join(f"<li><b>Lamp {n}</b> <i>{it}</i></li>" for n, it in enumerate(prices)) + "</ul>"


def save_review(file, page, folder):
    wrapper, run, document = scrapy_nary.Wrapper.load(file), Review(keeps_pages=True), parse(page)
    run.add(DriftWatch(wrapper).observe(document, wrapper.rows(document)), document)
    assert run.save(folder, wrapper=wrapper, source=wrapper.path)


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    prices = [f"${n}.50" for n in range(10, 22)]
    (path / "a.html").write_text(page(*prices))
    (path / "a.csv").write_text("lamp,cost\n" + "".join(f"Lamp {n},{it}\n" for n, it in enumerate(prices)))
    scrapy_nary.train(path).save(path / "lamps.json")
    (path / "new.html").write_text(page(*prices[:2], "Ask us", *prices[3:]))
    scrapy("nary", "extract", "lamps.json", "new.html", "--review", "review", cwd=path)
    return path


@pytest.mark.parametrize("has_examples", [False, True])
def test_it_opens_at_the_row_in_doubt(reviewed, tmp_path, has_examples):
    for file in [*(reviewed / "review").iterdir(), *(reviewed.glob("a.*") if has_examples else ())]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    user = Driver(tmp_path, propose=True)
    assert [it["name"] for it in user.view["columns"]] == ["lamp", "cost"]
    assert user.view["page"].startswith("new-")
    assert (user.view["doubt"]["row"], user.view["doubt"]["column"]) == (2, 1)
    assert "Ask us" in user.view["doubt"]["why"]
    assert user.act("doubt")["doubt"]
    user.act("type", row=2, column="cost", value="")
    assert not user.act("save")["saved"]["differences"]["count"]
    assert "doubt" not in user.reopened().view
    assert scrapy_nary.train(tmp_path).extract(page("$1.50", "Ask us"))[1] == {"lamp": "Lamp 1", "cost": None}


def test_a_label_file_beside_a_page_in_doubt_adds_to_the_runs_rules(tmp_path):
    def sale(number):
        return f"<li><b>Rug</b> <s>$90</s> <u>${number}</u></li></ul>"

    old = page("$1", "$2", "$3").replace("</ul>", sale(4))
    rows = [
        {"lamp": name, "cost": f"${n}"} for n, name in enumerate(["Lamp 0", "Lamp 1", "Lamp 2", "Rug"], 1)
    ]
    scrapy_nary.train([(old, rows)]).save(tmp_path / "lamps.json")
    new = page("$5", "$6").replace("</ul>", "<li><b>Vase</b> <p><tt>7 dollars</tt></p></li></ul>")
    save_review(tmp_path / "lamps.json", new, tmp_path / "review")
    [file] = (tmp_path / "review").glob("*.html")
    file.with_suffix(".csv").write_text("lamp,cost\nLamp 0,$5\nLamp 1,$6\nVase,7 dollars\n")
    Driver(tmp_path / "review").act("save")
    wrapper = scrapy_nary.Wrapper.load(tmp_path / "lamps.json")
    assert wrapper.extract(old) == rows and wrapper.extract(new)[2]["cost"] == "7 dollars"


def test_save_updates_each_wrapper_that_a_flow_of_ones_own_used(reviewed, tmp_path):
    (tmp_path / "flow").mkdir()
    for name in "lamps", "rugs":
        file = shutil.copy(reviewed / "lamps.json", tmp_path / f"flow/{name}.json")
        save_review(file, reviewed / "new.html", tmp_path / "review" / name)
    (tmp_path / "flow/rugs.json").write_text("edited since")
    first, *others = review.folders_for(tmp_path / "review")
    user = Driver(first, propose=True, reviewed=others)
    for _ in range(2):
        user.act("confirm", row=user.view["doubt"]["row"])
        user.act("doubt")
    assert [it["group"] for it in user.view["pages"]] == ["lamps", "rugs"] and not user.view["hasDoubts"]
    saved = user.act("save")["saved"]
    assert saved["command"] is None and not list(tmp_path.glob("**/flow.xml"))
    assert "lamps.json is updated" in saved["notes"][0] and "rugs.json has changed" in saved["notes"][1]
    assert (tmp_path / "flow/rugs.json").read_text() == "edited since"
    old, new = (scrapy_nary.Wrapper.load(tmp_path / "flow" / it) for it in ("lamps.json.bak", "lamps.json"))
    assert old.doubts(reviewed / "new.html") and not new.doubts(reviewed / "new.html")
    assert new.extract(reviewed / "a.html") == old.extract(reviewed / "a.html")


@pytest.mark.parametrize("adverts", [1, 2])
def test_a_rejection_reaches_the_wrapper_which_keeps_its_other_records(tmp_path, adverts):
    def listing(*kinds):
        items = (f'<li class="{it}"><b>Lamp {n}</b> <i>${n}</i></li>' for n, it in enumerate(kinds, 1))
        return f"<ul>{''.join(items)}</ul>"

    old = listing("new", "used", "new", "antique")
    rows = [{"lamp": f"Lamp {n}", "cost": f"${n}"} for n in range(1, 5)]
    scrapy_nary.train([(old, rows)]).save(tmp_path / "lamps.json")
    advert = '<li class="antique"><b>Win a car</b> <i>Free</i> <em class="paid">Partner</em></li>'
    new = listing(*["new"] * 4).replace("</ul>", advert * adverts + "</ul>")
    save_review(tmp_path / "lamps.json", new, tmp_path / "review")
    user = Driver(tmp_path / "review", propose=True)
    user.act("reject", row=4)
    if adverts > 1:
        user.act("apply")
    assert not user.act("save")["saved"]["differences"]["count"]
    wrapper = scrapy_nary.Wrapper.load(tmp_path / "lamps.json")
    assert wrapper.extract(new) == wrapper.extract(old) == rows
