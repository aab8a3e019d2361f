"""The examples in the guide and the notebook run."""

import json
import re

from conftest import EXAMPLES, ROOT


def test_the_guide(desk):
    (desk / "examples").symlink_to(EXAMPLES)
    text = (ROOT / "README.md").read_text() + (ROOT / "docs/python.md").read_text()
    blocks, names = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL), {"__name__": "guide"}
    for block in blocks:
        exec(block, names)
    assert names["sdr"].min() > 10


def test_the_notebook(desk):
    for example in EXAMPLES.iterdir():
        (desk / example.name).symlink_to(example)
    cells, names = json.loads((EXAMPLES / "tour.ipynb").read_text())["cells"], {}
    for *lines, last in (cell["source"] for cell in cells if cell["cell_type"] == "code"):
        exec("".join(lines), names)
        assert eval(last, names)._repr_html_().startswith("<")
