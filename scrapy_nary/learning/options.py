"""The learner's options: what the labels mean, and how far each search goes."""

from dataclasses import dataclass
from typing import Literal

Labels = Literal["auto", "partial", "complete"]
Records = Literal["auto", "one", "many"]


@dataclass(kw_only=True)
class LearnerOptions:
    """Limits on cost are in the units of weights.toml, where a test of a class costs 1."""

    labels: Labels = "auto"
    records: Records = "auto"
    # For a preview: stop at the first plain cascade, make no second try, and take no profile.
    quick: bool = False
    # That of the wrapper which this one replaces, so that the digests of the same values stay the same.
    salt: str = ""

    # Rows of each page to learn from. The others check the result, and join the sample if they fail.
    sample_rows: int = 40
    max_cascades: int = 4
    # Seed candidates to try: at most, once one fits the labels, and in a second try.
    max_seed_candidates: int = 7
    enough_seed_candidates: int = 4
    retry_seed_candidates: int = 3
    # A seed candidate that costs this much more than one that fits the labels is not tried.
    seed_margin: float = 10.0
    # A cascade whose seed and stages cost less than these is plain, and ends the search.
    plain_seed_cost: float = 5.5
    plain_stage_cost: float = 3.6
    # Past this, a stage for a few odd rows only spells out their accidents.
    max_extra_stage_cost: float = 6.0
    # How much more than the first cascade the one for records without its seed may cost.
    rescue_margin: float = 8.0

    # Route candidates to try for a column: at most, and with the margin for rivals.
    max_route_candidates: int = 20
    enough_route_candidates: int = 12
    # Whether to search among all tags, and for cuts of longer texts, though a plain route fits every label.
    wide_rivals: bool = True
    # Unlabelled records of each page that a route is tried on.
    max_unlabelled: int = 120
    max_routes: int = 3
    max_route_cost: float = 18.0
    max_extra_route_cost: float = 7.0
    # How much more than the best a route may cost: in any search, as a rival, and for another place.
    route_margin: float = 1.0
    rival_margin: float = 4.0
    own_margin: float = 3.0
    # A route that costs this much more than one that is right in most rows spells out a slip in the labels.
    overfit_margin: float = 9.0

    # A step is one element that a search looks at. With so many spent and labels still unmet, the search
    # for one column's routes ends, and that for a wrapper. Steps, unlike seconds, are the same everywhere.
    max_stage_steps: int = 200_000
    max_steps: int = 2_000_000

    beam_width: int = 8
    max_clauses: int = 6
    max_tests: int = 4
    max_test_cost: float = 6.5
