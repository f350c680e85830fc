# Python's stack on a crash, unbuffered output and NCCL's set-up, each only if unset
PYTHONFAULTHANDLER ?= 1
PYTHONUNBUFFERED ?= 1
NCCL_DEBUG ?= INFO
