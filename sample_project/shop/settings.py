BOT_NAME = "shop"
SPIDER_MODULES = ["shop.spiders"]

ADDONS = {"scrapy_nary.Addon": 100}
# Each flow is a spider under its name. The loader lets `scrapy list` and Scrapyd see them too.
NARY_FLOWS = "shop/flows"
SPIDER_LOADER_CLASS = "scrapy_nary.SpiderLoader"
# Pages that our own spiders fetch from these URLs become rows.
NARY_WRAPPERS = {r"/stock\b": "shop/wrappers/stock.json"}
# The only code that a flow can call.
NARY_FUNCTIONS = {"grams": "shop.parsing.grams"}

ROBOTSTXT_OBEY = True
FEED_EXPORT_ENCODING = "utf-8"
LOG_LEVEL = "WARNING"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
