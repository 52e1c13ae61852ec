"""``--login FLOW.xml``: another flow's `<login>`, before the pages that `discover` and the labeller fetch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lxml import etree
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from scrapy_nary.crawling.project import functions_of
from scrapy_nary.crawling.replies import as_sent
from scrapy_nary.crawling.requests import TASK, RequestFactory
from scrapy_nary.errors import FlowError
from scrapy_nary.flow.errors import LoginError
from scrapy_nary.flow.interpreter import Interpreter
from scrapy_nary.flow.nodes import Flow
from scrapy_nary.flow.parser.loader import load_flow
from scrapy_nary.flow.tasks import Task


@dataclass(frozen=True, slots=True)
class LoginFlow:
    """The flow's headers go only where they would in a crawl from `starts`."""

    path: Path
    arguments: Mapping[str, str]
    starts: Sequence[str]

    def load(self, settings: BaseSettings) -> Flow:
        if not self.path.is_file():
            raise FlowError(f"{self.path}: there is no such file; --login takes a flow that has a <login>")
        root = etree.Element("flow")
        etree.SubElement(root, "include", href=str(self.path.resolve()), only="login")
        for url in self.starts or ["http://unused.invalid/"]:
            etree.SubElement(root, "http", url=url.replace("${", "$${"))
        with TemporaryDirectory(prefix="nary-") as folder:
            (path := Path(folder, "flow.xml")).write_bytes(etree.tostring(root))
            try:
                return load_flow(path, self.arguments, functions_of(settings))
            except FlowError as error:
                raise FlowError(str(error).replace(f"{path}:1", "--login")) from None


class LoginSession:
    """To the middlewares, it is a crawl's job. It `has_cookies` if an earlier process has logged in."""

    def __init__(self, flow: Flow, settings: BaseSettings, *, has_cookies: bool) -> None:
        self.flow, self.interpreter = flow, Interpreter(flow, retries=settings.getint("RETRY_TIMES"))
        self._requests = RequestFactory(flow, self.interpreter, settings)
        self._is_open = has_cookies and not self.interpreter.has_login_variables
        self._failure: LoginError | None = None

    async def download(self, crawler: Crawler, request: Request) -> Response:
        """With a new login, if the page asks for one. Raises LoginError."""
        task = Task("page", self.flow.children[0].address, as_sent(request))
        while True:
            if is_new := not self._is_open:
                await self._log_in(crawler)
            sent = self._requests.make(task)
            sent.meta.update(request.meta)
            response = await crawler.engine.download_async(sent)
            del response.meta[TASK]
            self._is_open = not self.interpreter.expired(task, response)
            if is_new and not self._is_open:
                advice = "check the user name and password"
                self._failure = LoginError(f"the site asks for a login even after that of --login; {advice}")
                raise self._failure
            if self._is_open:
                return response

    async def _log_in(self, crawler: Crawler) -> None:
        """A password that has failed is not tried for each page, which could lock the account."""
        if self._failure:
            raise self._failure
        try:
            async for _ in self.interpreter.log_in(
                lambda task: crawler.engine.download_async(self._requests.make(task))
            ):
                pass
        except LoginError as error:
            self._failure = error
            raise
