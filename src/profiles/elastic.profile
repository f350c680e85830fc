# torchrun's --max-restarts works: restarted workers get a fresh store
TORCH_DISABLE_SHARE_RDZV_TCP_STORE ?= 1
# The static rendezvous, torchrun's default, keeps the dead workers' addresses in its store.
PET_RDZV_BACKEND ?= c10d
PET_RDZV_ENDPOINT ?= {master_host}:{master_port}
PET_RDZV_ID ?= {job_id}.{step_id}
