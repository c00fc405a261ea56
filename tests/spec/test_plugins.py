import pytest

from fastcliff.spec import plugins

SOURCE = """
import numpy as np
TABLE, SCALE = np.array([1, 2]), 3

def helper(x):
    return x + 1

def own(x):
    return helper(TABLE[x]) * SCALE
"""


def digest_of(source, tmp_path):
    (tmp_path / "plugin.py").write_text(source)
    return plugins.digest(plugins.load(f"{tmp_path / 'plugin.py'}:own"))


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("x + 1", "x + 2", True),
        ("[1, 2]", "[1, 3]", True),
        ("), 3", "), 4", True),
        ("* SCALE", "/ SCALE", True),
        ("* SCALE", "*  SCALE  # A comment.", False),
        ("import numpy", "UNUSED = 5\nimport numpy", False),
    ],
)
def test_the_digest_follows_all_that_a_function_uses(tmp_path, old, new, matters):
    changed = digest_of(SOURCE, tmp_path) != digest_of(SOURCE.replace(old, new), tmp_path)
    assert changed == matters
