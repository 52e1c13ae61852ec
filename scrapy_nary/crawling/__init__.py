"""The Scrapy layer: the add-on, the pipeline, and the spider that does a flow's input and output."""
