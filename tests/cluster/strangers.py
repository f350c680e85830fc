"""Pesters srun's listener, in the test's own cluster, and then keeps the connections open."""

import contextlib
import signal
import socket
import struct
import sys

hello = struct.pack("!II", 1, 1) + b"0" * 32 + b"\0evil\0"
greetings = [
    b"",
    b"GET / HTTP/1.0\r\n\r\n",
    b"H\0\0",
    b"H\xff\xff\xff\xff" + b"x" * 100000,
    b"H" + struct.pack("!I", len(hello)) + hello + b"F\0\0\0\2x\0",
    b"F\0\0\0\2x\0",
]
held = []
for greeting in greetings * 50:
    held.append(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
    with contextlib.suppress(ConnectionError):
        held[-1].sendall(greeting)
print("strangers are connected")
signal.pause()
