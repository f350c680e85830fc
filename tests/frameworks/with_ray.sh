#!/bin/sh
# One task on each node. Rank 0 starts Ray's head and runs the program; the others join it.
set -e
address=$MASTER_ADDR:$MASTER_PORT
if [ "$RANK" = 0 ]; then
    ray start --head --node-ip-address="$MASTER_ADDR" --port="$MASTER_PORT" \
        --num-cpus="$IDR_TORCH_CPUS" --include-dashboard=false --disable-usage-stats
    RAY_ADDRESS=$address python with_ray.py
else
    # It ends with an error when the head goes.
    ray start --address="$address" --num-cpus="$IDR_TORCH_CPUS" --block || true
fi
