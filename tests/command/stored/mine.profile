export A="x {rank}/{world_size}"
B ?= {master_host}:{spare_port}
C ^= /{node_name}
D = '$x {{'
E = {interface} {gloo_interface} {device} {gpu_ids} {cpus} {attempt}
