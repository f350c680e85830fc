"""Process 1 of a JAX loop raises, leaves or is late. Usage: breaks_jax.py WAY"""

import os
import sys
import time

import jax
from jax._src import distributed
from jax.experimental import multihost_utils

way = sys.argv[1]


def load_batch():
    time.sleep(999)


jax.distributed.initialize(heartbeat_timeout_seconds=10, shutdown_timeout_seconds=5)
for step in range(9):
    multihost_utils.process_allgather(jax.numpy.array(step))
    if step == 3 and jax.process_index() == 1:
        if way == "raise":
            raise ValueError("bad shard 17")
        if way == "leave":
            os._exit(0)
        load_batch()
    if way == "late":
        distributed.global_state.client.wait_at_barrier(f"step {step}", 5000)
