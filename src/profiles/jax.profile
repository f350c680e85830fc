# JAX: its device, and its coordinator on a reserved port that PyTorch and Megatron leave free
JAX_COORDINATOR_ADDRESS = {master_host}:{spare_port}
JAX_LOCAL_DEVICE_IDS ?= {device_index}
# JAX reads its ranks from these, which "apptainer --cleanenv" drops.
APPTAINERENV_JAX_COORDINATOR_ADDRESS = {master_host}:{spare_port}
APPTAINERENV_SLURM_JOB_ID = {job_id}
APPTAINERENV_SLURM_STEP_NODELIST = {master_addr}
APPTAINERENV_SLURM_NTASKS = {world_size}
APPTAINERENV_SLURM_PROCID = {rank}
APPTAINERENV_SLURM_LOCALID = {local_rank}
