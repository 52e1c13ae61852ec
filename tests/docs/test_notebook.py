"""The example notebook, in a real kernel."""

import nbformat
from demo_site.catalogue import search
from demo_site.server import serving
from nbclient import NotebookClient

from tests.docs.runner import USUAL_SITE, read


def test_the_notebook_gives_every_lamp(project):
    assert "(../sample_project/lamps.ipynb)" in read("python")
    text = (project / "lamps.ipynb").read_text("utf-8")
    with serving() as site:
        notebook = nbformat.reads(text.replace(USUAL_SITE, site), 4)
        assert not any(cell.get("outputs") for cell in notebook.cells)
        notebook.cells.append(nbformat.v4.new_code_cell('lamps[["title", "maker", "price"]].to_csv("a.csv")'))
        NotebookClient(notebook, timeout=120).execute()
    assert (project / "a.csv").read_text("utf-8").splitlines()[1:] == [
        f"{number},{it.name},{it.maker},{float(it.price.lstrip('£'))}"
        for number, it in enumerate(search("lamp"))
    ]
