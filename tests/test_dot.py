import subprocess
import sys

DRAW = """
import os
from axon_nb.dot import render
print("words" in render("digraph { words }", "svg"))
os.write(2, b"afterwards")
"""


def test_the_first_drawing_is_quiet_and_gives_stderr_back():
    done = subprocess.run([sys.executable, "-c", DRAW], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "afterwards")
