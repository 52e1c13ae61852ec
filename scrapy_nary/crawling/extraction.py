"""Running wrappers on the pages of a crawl."""

from typing import Any

from scrapy_nary.flow.tasks import Problem
from scrapy_nary.page.document import Document
from scrapy_nary.wrapper.model import Wrapper


class Extractor:
    """Gives a page's rows, to the pipeline and to flows alike."""

    def rows(self, wrapper: Wrapper, document: Document) -> list[dict[str, Any]]:
        return wrapper.extract(document)

    def take_drift(self) -> list[Problem]:
        return []

    def finish(self) -> list[Problem]:
        return []
