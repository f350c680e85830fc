"""Imports PyTorch while a child prints empty lines, for tests with a short stall-limit=.

Loading PyTorch's libraries is one long silent call. On a crowded machine it outlasts such a limit.
"""

import importlib
import subprocess


def import_torch():
    with subprocess.Popen(["sh", "-c", "while sleep 0.3; do echo; done"]) as noise:
        try:
            importlib.import_module("torch")
        finally:
            noise.kill()
