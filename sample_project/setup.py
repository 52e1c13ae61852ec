"""`scrapyd-deploy` builds its egg from this file. The flows and wrappers travel inside it."""

from setuptools import setup

setup(
    name="shop",
    version="1.0",
    packages=["shop", "shop.spiders"],
    package_data={"shop": ["flows/*", "wrappers/*"]},
    entry_points={"scrapy": ["settings = shop.settings"]},
)
