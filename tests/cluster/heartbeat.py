"""Empty lines from a child, so that a test's short stall-limit= does not cover the start-up.

A start-up has long silent waits. Loading PyTorch's libraries is one. And a rank that is ready
before the master sleeps ever longer between its attempts to connect, while all others wait for it.
"""

import subprocess


def start():
    return subprocess.Popen(["sh", "-c", "while sleep 0.3; do echo; done"])


def stop(child):
    child.kill()
    child.wait()
