"""The tasks made from Debian packages: for each, its pages and the script that labels them.

The rows are model-labelled. The tasks were chosen before any was scored, and none is dropped for its score.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from parsel import Selector

Row = dict[str, str | None]
Script = Callable[[Selector], Iterator[Row]]


@dataclass(frozen=True)
class Source:
    """`pages` is a glob, at any depth of the package."""

    script: Script
    kind: str
    package: str
    pages: str

    @property
    def name(self) -> str:
        return self.script.__name__.replace("_", "-")


def text(node: Selector, path: str = ".") -> str | None:
    """All the text of the first node on the path, or None if there is none."""
    return " ".join(node.xpath(f"string({path})").get("").split()) or None


def apache_directives(page: Selector) -> Iterator[Row]:
    for section in page.css("div.directive-section"):
        facts = {text(row, "th"): text(row, "td") for row in section.css("table.directive tr")}
        yield {
            "name": text(section, "h2/span"),
            "description": facts.get("Description:"),
            "default": facts.get("Default:"),
            "context": facts.get("Context:"),
            "override": facts.get("Override:"),
        }


def apache_module(page: Selector) -> Iterator[Row]:
    for table in page.css("table.module"):
        facts = {text(row, "th/a/@href"): text(row, "td") for row in table.css("tr")}
        yield {
            "description": facts.get("module-dict.html#Description"),
            "status": facts.get("module-dict.html#Status"),
            "source": facts.get("module-dict.html#SourceFile"),
            "compatibility": facts.get("module-dict.html#Compatibility"),
        }


def apache_topics(page: Selector) -> Iterator[Row]:
    for link in page.css("ul#topics > li > a"):
        yield {"title": text(link), "link": text(link, "@href")}


def asciidoc_command(page: Selector) -> Iterator[Row]:
    if line := text(page, "//div[@id='header']/div[@class='sectionbody']/p"):
        name, purpose = line.split(" - ", 1)
        yield {"name": name, "purpose": purpose, "synopsis": text(page, "//h2[@id='_synopsis']/..//pre")}


def asciidoc_options(page: Selector) -> Iterator[Row]:
    """A row for each spelling of an option, with the first paragraph that they share."""
    for term in page.xpath("//h2[@id='_options']/..//dt[not(ancestor::dd)]"):
        yield {"option": text(term), "summary": text(term, "following-sibling::dd[1]//p")}


def doxygen_declarations(page: Selector) -> Iterator[Row]:
    for row in page.xpath("//table[@class='memberdecls']/tr[starts-with(@class, 'memitem')][td[2]]"):
        if "inherit" not in row.attrib["class"]:
            yield {
                "section": text(row, "../tr[@class='heading']"),
                "type": text(row, "td[1]"),
                "declaration": text(row, "td[2]"),
            }


def doxygen_index(page: Selector) -> Iterator[Row]:
    for link in page.css("div.contents li > a.el"):
        member = link.xpath("../text()").re_first(r"(.+?)\s*:")
        yield {"member": member, "class": text(link), "link": text(link, "@href")}


def doxygen_members(page: Selector) -> Iterator[Row]:
    for row in page.css("table.directory tr"):
        yield {
            "member": text(row, "td[1]/a"),
            "link": text(row, "td[1]/a/@href"),
            "class": text(row, "td[2]"),
        }


def gsettings_keys(page: Selector) -> Iterator[Row]:
    for key in page.xpath("//schema/key"):
        yield {
            "schema": text(key, "../@id"),
            "key": text(key, "@name"),
            "type": text(key, "@type"),
            "default": text(key, "default"),
            "summary": text(key, "summary"),
        }


def gtkdoc_functions(page: Selector) -> Iterator[Row]:
    for row in page.xpath("//h2[.='Functions']/..//tr[td[@class='function_name']]"):
        yield {
            "returns": text(row, "td[1]"),
            "name": text(row, "td[2]/a"),
            "link": text(row, "td[2]/a/@href"),
        }


def gtkdoc_page(page: Selector) -> Iterator[Row]:
    if line := text(page, "//div[@class='refnamediv']//p"):
        name, _, purpose = line.partition(" — ")
        yield {"name": name, "purpose": purpose or None, "includes": text(page, "//h2[.='Includes']/../pre")}


def gtkdoc_parameters(page: Selector) -> Iterator[Row]:
    for row in page.xpath("//tr[td[@class='parameter_name']]"):
        yield {
            "function": text(row, "ancestor::div[@class='refsect2']/h3"),
            "parameter": text(row, "td[1]"),
            "description": text(row, "td[2]"),
            "annotations": text(row, "td[3]"),
        }


def javadoc_class(page: Selector) -> Iterator[Row]:
    for about in page.css("section.class-description"):
        yield {
            "package": text(page, "//div[@class='sub-title']/a"),
            "title": text(page, "//h1"),
            "modifiers": text(about, ".//span[@class='modifiers']"),
            "since": text(about, "dl/dt[.='Since:']/following-sibling::dd"),
        }


def javadoc_methods(page: Selector) -> Iterator[Row]:
    for cell in page.css("#method-summary-table div.col-second:not(.table-header)"):
        yield {
            "returns": text(cell, "preceding-sibling::div[1]"),
            "name": text(cell, "code/a"),
            "description": text(cell, "following-sibling::div[1]"),
        }


def postfix_parameters(page: Selector) -> Iterator[Row]:
    """A manual page in one `pre`. A parameter and its default, which may wrap, stand above a deeper text."""
    manual = page.xpath("string(//pre)").get("")
    for name, default in re.findall(r"(?m)^ {7}(\w+)\s+\((.*(?:\n {7}\S.*)*)\)\n {14}", manual):
        yield {"name": name, "default": " ".join(default.split())}


def sphinx_definitions(page: Selector) -> Iterator[Row]:
    for term in page.css("dl.py > dt[id]"):
        yield {
            "name": text(term, "span[contains(@class, 'descname')]"),
            "link": text(term, "a[@class='headerlink']/@href"),
            "summary": text(term, "following-sibling::dd[1]/p"),
        }


def texinfo_index(page: Selector) -> Iterator[Row]:
    for row in page.xpath("//table[starts-with(@class, 'index')]/tr[td[2]/a]"):
        yield {
            "letter": text(row, "preceding-sibling::tr[th/@id][1]/th"),
            "entry": text(row, "td[2]/a"),
            "section": text(row, "td[4]/a"),
        }


def texinfo_node(page: Selector) -> Iterator[Row]:
    for header in page.css("div.header")[:1]:
        yield {
            "title": text(page, "(//h1 | //h2 | //h3 | //h4)"),
            "next": text(header, ".//a[@rel='next']"),
            "previous": text(header, ".//a[@rel='prev']"),
            "up": text(header, ".//a[@rel='up']"),
        }


def wayland_arguments(page: Selector) -> Iterator[Row]:
    for argument in page.xpath("//arg"):
        yield {
            "interface": text(argument, "../../@name"),
            "message": text(argument, "../@name"),
            "name": text(argument, "@name"),
            "type": text(argument, "@type"),
            "summary": text(argument, "@summary"),
        }


SOURCES = [
    Source(apache_directives, "list", "apache2-doc", "en/mod/mod_*.html"),
    Source(apache_module, "detail", "apache2-doc", "fr/mod/mod_*.html"),
    Source(apache_topics, "list", "apache2-doc", "ja/mod/mod_*.html"),
    Source(asciidoc_command, "detail", "git-doc", "git-doc/git-*.html"),
    Source(asciidoc_options, "list", "git-doc", "git-doc/git-*.html"),
    Source(doxygen_declarations, "factorised", "libjsoncpp-doc", "class_*.html"),
    Source(doxygen_index, "factorised", "libjsoncpp-doc", "functions_?.html"),
    Source(doxygen_members, "table", "libjsoncpp-doc", "class_*-members.html"),
    Source(gsettings_keys, "factorised", "gsettings-desktop-schemas", "*.gschema.xml"),
    Source(gtkdoc_functions, "table", "libglib2.0-doc", "html/glib/glib-*.html"),
    Source(gtkdoc_page, "detail", "libglib2.0-doc", "html/gio/G*.html"),
    Source(gtkdoc_parameters, "factorised", "libglib2.0-doc", "html/gio/G*.html"),
    Source(javadoc_class, "detail", "libcommons-lang3-java-doc", "api/org/**/*.html"),
    Source(javadoc_methods, "table", "libcommons-lang3-java-doc", "api/org/**/*.html"),
    Source(postfix_parameters, "list", "postfix-doc", "html/*.8.html"),
    Source(sphinx_definitions, "list", "python-werkzeug-doc", "html/*.html"),
    Source(texinfo_index, "factorised", "flex-doc", "html/*Index*.html"),
    Source(texinfo_node, "detail", "flex-doc", "html/*.html"),
    Source(wayland_arguments, "factorised", "wayland-protocols", "*.xml"),
]
