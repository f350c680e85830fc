"""Rank 1 fails, and rank 0 then saves in a way that no file's counter shows. Usage: uploads.py WAY

Each save takes longer than a rank may spin. Rank 0 spins afterwards, as it would under NCCL.
"""

import os
import signal
import socket
import sys
import threading
import time

PIECE = bytes(65536)


def upload():
    with socket.create_connection(("login", int(os.environ["PORT"]))) as server:
        for _ in range(40):
            server.sendall(PIECE)
            time.sleep(0.2)
    print("saved", sys.argv[1], flush=True)


def retry():
    time.sleep(8)
    print("saved", sys.argv[1], flush=True)


if os.environ["IDR_TORCH_ATTEMPT"] == "1":
    sys.exit()
if os.environ["RANK"] == "1":
    sys.exit("ValueError: bad shard")
signal.signal(signal.SIGTERM, signal.SIG_IGN)
{"main": upload, "retry": retry, "thread": threading.Thread(target=upload).start}[sys.argv[1]]()
while True:
    pass
