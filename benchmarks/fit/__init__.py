"""Fitting the models of scrapy_nary/models/. Each has a module here, with `fit(tasks) -> Model`."""
