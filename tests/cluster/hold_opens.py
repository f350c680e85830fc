"""usage: hold_opens.py FOLDER READY. While this lives, no open in FOLDER's mount returns."""

import ctypes
import os
import pathlib
import signal
import sys

FAN_CLASS_CONTENT = 0x4
FAN_MARK_ADD = 0x1
FAN_MARK_MOUNT = 0x10
FAN_OPEN_PERM = ctypes.c_uint64(0x10000)

libc = ctypes.CDLL(None, use_errno=True)
group = libc.fanotify_init(FAN_CLASS_CONTENT, os.O_RDONLY)
folder = os.fsencode(os.path.abspath(sys.argv[1]))
if libc.fanotify_mark(group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, -1, folder) < 0:
    sys.exit(f"fanotify: {os.strerror(ctypes.get_errno())}")
pathlib.Path(sys.argv[2]).touch()
signal.pause()
