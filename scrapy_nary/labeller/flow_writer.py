"""The flow that Save writes: from each start, through the pages, to rows with their details and types."""

from collections.abc import Sequence
from dataclasses import replace

from lxml import etree

from scrapy_nary.labeller import next_link
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.work import ActionError, Column
from scrapy_nary.page.document import Element

WRAPPER, DETAILS_WRAPPER = "wrapper.json", "details.json"


def flow_for(folder: Folder, details: Folder | None = None) -> bytes:
    """With `details`, each row is joined to the page that its `link` column leads to."""
    pages = [
        replace(page, source=replace(page.source, is_start=folder.is_start(page)))
        for page in folder.pages
        if page.source
    ]
    flow = etree.fromstring(next_link.write_flow(pages, folder.work.paging, WRAPPER))
    for step in flow.findall(".//extract"):
        if details and folder.work.link:
            step.getparent().replace(step, _joined(folder, folder.work.link, details))
        else:
            _add_types(step, "row", folder.work.columns)
    etree.indent(flow)
    return etree.tostring(flow, encoding="utf-8", pretty_print=True)


def _joined(folder: Folder, link: str, details: Folder) -> Element:
    loop = etree.Element("for-each", {"wrapper": WRAPPER, "as": "listed"})
    fetch = etree.SubElement(loop, "http", url=_variable("listed", link))
    if any(page.source and page.source.is_rendered for page in details.pages):
        fetch.set("render", "true")
    extract = etree.SubElement(fetch, "extract", {"wrapper": DETAILS_WRAPPER, "from": "listed"})
    _add_types(extract, "listed", folder.work.columns)  # By this name they are read in the list's language.
    _add_types(extract, "row", details.work.columns)
    return loop


def _add_types(extract: Element, row: str, columns: Sequence[Column]) -> None:
    for column in (it for it in columns if it.type):
        options = {"type": column.type, "locale": column.locale, "all": column.kind == "list" and "true"}
        step = etree.SubElement(extract, "text", name=column.name)
        step.attrib.update({name: value for name, value in options.items() if value})
        step.text = _variable(row, column.name)


def _variable(row: str, column: str) -> str:
    if "}" in column or "|" in column:
        raise ActionError(f"A flow cannot name the column “{column}”. Give it a name with no }} or | in it.")
    return f"${{{row}.{column}}}"
