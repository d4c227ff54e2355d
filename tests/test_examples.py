import re

import nbclient
import nbformat

from machine import PROJECT


def test_the_notebook_runs_shows_its_pictures_and_trains_a_policy_that_succeeds(tmp_path):
    notebook = nbformat.read(PROJECT / "examples/quickstart.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    assert sum("image/png" in data for data in shown) == 3
    assert sum("<video" in data.get("text/html", "") for data in shown) == 2
    said = "".join(output.get("text", "") for output in outputs)
    assert int(re.search(r"succeeds in (\d+)%", said)[1]) >= 80
