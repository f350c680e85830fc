# One OpenMP thread for each of the task's CPUs, unless you set a count
OMP_NUM_THREADS ?= {cpus}
