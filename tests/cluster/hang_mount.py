"""usage: hang_mount.py FOLDER. From SIGUSR1 on, no open or read in FOLDER's mount returns.

It makes the file "watching" when it is ready, and "go" when the mount hangs.
The calls that hang go on when this program ends.
"""

import ctypes
import os
import pathlib
import signal
import struct
import sys

FAN_CLASS_CONTENT = 0x4
FAN_MARK_ADD = 0x1
FAN_MARK_MOUNT = 0x10
FAN_OPEN_AND_ACCESS_PERM = ctypes.c_uint64(0x30000)
FAN_ALLOW = 0x1
EVENT = struct.Struct("IBBHQii")


def hang(*_):
    pathlib.Path("go").touch()
    signal.pause()


libc = ctypes.CDLL(None, use_errno=True)
group = libc.fanotify_init(FAN_CLASS_CONTENT, os.O_RDONLY)
folder = os.fsencode(os.path.abspath(sys.argv[1]))
flags = FAN_MARK_ADD | FAN_MARK_MOUNT
if libc.fanotify_mark(group, flags, FAN_OPEN_AND_ACCESS_PERM, -1, folder) < 0:
    sys.exit(f"fanotify: {os.strerror(ctypes.get_errno())}")
signal.signal(signal.SIGUSR1, hang)
pathlib.Path("watching").touch()
# Linux asks about the reads of a file only if it was opened under the watch, so that begins early.
while True:
    *_, file, _ = EVENT.unpack(os.read(group, EVENT.size))
    os.write(group, struct.pack("iI", file, FAN_ALLOW))
    os.close(file)
