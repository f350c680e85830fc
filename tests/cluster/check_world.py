"""Checks probe's lines against where Slurm ran each task, and describes each step's world.

A world prints as "MASTER_ADDR NODE:RANKS..." in NODE_RANK order, then "sum" after an all-reduce.
"""

import collections
import sys


def describe(tasks):
    tasks.sort(key=lambda task: int(task["SLURM_PROCID"]))
    size = len(tasks)
    nodes = collections.defaultdict(list)
    for rank, task in enumerate(tasks):
        nodes[task["SLURMD_NODENAME"]].append(rank)
    addr, port = tasks[0]["MASTER_ADDR"], int(tasks[0]["MASTER_PORT"])
    summed = bool(tasks[0]["SUM"])

    for rank, task in enumerate(tasks):
        node = task["SLURMD_NODENAME"]
        expected = {
            "SLURM_PROCID": rank,
            "RANK": rank,
            "WORLD_SIZE": size,
            "LOCAL_RANK": nodes[node].index(rank),
            "LOCAL_WORLD_SIZE": len(nodes[node]),
            "GROUP_RANK": list(nodes).index(node),
            "NODE_RANK": list(nodes).index(node),
            "GROUP_WORLD_SIZE": len(nodes),
            "MASTER_ADDR": addr,
            "MASTER_PORT": port,
            "PET_NNODES": size,
            "PET_NODE_RANK": rank,
            "PET_MASTER_ADDR": addr,
            "PET_MASTER_PORT": port,
            "IDR_TORCH_NODELIST": ",".join(nodes),
            "IDR_TORCH_IS_MASTER": int(rank == 0),
            "IDR_TORCH_HOSTNAME": task["HOST"],
            "SUM": size * (size + 1) // 2 if summed else "",
        }
        for name, value in expected.items():
            if task[name] != str(value):
                sys.exit(f"rank {rank} on {node} has {name}={task[name]}, not {value}")
    layout = [f"{node}:{','.join(map(str, ranks))}" for node, ranks in nodes.items()]
    return " ".join([addr, *layout, *["sum"] * summed])


steps = collections.defaultdict(list)
for line in sys.stdin:
    _, found, rest = line.partition("task RANK=")
    if found:
        task = dict(word.split("=", 1) for word in f"RANK={rest}".split())
        key = (task["SLURM_JOB_ID"], task["SLURM_RESTART_COUNT"], task["SLURM_STEP_ID"])
        steps[key].append(task)
for tasks in steps.values():
    print(describe(tasks))
