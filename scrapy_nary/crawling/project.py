"""The Scrapy project: whether it uses us, and its files, in its folder or in a Scrapyd egg."""

import atexit
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from zipimport import zipimporter

from scrapy.settings import BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg

from scrapy_nary.errors import FlowError


def uses_nary() -> bool:
    """Whether the project's settings module has a setting of ours, or turns on one of our components."""
    settings = vars(module) if (module := _settings_module()) else {}
    components = [settings.get(name) for name in ("ADDONS", "ITEM_PIPELINES", "SPIDER_LOADER_CLASS")]
    return "scrapy_nary." in repr(components) or any(name.startswith("NARY_") for name in settings)


def project_feeds(spider: Any) -> list[str]:
    """The feeds that the project or the spider names for every run, spelt as Scrapy spells them."""
    feeds = [*getattr(_settings_module(), "FEEDS", ()), *(spider.custom_settings or {}).get("FEEDS", ())]
    return [str(it.absolute()) if isinstance(it, Path) else it for it in feeds]


def project_path(path: str | os.PathLike[str]) -> Path:
    """A file to read: `path` from the root of the deployed egg, else from the folder of ``scrapy.cfg``."""
    loader = getattr(_settings_module(), "__loader__", None)
    if isinstance(loader, zipimporter):
        return _unpacked(loader.archive) / Path(path).expanduser()
    return lasting_path(path)


def lasting_path(path: str | os.PathLike[str]) -> Path:
    """A file to write, which cannot be in an egg: `path` from the folder of ``scrapy.cfg``, if any."""
    folder, given = Path(closest_scrapy_cfg()).parent, Path(path).expanduser()
    return given if folder == Path.cwd() else folder / given


def functions_of(settings: BaseSettings) -> dict[str, Any]:
    """``NARY_FUNCTIONS``. Each is loaded only by a flow that calls it."""
    given = settings["NARY_FUNCTIONS"]
    with suppress(TypeError, ValueError):
        if isinstance(given, Mapping | str | None):
            return settings.getdict("NARY_FUNCTIONS")
    raise FlowError('NARY_FUNCTIONS must be a dict such as {"hours": "shop.parsing.hours"}')


def _settings_module() -> ModuleType | None:
    """Scrapy has imported it, if there is a project."""
    return sys.modules.get(os.environ.get("SCRAPY_SETTINGS_MODULE", ""))


@cache
def _unpacked(egg: str) -> Path:
    folder = tempfile.mkdtemp(prefix="nary-egg-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with zipfile.ZipFile(egg) as archive:
        archive.extractall(folder)
    return Path(folder)
