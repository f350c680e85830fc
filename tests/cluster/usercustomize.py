"""Every Python on the test cluster loads this.

PyTorch aborts if a Gloo thread frees a tensor while Python shuts down, which on a busy machine
happens to any program that ends right after a collective. So let those threads finish first.
"""

import atexit
import gc
import os
import sys
import time

# Importing PyTorch makes a million objects, and a third of its time would go to collecting none.
gc.set_threshold(1_000_000)


def is_runnable(thread):
    try:
        with open(f"/proc/self/task/{thread}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] in "RD"
    except OSError:
        return False


@atexit.register
def await_other_threads():
    deadline = time.monotonic() + 5
    # One look could miss a thread that waits for the GIL.
    quiet_looks = 0
    while "torch.distributed" in sys.modules and quiet_looks < 3 and time.monotonic() < deadline:
        time.sleep(0.005)
        others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        quiet_looks = 0 if any(map(is_runnable, others)) else quiet_looks + 1
    gc.freeze()
