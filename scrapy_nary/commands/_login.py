"""``--cookies`` and ``--login``, for the commands that fetch pages."""

import argparse
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scrapy.settings import Settings

from scrapy_nary.api.flow_writer import secret_params
from scrapy_nary.crawling.session.cookie_file import read_cookie_file
from scrapy_nary.crawling.session.login_flow import LoginFlow


def add_cookies_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cookies", metavar="FILE", help="send a browser's cookies.txt, or Playwright's storage state"
    )


def add_login_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--login", metavar="FLOW.xml", type=Path, help="run this flow's <login> first")


def checked_login(
    path: Path | None, arguments: Mapping[str, str], starts: Sequence[str], settings: Settings
) -> LoginFlow | None:
    if path is None:
        return None
    (login := LoginFlow(path, arguments, starts)).load(settings)
    return login


def credentials(login: LoginFlow | None, starts: Sequence[str], settings: Settings) -> str:
    """A text that only one who has the command's secrets can make. Empty if it has none."""
    found: list[object] = [it.text for it in login.load(settings).params if it.secret] if login else []
    found += secret_params(starts).values()
    if path := settings["NARY_COOKIES"]:
        given = read_cookie_file(str(path))
        found += [*(it.value for it in given.cookies), given.storage]
    return ascii(found) if found else ""


def href_of(login: Path, folder: Path | None = None) -> str:
    """As the flow in a labeller's folder names it, so that the two can be moved together."""
    with suppress(ValueError):  # On another drive.
        if folder:
            return Path(os.path.relpath(login.resolve(), folder.resolve() / "out")).as_posix()
    return login.resolve().as_posix()
