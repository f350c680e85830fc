"""Each name of the module, and the method of `API` that answers it."""

from .api.base import API

rank = API.rank
local_rank = API.local_rank
world_size = ntasks = size = API.world_size
local_world_size = local_size = ntasks_per_node = API.local_world_size
num_nodes = nnodes = API.num_nodes
cpus = cpus_per_task = API.cpus
gpu_ids = API.gpus
nodelist = API.nodelist
master_addr = master_address = API.master_address
master_port = API.port
is_master = API.is_master
device = API.device
hostname = API.hostname
init_process_group = init_pg = init = API.init_process_group

__all__ = [name for name in dir() if name.islower() and not name.startswith("_")]
