"""The ``scrapy nary`` command. Every ``scrapy`` call imports this file, so it stays light.

A sub-command is a module of this package with ``add_arguments(parser)`` and
``run(options, settings) -> exit status``.
"""

import argparse
import gc
import sys
from importlib import import_module
from typing import Any

from scrapy.cmdline import ScrapyArgumentParser
from scrapy.commands import ScrapyCommand

from scrapy_nary.crawling.command import COMMAND
from scrapy_nary.crawling.project import uses_nary
from scrapy_nary.garbage import rare_collections

_EXTRA_FORMATS = {
    "tsv": "scrapy_nary.tables.exporters.TsvExporter",
    "xlsx": "scrapy_nary.tables.exporters.XlsxExporter",
    "sqlite": "scrapy_nary.tables.typed_exporters.SqliteExporter",
    "parquet": "scrapy_nary.tables.typed_exporters.ParquetExporter",
}

SUBCOMMANDS = {
    "discover": "Find the table at an address or in saved pages, with no labels",
    "train": "Learn a wrapper from saved pages and their labels",
    "extract": "Turn saved pages into rows",
    "evaluate": "Score a wrapper against labelled pages",
    "show": "Print a wrapper's rules",
    "check": "Validate flows and the wrappers they name",
    "crawl": "Run a flow, with no project",
    "xslt": "Print a flow's extraction rules as a stylesheet",
    "label": "Label pages by clicking, in the browser",
    "repair": "Relearn a wrapper after a site's redesign",
}


class _SubcommandParser(ScrapyArgumentParser):
    """Imports its sub-command only once that has been chosen."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        with rare_collections():
            import_module(self.get_default("module")).add_arguments(self)
        gc.freeze()  # Modules are no garbage. Walking them again and again is a fifth of a short command.
        options, left = super().parse_known_args(args, namespace)
        # argparse gives up a list that may be empty at the first option: `label DIR --empty URL`.
        if isinstance(getattr(options, "urls", None), list) and not any(it.startswith("-") for it in left):
            options.urls, left = options.urls + left, []
        return options, left


class Command(ScrapyCommand):
    requires_project = False
    requires_crawler_process = False

    def __init__(self) -> None:
        """Scrapy calls this whichever command is to run, once it has read the project's settings."""
        super().__init__()
        COMMAND.is_running = True
        if uses_nary():
            from scrapy_nary.crawling._scrapy_internals import add_crawl_formats

            add_crawl_formats(_EXTRA_FORMATS, "scrapy_nary.crawling.feeds.storages.local_storage")

    def syntax(self) -> str:
        return "<command> [options]"

    def short_desc(self) -> str:
        return "Turn web sites into tables with learnt wrappers and XML flows"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.set_defaults(profile=None)
        choices = parser.add_subparsers(
            dest="subcommand",
            required=True,
            prog="scrapy nary",
            title="commands",
            parser_class=_SubcommandParser,
        )
        for name, summary in SUBCOMMANDS.items():
            subparser = choices.add_parser(name, help=summary, description=summary)
            subparser.set_defaults(usage_error=subparser.error, module=f"{__name__}.{name}")

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        # Scrapy hands over whatever it could not parse instead of refusing it.
        if args:
            opts.usage_error(f"unrecognized arguments: {' '.join(args)}")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from scrapy_nary.crawling.report import end_report

        COMMAND.is_nary = True
        try:
            self.exitcode = end_report(*_run(opts, self.settings))
        except SystemExit:
            end_report(2, "The options are wrong.", is_last_resort=True)
            raise


def _run(options: argparse.Namespace, settings: Any) -> tuple[int, str | None]:
    """The exit status, and what cut the command short."""
    from scrapy_nary.errors import NaryError
    from scrapy_nary.flow.web.secrets import redact_all
    from scrapy_nary.terminal import discard_stdout, printable

    try:
        if "report" in options:
            _begin_report(options, settings)
        status = import_module(options.module).run(options, settings)
        sys.stdout.flush()
    except NaryError as error:
        print(f"error: {printable(message := redact_all(str(error)))}", file=sys.stderr)
        return error.status, message
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        discard_stdout()
        return 0, None
    except KeyboardInterrupt:
        return 130, "Stopped by a signal."
    return status, None


def _begin_report(options: argparse.Namespace, settings: Any) -> None:
    """Before the other options are read, whose faults it must have. A project's report is for its crawls."""
    from scrapy_nary.crawling.report import begin_report

    path = dict(it.partition("=")[::2] for it in options.set).get("NARY_REPORT")
    path = options.report or path or (options.subcommand == "crawl" and settings["NARY_REPORT"])
    given = (value for name, value in vars(options).items() if name not in ("report", "subcommand"))
    begin_report(path, (it for value in given for it in (value if isinstance(value, list) else [value])))


def add_report_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="write the summary as JSON, however the run ends")
