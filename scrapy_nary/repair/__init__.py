"""Relearning a wrapper from unlabelled pages of a redesigned site. `repairer` gives the method."""

from scrapy_nary.repair.repairer import Repair, RepairError, repair

__all__ = ["Repair", "RepairError", "repair"]
