"""Prints the address that the real NCCL library listens on. That needs no GPU."""

import ctypes
import os
import socket

nccl = ctypes.CDLL(os.environ["FRAMEWORKS"] + "/../nccl/lib/libnccl.so.2")
unique_id = ctypes.create_string_buffer(128)
assert nccl.ncclGetUniqueId(unique_id) == 0
# The id holds a sockaddr_in from its eighth byte on.
print(f"result {socket.inet_ntoa(unique_id.raw[12:16])}\n", end="", flush=True)
os._exit(0)
