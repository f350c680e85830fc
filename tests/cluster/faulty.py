"""A Gloo loop in which rank 2 goes wrong. Usage: faulty.py FAULT"""

import atexit
import ctypes
import datetime
import logging
import os
import signal
import sys
import threading
import time

import heartbeat

fault = sys.argv[1]
is_culprit = os.environ["RANK"] == "2"
if is_culprit and fault == "import":
    import no_such_module  # noqa: F401
if is_culprit and fault == "absent":
    sys.exit(0)
beats = heartbeat.start() if fault in ("absent", "sleep", "thread") else None

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402


@atexit.register
def skip_teardown():
    """After an exception, Gloo's threads sometimes abort the exit, which would change its code."""
    if hasattr(sys, "last_value"):
        os._exit(1)


def load_batch():
    time.sleep(999)


def survive():
    try:
        raise OSError("a flaky disk")
    except OSError:
        logging.exception("retrying")
    time.sleep(0.5)
    print("\r 50%|#####     | 5/10 [00:01<00:01,  5.00it/s]", end="", file=sys.stderr, flush=True)
    print("\nepoch 1 done", file=sys.stderr)


def go_wrong():
    if fault == "segfault":
        ctypes.string_at(0)
    elif fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "leave":
        os._exit(0)
    elif fault == "sleep":
        load_batch()
    elif fault == "thread":
        threading.Thread(target=load_batch).start()
    elif fault == "survive":
        sys.exit("the loss is NaN")
    elif fault == "lines":
        raise RuntimeError("shapes differ\nexpected: 3\ngot: 4")
    raise ValueError("bad shard 17")


if fault == "absent":
    heartbeat.stop(beats)
dist.init_process_group("gloo")
group = None
if "TIMEOUT" in os.environ:
    # The first group keeps its long time-out, which a slow start needs.
    dist.barrier()
    group = dist.new_group(timeout=datetime.timedelta(seconds=int(os.environ["TIMEOUT"])))
try:
    for step in range(10**9):
        dist.all_reduce(torch.ones(1), group=group)
        if step == 5 and fault == "survive":
            survive()
        if step == 9 and beats:
            heartbeat.stop(beats)
        if step == 9 and fault == "none":
            print("up\n", end="", flush=True)
        elif step == 9 and (is_culprit or fault == "all"):
            go_wrong()
finally:
    if is_culprit and fault == "finally":
        dist.destroy_process_group()
        time.sleep(2)
