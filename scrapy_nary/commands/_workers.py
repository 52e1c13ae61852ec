"""Running a wrapper over many saved pages: in order, on several cores, in flat memory."""

import os
import pickle
import signal
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from scrapy_nary.drift.monitor import FIRST_PAGES, Observation, observe
from scrapy_nary.errors import PageError
from scrapy_nary.model import Wrapper
from scrapy_nary.page.document import PAGE_SUFFIXES
from scrapy_nary.wrapper.extraction import parse_for

_BATCH_BYTES = 1 << 20
_BYTES_PER_PAGE = 8 << 10  # What a page costs beyond its size, as bytes that take as long.
_BATCHES_AHEAD = 24
_BATCHES_WORTH_A_WORKER = 24  # A worker takes about a second to start.

_Batch = list[tuple[int, str]]  # Pages, each with its place in the run.


class PageResult(NamedTuple):
    """A page has rows and an observation for the drift watch, or else an error."""

    page: str
    rows: Sequence[dict[str, Any]] = ()
    error: str = ""
    observation: Observation | None = None


def find_pages(paths: Iterable[str]) -> list[str]:
    """Files as they are named, and the pages under each folder in the order of their names."""
    pages: list[str] = []
    for path in paths:
        if not os.path.exists(path):
            hint = "; to fetch pages, use `scrapy nary crawl`" if "://" in path else ""
            raise PageError(f"{path}: there is no such file or folder{hint}")
        found = list(_pages_under(path)) if os.path.isdir(path) else [path]
        if not found:
            raise PageError(f"{path}: holds no page; their names end with {', '.join(PAGE_SUFFIXES)}")
        pages += found
    return pages


def _pages_under(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise PageError(f"{error.filename}: cannot be read: {error.strerror}") from error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if _may_hold_pages(Path(parent, name)))
        for name in sorted(files):
            if name.lower().endswith(PAGE_SUFFIXES) and not name.startswith("."):
                yield os.path.join(parent, name)


def _may_hold_pages(folder: Path) -> bool:
    """Leave out what a browser saves beside a page, and what the labeller does."""
    page = folder.name.removesuffix("_files")
    is_companion = page != folder.name and any(
        (folder.parent / f"{page}{it}").is_file() for it in PAGE_SUFFIXES
    )
    is_output = folder.name == "out" and (folder / "flow.xml").is_file()
    is_details = folder.name == "details" and (folder.parent / ".labeller.json").is_file()
    return not (folder.name.startswith(".") or is_companion or is_output or is_details)


def extract_pages(
    wrapper: Wrapper, pages: Sequence[str], jobs: int | None, checked: int = FIRST_PAGES
) -> Generator[PageResult, None, None]:
    """`jobs` is the number of processes. None means as many cores as have enough to do.

    The first `checked` pages all get a close look for drift and doubts.
    """
    batches = list(_batches(pages))
    wanted = min(jobs, len(batches)) if jobs else len(batches) // _BATCHES_WORTH_A_WORKER
    if wanted < 2:
        yield from (_extract(wrapper, page, number, checked) for number, page in enumerate(pages))
        return
    from joblib import Parallel, cpu_count, delayed  # It brings NumPy, which takes 0.1 s to import.

    workers = wanted if jobs else min(wanted, cpu_count())
    pickled, window = pickle.dumps(wrapper), workers * _BATCHES_AHEAD
    warnings.filterwarnings("ignore", r".*adjusting the input task iterator")  # The reader may stop early.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}  # Ctrl-C is ours.
    with Parallel(workers, return_as="generator", batch_size=1, **deaf) as parallel:
        # joblib does not wait for a slow reader, so it is given one window of batches at a time.
        for start in range(0, len(batches), window):
            calls = (delayed(_extract_batch)(pickled, it, checked) for it in batches[start : start + window])
            for results in parallel(calls):
                yield from results


def _batches(pages: Iterable[str]) -> Iterator[_Batch]:
    batch: _Batch = []
    size = 0
    for number, page in enumerate(pages):
        batch.append((number, page))
        size += _BYTES_PER_PAGE + (os.path.getsize(page) if os.path.isfile(page) else 0)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@lru_cache(maxsize=1)
def _unpickled(wrapper: bytes) -> Wrapper:
    """Once in each worker, not for each batch."""
    return pickle.loads(wrapper)


def _extract_batch(wrapper: bytes, batch: _Batch, checked: int) -> list[PageResult]:
    return [_extract(_unpickled(wrapper), page, number, checked) for number, page in batch]


def _extract(wrapper: Wrapper, page: str, number: int, checked: int) -> PageResult:
    try:
        document = parse_for(wrapper.cascades, Path(page))
        rows = wrapper.extract(document, warn=False)
        return PageResult(page, rows, observation=observe(wrapper, document, rows, number, checked))
    except PageError as error:
        return PageResult(page, error=str(error))
