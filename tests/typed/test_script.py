"""A user's script passes a type checker, and the types that it is given are true."""

import runpy
import subprocess
import sys

import pytest

from tests.plain import ROOT

SCRIPT = ROOT / "tests" / "typed" / "script.py"


def test_each_result_has_the_type_that_a_checker_sees():
    names = runpy.run_path(str(SCRIPT))
    with pytest.raises(TypeError, match="expects float"):
        names["check"](names["df"], float)


@pytest.mark.slow
def test_mypy_accepts_the_script():
    # As for an installed package, errors inside pdprof are not the user's.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", str(SCRIPT)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
