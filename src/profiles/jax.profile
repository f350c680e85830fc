# JAX: its coordinator on a reserved port that PyTorch and Megatron leave free
JAX_COORDINATOR_ADDRESS = {master_host}:{spare_port}
