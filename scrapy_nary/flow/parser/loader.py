"""Finding flow files, and turning one into a checked `Flow`."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from scrapy_nary.errors import FlowError
from scrapy_nary.flow.expressions.function import Functions
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.parser.context import BUILT_IN, MAX_FAULTS, Context, ParserState
from scrapy_nary.flow.parser.expect import column_faults
from scrapy_nary.flow.parser.includes import FlowTree, plain_attributes, plain_tag
from scrapy_nary.flow.parser.root import read_flow
from scrapy_nary.flow.parser.schema import name_faults, schema_faults
from scrapy_nary.flow.parser.xml_file import read_xml

_ROOT_TAG = re.compile(r"""<flow\b(?:[^<>]*?\sname\s*=\s*["']([^"'<>]*))?""", re.IGNORECASE)

_PathLike = str | os.PathLike[str]


def load_flow(path: _PathLike, arguments: Mapping[str, Any], functions: Functions | None = None) -> Flow:
    """Read a flow to run it. Params come from `arguments`, else the environment, else their defaults."""
    return _load(Path(path), arguments, functions or {})


def check_flow(path: _PathLike, functions: Functions | None = None) -> Flow:
    """Read a flow whose params may have no values yet. What comes back is not fit to run."""
    return _load(Path(path), None, functions or {})


def _load(path: Path, arguments: Mapping[str, Any] | None, functions: Functions) -> Flow:
    tree = FlowTree(path)
    root = tree.root
    _refuse(name_faults(tree))
    addresses = {element: number for number, element in enumerate(root.iter())}
    state = ParserState(tree, functions, datetime.now().astimezone(), addresses)
    try:
        flow = read_flow(Context(state, root, BUILT_IN), arguments)
    except OSError as error:
        raise FlowError(f"{path}: {error.filename} cannot be read: {error.strerror}") from error
    _refuse(state.faults or schema_faults(tree) or column_faults(flow))
    return flow


def _refuse(faults: list[str]) -> None:
    if len(faults) > MAX_FAULTS:
        faults = [*faults[:MAX_FAULTS], "and more"]
    if faults:
        raise FlowError("\n".join(faults))


def flow_files(folder: _PathLike) -> list[Path]:
    """The XML files at any depth, less those that are plainly something else: a page, a stylesheet, rows.

    A file that another includes is only a part of that flow, unless it gives itself a name.
    """
    if not Path(folder).is_dir():
        raise FlowError(f"{folder}: there is no such folder of flows")
    paths = (path for path in Path(folder).rglob("*.[xX][mM][lL]") if path.is_file())
    visible = (path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts))
    flows, included, named = sorted(filter(_may_be_flow, visible)), set(), set()
    for path in flows:
        with suppress(FlowError):  # Loading it will say why.
            tree = FlowTree(path)
            included |= tree.included
            named |= {path} if "name" in plain_attributes(tree.root) else set()
    return [path for path in flows if path in named or path.resolve() not in included]


def _may_be_flow(path: Path) -> bool:
    try:
        tags = list(map(plain_tag, read_xml(path).iter()))
    except FlowError:
        return _ROOT_TAG.search(_rough_start(path)) is not None
    return tags[0] == "flow" or "http" in tags


def flow_name(path: _PathLike) -> str:
    """The name that a flow gives itself, else that of its file.

    A broken flow has its name too, so that running it shows its fault.
    """
    try:
        name = plain_attributes(read_xml(Path(path))).get("name", "")
    except FlowError:
        found = _ROOT_TAG.search(_rough_start(Path(path)))
        name = (found and found[1]) or ""
    return name.strip() or Path(path).stem


def _rough_start(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(65536).replace(b"\0", b"").decode(errors="replace")
    except (OSError, ValueError):
        return "<flow"  # Loading it will say why it cannot be read.


def find_flows(folder: _PathLike) -> dict[str, list[Path]]:
    """The flows in a folder, by name."""
    flows: dict[str, list[Path]] = {}
    for path in flow_files(folder):
        flows.setdefault(flow_name(path), []).append(path)
    return flows


def name_clash(name: str, paths: list[Path]) -> str:
    return f"{paths[1]}: the name {name!r} is taken by {paths[0]}; give each flow its own"
