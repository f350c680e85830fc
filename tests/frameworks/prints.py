"""Rank 1 fails, and some library prints its error. Usage: prints.py WAY"""

import ctypes
import faulthandler
import os
import sys

way = sys.argv.pop(1)


def train(_config=None):
    if os.environ["RANK"] != "1":
        return
    if way == "cpp":
        faulthandler.enable()
        # std::__throw_length_error(), with no C++ frame above it that could catch it.
        ctypes.CDLL("libstdc++.so.6")._ZSt20__throw_length_errorPKc(b"a shard is too long")
    raise ValueError("bad shard 17")


if way == "rich":
    import rich.traceback

    rich.traceback.install()
elif way == "loguru":
    from loguru import logger

    train = logger.catch(onerror=lambda _: sys.exit(1))(train)
elif way == "hydra":
    import hydra

    train = hydra.main(version_base=None)(train)
train()
