# torchrun's --max-restarts works: restarted workers get a fresh store
TORCH_DISABLE_SHARE_RDZV_TCP_STORE ?= 1
