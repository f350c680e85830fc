"""Copies frames between two tap devices, late. Usage: delay.py TAP TAP MILLISECONDS"""

import collections
import fcntl
import os
import select
import struct
import sys
import time

TUNSETIFF, IFF_TAP_NO_PI = 0x400454CA, 0x1002


def attach(name):
    fd = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TAP_NO_PI))
    return fd


a, b = map(attach, sys.argv[1:3])
delay = int(sys.argv[3]) / 1000
queue = collections.deque()
while True:
    wait = max(0, queue[0][0] - time.monotonic()) if queue else None
    for fd in select.select([a, b], [], [], wait)[0]:
        queue.append((time.monotonic() + delay, a + b - fd, os.read(fd, 65536)))
    while queue and queue[0][0] <= time.monotonic():
        os.write(*queue.popleft()[1:])
