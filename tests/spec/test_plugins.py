import sys
import sysconfig
import types
from pathlib import Path

import pytest

import fastcliff
from fastcliff.spec import digests, origins, plugins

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
    return digests.digest(plugins.load(f"{tmp_path / 'plugin.py'}:own"))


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


def test_closures_from_an_installed_package_differ(monkeypatch):
    package = {"__name__": "blends"}
    source = "def blend(k):\n    return lambda values: k * values[0]"
    exec(compile(source, f"{sysconfig.get_path('purelib')}/blends.py", "exec"), package)
    for digest in digests.digest, digests.compiled_digest:
        assert digest(package["blend"](1.0)) != digest(package["blend"](0.0))
        assert digest(package["blend"](1.0)) == digest(package["blend"](1.0))


def test_a_value_read_through_a_module_counts():
    config = types.ModuleType("config")

    def own(values):
        return config.K * values[0]

    for digest in digests.digest, digests.compiled_digest:
        config.K = 1.0
        before = digest(own)
        config.K = 0.5
        assert digest(own) != before


def test_a_file_beside_an_editable_install_is_the_users():
    assert origins.is_installed(fastcliff.__file__)
    assert not origins.is_installed(f"{Path(fastcliff.__file__).parent}_rules.py")


def test_code_in_memory_is_not_taken_for_its_edited_file(tmp_path):
    file = tmp_path / "plugin.py"
    file.write_text(SOURCE)
    loaded = plugins.load(f"{file}:own")
    edited = digest_of(SOURCE.replace("* SCALE", "* SCALE * 2"), tmp_path)
    assert digests.digest(loaded) != edited


def test_two_lambdas_on_one_line_differ():
    first, second = (lambda x: x + 1), (lambda x: x + 2)
    assert digests.digest(first) != digests.digest(second)


def test_a_plain_file_keeps_the_digest_that_format_1_stored(tmp_path):
    assert digest_of(SOURCE, tmp_path) == "ad293646714b4f91"


@pytest.mark.parametrize(
    "helper",
    [
        "@functools.cache\ndef helper(x): return x + 11",
        "@np.vectorize\ndef helper(x): return x + 11",
        "@numba.vectorize\ndef helper(x): return x + 11",
        "class helper:\n  def __call__(self, x): return x + 11",
        "class helper:\n  @functools.cached_property\n  def size(self): return 11",
        "@dataclasses.dataclass\nclass helper:\n  def __post_init__(self): self.size = 11",
        "helper = fractions.Fraction(1, 11)",
    ],
)
def test_an_edit_inside_a_wrapper_or_special_method_counts(tmp_path, helper):
    imports = "import dataclasses, fractions, functools, numba, numpy as np"
    source = f"{imports}\n{helper}\ndef own(x): return helper(x)"
    before = digest_of(source, tmp_path)
    assert before == digest_of(source, tmp_path)
    after = digest_of(source.replace("11", "12"), tmp_path)
    assert before != after
    assert digests.same_code(before[: digests.HALF], after)  # Format 1 could not tell.


def test_a_file_keeps_what_it_adds_to_the_import_path(tmp_path, monkeypatch):
    before = sys.path
    monkeypatch.setattr(sys, "path", [*before])
    digest_of("import sys\nsys.path.insert(0, 'library')\nown = 1", tmp_path)
    assert sys.path == ["library", *before]
