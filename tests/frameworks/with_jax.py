import jax
from jax.experimental import multihost_utils

jax.distributed.initialize()
total = multihost_utils.process_allgather(jax.numpy.array(jax.process_index() + 1)).sum()
print(f"result {jax.process_index()}/{jax.process_count()} {total}\n", end="")
