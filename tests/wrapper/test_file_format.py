"""A wrapper file gives the rows that it gave when saved, or is refused by name."""

import gc
import json
import pickle
import re
import shutil
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scrapy_nary
from scrapy_nary import NaryError, Wrapper
from scrapy_nary.errors import WrapperError
from scrapy_nary.wrapper.file_format import MAX_WRAPPER_BYTES, VERSION, checksum
from tests.learning.harness import pages, reloaded
from tests.support import ROOT, scrapy
from tests.wrapper.specimens import NAMES, SITES, in_clear, page_of, trained, use

STOCK = ROOT / "sample_project/examples/stock"
pytestmark = pytest.mark.filterwarnings("ignore::scrapy_nary.DriftWarning")


@pytest.mark.parametrize("name", SITES)
def test_saving_loading_and_pickling_change_no_row(name):
    wrapper = trained(name)
    for copy in reloaded(wrapper), pickle.loads(pickle.dumps(wrapper)):
        assert copy.dumps() == wrapper.dumps()
        for page in (page_of(other, seed) for other in SITES for seed in (5, 6)):
            assert copy.extract(page) == wrapper.extract(page)


@pytest.mark.parametrize("name", SITES)
def test_no_training_value_is_in_the_file(name):
    cells = [cell for _, rows in pages(SITES[name]) for row in rows for cell in row.values() if cell]
    values = {item for cell in cells for item in ([cell] if isinstance(cell, str) else cell)}
    assert in_clear(values, json.dumps(cells, ensure_ascii=False).encode())
    # In a cross table, a column's values are also the headers that its rules look under.
    headers = set(re.findall(r'header[\w-]*=([^"]+)"', trained(name).dumps().decode()))
    assert in_clear(values, trained(name).dumps()) <= (headers if name == "cross" else set())


def test_two_wrappers_have_other_digests_for_one_value():
    assert trained("cards").profile.salted("Lamp") != trained("links").profile.salted("Lamp")


def test_each_route_has_a_line_and_the_profile_is_last():
    wrapper = trained("cards")
    rules, _ = wrapper.dumps().decode().split('\n  "profile": ')
    routes = [json.loads(line.rstrip(",")) for line in rules.splitlines() if '"scope"' in line]
    stages = [stage for cascade in wrapper.cascades for stage in cascade.stages]
    assert len(routes) == sum(len((*it.routes, *it.fallbacks, *it.rivals)) for it in stages)


def test_more_labels_leave_the_digests_and_most_lines_as_they_were():
    examples = [(page.read_bytes(), page.with_suffix(".csv")) for page in sorted(STOCK.glob("*.html"))]
    one, both = scrapy_nary.train(examples[1:]), scrapy_nary.train(examples)
    assert set(one.profile.columns[0].values.items) < set(both.profile.columns[0].values.items)
    lines = one.dumps().partition(b'"profile"')[2].splitlines()
    assert sum(it in both.dumps().splitlines() for it in lines) > len(lines) / 2


def test_train_keeps_the_salt_of_a_released_file_that_it_replaces(tmp_path):
    old = Wrapper.load(path := shutil.copy(ROOT / "tests/wrapper/version2/stock.json", tmp_path))
    assert scrapy("nary", "train", STOCK, "-o", path).returncode == 0
    for was, now in zip(old.profile.columns, Wrapper.load(path).profile.columns, strict=True):
        assert was.values.digests == now.values.digests


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("sample_project/shop/wrappers/*.json")), ids=lambda it: it.stem
)
def test_stored_files_are_written_as_they_were(path):
    assert Wrapper.load(path).dumps().splitlines() == path.read_bytes().splitlines()


def test_extraction_leaves_the_collector_alone(monkeypatch):
    wrapper = trained("cards")
    monkeypatch.delattr(gc, "disable")
    assert wrapper.extract(page_of("cards"))


def changed(**fields):
    return lambda data: json.dumps(json.loads(data) | fields).encode()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data.replace(b'"price"', b'"cost"'), "edited"),
        (changed(checksum=None), "edited"),
        (changed(version=VERSION + 1), "newer.*upgrade"),
        (lambda data: b'[{"name": "Lamp"}]', "not a wrapper"),
        (pickle.dumps, "not a .*wrapper"),
        (lambda data: b"[" * 100_000, "not a .*wrapper"),
        (lambda data: data + b" " * MAX_WRAPPER_BYTES, "limit"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_name(tmp_path, spoil, cause):
    (tmp_path / "shop.json").write_bytes(spoil(trained("cards").dumps()))
    with pytest.raises(WrapperError, match=f"shop.json.*{cause}"):
        Wrapper.load(tmp_path / "shop.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WrapperError, match=r"gone\.json"):
        Wrapper.load(tmp_path / "gone.json")


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-8-sig"),
        lambda data: json.dumps(json.loads(data), indent=4, sort_keys=True).encode(),
    ],
    ids=["line ends", "BOM", "formatted"],
)
def test_what_git_and_editors_do_to_a_file_is_harmless(resave):
    data = trained("cards").dumps()
    assert Wrapper.loads(resave(data), "w.json").dumps() == data


def test_a_failed_save_is_our_error(tmp_path):
    (tmp_path / "w.json").mkdir()
    with pytest.raises(NaryError, match=r"w\.json"):
        trained("cards").save(tmp_path / "w.json")
    assert [path.name for path in tmp_path.iterdir()] == ["w.json"]


@given(NAMES, st.floats(0, 1), st.integers(0, 20), st.binary(max_size=4))
def test_damaged_bytes_are_refused_or_change_nothing(name, where, length, noise):
    data = trained(name).dumps()
    start = int(where * len(data))
    line_end = data.rfind(b"\n", 0, start) + 1
    assert Wrapper.loads(data[:line_end] + b" " * length + data[line_end:], "w.json").dumps() == data
    try:
        loaded = Wrapper.loads(data[:start] + noise + data[start + length :], "w.json")
    except WrapperError as error:
        assert str(error).startswith("w.json")
    else:
        assert loaded.dumps() == data


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    3,
    10**30,
    1.5,
    "",
    "*",
    "@",
    "a b",
    "a:b",
    "'\"",
    "(",
    "(a)?",
    "\0",
    "\ud800",
    [],
    [[]],
    {},
]


def slots(data):
    """Each (container, key) of some JSON data."""
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from slots(data[key])


def forged(rng, data, donor):
    """A file with one part changed, and the checksum made to fit."""
    body = json.loads(data)
    head = {key: body.pop(key) for key in ("format", "version", "checksum")}
    holder, key = rng.choice(list(slots(rng.choice([body, body["cascades"]]))))
    alike = [it[at] for it, at in slots(json.loads(donor)) if at == key and type(it[at]) is type(holder[key])]
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = rng.choice(rng.choice([alike or ODD_VALUES, ODD_VALUES]))
    return json.dumps({**head, **body, "checksum": checksum(body)}).encode()


@pytest.mark.parametrize("name", SITES)
def test_damage_behind_a_good_checksum_is_refused_or_runs(name):
    rng, loaded, files = Random(name), 0, {it: trained(it).dumps() for it in SITES}
    for _ in range(70):
        data = forged(rng, files[name], files[rng.choice(list(SITES))])
        try:
            wrapper = Wrapper.loads(data, "w.json")
        except WrapperError as error:
            assert "checksum" not in str(error)
            continue
        loaded += 1
        assert wrapper.describe()
        use(wrapper, page_of(name))
    assert 0 < loaded < 70
