import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)

    @property
    def paths(self):
        """The files that were printed, written with `/` on any system."""
        return [Path(line).as_posix() for line in self.out.splitlines()]

    def refused(self, *words):
        """Whether this was bad input: exit code 2 and one line that holds all of `words`."""
        lines = [line for line in self.err.splitlines() if not line.startswith("Compiling, once")]
        return self.code == 2 and len(lines) == 1 and all(word in lines[0] for word in words)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    from fastcliff.cli.app import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call
