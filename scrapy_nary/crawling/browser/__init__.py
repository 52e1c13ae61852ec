"""Running a page's scripts in a browser, through scrapy-playwright.

Scrapy downloads the page and everything that it asks for, and the browser only runs it. So rendered pages
have the same login, proxy, retries and host checks as all others.
"""
