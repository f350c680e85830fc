"""Prints the hosts of the Ray cluster, once they have all joined."""

import os
import time

import ray

ray.init()
while len(ray.nodes()) < int(os.environ["WORLD_SIZE"]):
    time.sleep(0.2)
print("result", *sorted(node["NodeManagerHostname"] for node in ray.nodes()))
