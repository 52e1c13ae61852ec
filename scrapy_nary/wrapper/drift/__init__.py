"""Noticing that a site has changed under its wrapper. docs/drift.md says what counts as a change."""

from scrapy_nary.wrapper.drift.causes import Drift
from scrapy_nary.wrapper.drift.observing import Observation, observe
from scrapy_nary.wrapper.drift.watch import DriftWatch

__all__ = ["Drift", "DriftWatch", "Observation", "observe"]
