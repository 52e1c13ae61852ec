"""``scrapy nary check``: find what is wrong with flows, before any request."""

import argparse
import sys
from pathlib import Path

from scrapy.settings import BaseSettings

from scrapy_nary.commands._checking import checked_flow
from scrapy_nary.commands._settings import add_settings_option, apply_settings
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.parser.loader import find_flows, name_clash
from scrapy_nary.terminal import printable, warn
from scrapy_nary.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="FLOW_OR_DIR", nargs="+", type=Path, help="a flow, or a folder of flows"
    )
    add_settings_option(parser)


def run(options: argparse.Namespace, settings: BaseSettings) -> int:
    apply_settings(options, settings)
    faults = []
    for path in options.paths:
        flows = find_flows(path) if path.is_dir() else {"": [path]}
        if not flows:
            faults.append(f"{path}: holds no flow; a flow is an .xml file that starts with <flow>")
        for name, files in flows.items():
            faults += [it for file in files for it in _check(file, settings)]
            faults += [name_clash(name, files)] if files[1:] else []
    for fault in faults:
        print(f"error: {printable(fault)}", file=sys.stderr)
    return 2 if faults else 0


def _check(path: Path, settings: BaseSettings) -> list[str]:
    try:
        flow = checked_flow(path, settings)
    except FlowError as error:
        return str(error).split("\n")
    for warning in flow.warnings:
        warn(warning)
    needed = ", ".join(param.name for param in flow.params if param.text is None)
    print(
        printable(
            f"{path}: ok, {counted(len(flow.columns), 'column')}" + (f"; needs {needed}" if needed else "")
        )
    )
    return []
