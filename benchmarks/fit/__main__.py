"""Refit the package's models to labelled sites. Run it from the project's root:

    python -m benchmarks.fit CORPUS [NAME...] [--write]

CORPUS has a folder for each site, with `task.json`, and `train/` and `test/` pages beside their rows.
Each model reports what it scores with folds by site. One that builds on another uses that model's file.
"""

import argparse
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import tasks_in
from benchmarks.fit.estimators import dumps
from scrapy_nary import models

# In the order in which they build on each other.
NAMES = ["price", "table", "column", "name", "match", "value", "repair_values", "repair_columns"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; by default all")
    parser.add_argument("--write", action="store_true", help="replace the models in scrapy_nary/models/")
    parser.add_argument(
        "--cache", type=Path, help="keep each site's features here; empty it when they change"
    )
    options = parser.parse_args()
    if unknown := set(options.names).difference(NAMES):
        parser.error(f"no model is named {min(unknown)}; use {', '.join(NAMES)}")
    with TemporaryDirectory() as scratch:
        store = options.cache or Path(scratch)
        store.mkdir(parents=True, exist_ok=True)
        if not (tasks := tasks_in(options.corpus, "", store)):
            parser.error(f"{options.corpus} has no folder with a task.json")
        for name in sorted(options.names or NAMES, key=NAMES.index):
            print(f"{name}:", flush=True)
            model = import_module(f"benchmarks.fit.{name}").fit(tasks)
            if options.write:
                Path(models.__file__).with_name(f"{name}.json").write_text(dumps(model), "utf-8")
                models.load_model.cache_clear()


if __name__ == "__main__":
    main()
