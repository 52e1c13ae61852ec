"""`<include>`: a flow's files as one tree, in which each element knows its own file."""

from pathlib import Path

from scrapy_nary.errors import FlowError, suggestion
from scrapy_nary.flow.errors import shown
from scrapy_nary.flow.parser.xml_file import MAX_FLOW_DEPTH, MAX_FLOW_ELEMENTS, read_xml
from scrapy_nary.page.document import Element

_OF_THE_WHOLE_FLOW = ("allowed-domains", "proxy", "tolerate")


class FlowTree:
    """Raises FlowError if a file cannot be read or included. `included` has the resolved paths."""

    def __init__(self, path: Path) -> None:
        self.path, self.root = path, read_xml(path)
        self.included: set[Path] = set()
        self._paths: dict[Element, Path] = {}
        self._size = sum(1 for _ in self.root.iter())
        self._expand(self.root, (path,))
        for element in self.root.xpath(f"({'/*' * (MAX_FLOW_DEPTH + 1)})[1]"):
            raise self._fault(element, f"elements are nested deeper than the limit of {MAX_FLOW_DEPTH}")

    def path_of(self, element: Element) -> Path:
        return self._paths.get(element, self.path)

    def place(self, element: Element) -> str:
        return f"{self.path_of(element)}:{element.sourceline}"

    def _fault(self, element: Element, message: str) -> FlowError:
        return FlowError(f"{self.place(element)}: {message}")

    def _expand(self, root: Element, chain: tuple[Path, ...]) -> None:
        for include in [it for it in root.iterdescendants() if plain_tag(it) == "include"]:
            path = self._target(include, chain)
            other = self._read(include, path)
            self._expand(other, (*chain, path))
            if "only" in plain_attributes(include):
                self._keep_login(include, other)
            for name in _OF_THE_WHOLE_FLOW:
                if name in plain_attributes(other) and name not in plain_attributes(self.root):
                    advice = f"write it in {self.path} too"
                    raise self._fault(other, f"{name}= is not included with the steps; {advice}")
            parent, before = include.getparent(), include.getprevious()
            if (text := f"{other.text or ''} {include.tail or ''}").strip():  # The schema will refuse it.
                if before is None:
                    parent.text = (parent.text or "") + text
                else:
                    before.tail = (before.tail or "") + text
            index = parent.index(include)
            parent[index : index + 1] = list(other)

    def _keep_login(self, include: Element, other: Element) -> None:
        """With all that it may rely on. The proxy comes along, so that its password is in one file."""
        other[:] = [
            it
            for it in other
            if plain_tag(it) in ("param", "setting", "http-header", "login")
            and plain_attributes(it).get("name", "").strip().upper() != "FEED_EXPORT_FIELDS"
        ]
        if "login" not in map(plain_tag, other):
            raise self._fault(include, f"{self.path_of(other)} has no <login>; name a flow that has one")
        for name, value in plain_attributes(other).items():
            if name in ("allowed-domains", "proxy") and name not in plain_attributes(self.root):
                self.root.set(name, value)
            elif name == "allowed-domains":
                self.root.set(name, f"{plain_attributes(self.root)[name]} {value}")
        other.attrib.clear()

    def _target(self, include: Element, chain: tuple[Path, ...]) -> Path:
        attributes = plain_attributes(include)
        name = attributes.pop("href", "").strip().replace("\\", "/")
        is_known = attributes.pop("only", "login").strip().lower() == "login" and not attributes
        if not (is_known and name) or len(include) or (include.text or "").strip():
            raise self._fault(include, 'write <include href="FILE.xml"/>, with nothing more but only="login"')
        if "${" in name or "://" in name:
            raise self._fault(include, "in href=: write the path of a file, not a URL or a ${...}")
        path = chain[-1].parent / name
        try:
            is_file = path.is_file()
        except OSError:
            is_file = False
        if not is_file:
            beside = [it.name for it in chain[-1].parent.glob("*.xml") if it != chain[-1]][:20]
            advice = suggestion(name, beside) if beside else "paths start at this file's own folder"
            raise self._fault(include, f"in href=: there is no file {shown(path)}; {advice}")
        if any(map(path.samefile, chain)):
            circle = " includes ".join(it.name for it in (*chain, path))
            raise self._fault(include, f"the files include one another without end: {circle}")
        if len(chain) > MAX_FLOW_DEPTH:
            raise self._fault(include, f"files are included deeper than the limit of {MAX_FLOW_DEPTH}")
        return path

    def _read(self, include: Element, path: Path) -> Element:
        root = read_xml(path)
        self.included.update([] if "only" in plain_attributes(include) else [path.resolve()])
        self._paths.update(paths := dict.fromkeys(root.iter(), path))
        self._size += len(paths)
        if self._size > MAX_FLOW_ELEMENTS:
            raise self._fault(
                include, f"with this, the flow is past the limit of {MAX_FLOW_ELEMENTS} elements"
            )
        if plain_tag(root) != "flow":
            raise self._fault(
                root, f"the root is <{plain_tag(root)}>; put an included file's steps in <flow>"
            )
        return root


def plain_tag(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def plain_attributes(element: Element) -> dict[str, str]:
    return {name.lower(): value for name, value in element.items()}
