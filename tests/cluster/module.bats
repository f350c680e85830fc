# cluster:
# one release
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

PYTHON=(python3 -B)
FLAG=--idr-torch=profile=idr_torch

# Runs the Python on standard input with the module and no launcher.
alone() { run user env PYTHONPATH="$CLUSTER"/usr/share/idr-torch/python "${PYTHON[@]}" -c "$(cat)"; }

@test "a script for the idr_torch package runs on -N2 -n3" {
    cat >train.py <<-EOF
		import torch
		import torch.distributed as dist
		import idr_torch

		if idr_torch.rank == 0:
		    print("nodes", len(idr_torch.nodelist), "tasks", idr_torch.world_size)
		dist.init_process_group(backend="gloo", init_method="env://",
		                        world_size=idr_torch.world_size, rank=idr_torch.rank)
		dist.barrier()
		dist.destroy_process_group()
	EOF
    run srun -K -N2 -n3 $FLAG "${PYTHON[@]}" train.py
    assert_lines "nodes 2 tasks 3"
}

@test "every attribute, without importing torch" {
    cat >show.py <<-EOF
		import sys, idr_torch as i
		from idr_torch import rank
		if rank == 2:
		    print(i.rank, i.local_rank, i.world_size, i.ntasks, i.size, i.local_world_size,
		          i.local_size, i.ntasks_per_node, i.num_nodes, i.nnodes, i.cpus, i.cpus_per_task,
		          i.gpu_ids, i.nodelist, i.master_addr, i.master_address, repr(i.master_port),
		          i.is_master, i.hostname, i.current_API, "torch" in sys.modules)
		    i.summary()
	EOF
    run srun -N2 -n3 -c5 --gpus-per-node=2 $FLAG,port=3000 "${PYTHON[@]}" show.py
    assert_has "2 0 3 3 3 1 1 1 2 2 5 5 ['0', '1'] ['n1', 'n2'] 10.77.0.1 10.77.0.1 3000 False n2 Slurm False"
    assert_has $'Slurm(\n    rank=2,\n    local_rank=0,'
}

@test "device is IDR_TORCH_DEVICE, as PyTorch reads it for each vendor" {
    run srun -w n1,n3,n4 --gpus-per-node=1 $FLAG "${PYTHON[@]}" -c \
        'import idr_torch; print(idr_torch.device.type, idr_torch.device.index)'
    assert_lines "cuda 0" "cuda 0" "xpu 0"
}

@test "with no launcher: a world of one, and one warning" {
    alone <<-EOF
		import idr_torch, pickle, torch, warnings
		warnings.simplefilter("always", idr_torch.IdrTorchWarning)
		print(idr_torch.current_API, idr_torch.rank, idr_torch.world_size, idr_torch.is_master)
		print(idr_torch.init(), torch.distributed.get_world_size())
		assert pickle.loads(pickle.dumps(idr_torch)) is idr_torch
		assert idr_torch.profiler.profile is torch.profiler.profile
		from idr_torch.profiler import ProfilerActivity, schedule, tensorboard_trace_handler
		assert not hasattr(idr_torch, "ranks")
	EOF
    assert_success
    assert_has $'Sequential 0 1 True\ncpu 1'
    assert_equal "$(grep -c "IdrTorchWarning: idr_torch: no launcher" <<<"$output")" 1
}

@test "a second init_process_group keeps the group, unless forced" {
    alone <<-EOF
		import idr_torch, torch.distributed as dist
		idr_torch.init("gloo")
		first = dist.group.WORLD
		idr_torch.init("gloo")
		assert dist.group.WORLD is first
		idr_torch.init("gloo", force_init=True, store=dist.HashStore())
		assert dist.is_initialized() and dist.group.WORLD is not first
	EOF
    assert_success
    assert_has "a process group exists; keeping it"
    assert_has "a process group exists; replacing it"
}

@test "the registered launcher with the highest priority answers" {
    alone <<-EOF
		import os, idr_torch

		def launcher(name, priority, active, rank):
		    answers = dict.fromkeys(idr_torch.API.__abstractmethods__, 1)
		    answers.update(is_launcher=active, rank=rank, master_address=name, port=2000 + rank)
		    methods = {key: lambda self, value=value: value for key, value in answers.items()}
		    return type(name, (idr_torch.API,), dict(methods, name=name, priority=priority))

		auto = idr_torch.AutoMasterAddressPort
		idr_torch.register_api(auto(launcher("high", 7000, True, 3)))
		idr_torch.register_API(launcher("low", 6000, True, 4)())
		idr_torch.register_api(auto(launcher("idle", 99999, False, 5)))
		print(idr_torch.current_API, os.environ.get("MASTER_ADDR"))
		print(idr_torch.rank, os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"])
	EOF
    assert_equal "$output" $'high None\n3 high 2003'
}

@test "under a plain srun the module asks the command once, and without it raises" {
    export PYTHONPATH=$CLUSTER/usr/share/idr-torch/python
    cat >train.py <<-EOF
		import idr_torch, subprocess, torch
		idr_torch.rank
		subprocess.run = None
		assert idr_torch.init is idr_torch.init_pg is idr_torch.init_process_group
		device = idr_torch.init(init_method="env://", world_size=3, rank=idr_torch.rank)
		assert device == torch.device("cpu")
		total = torch.ones(1, device=device)
		torch.distributed.all_reduce(total)
		print(f"{idr_torch.current_API} {idr_torch.rank} {idr_torch.local_world_size} {total.item()}")
		assert idr_torch.get_launcher_API().jobid() > 0
		torch.distributed.barrier()
	EOF
    run srun -K -N2 -n3 "${PYTHON[@]}" train.py
    assert_lines "Slurm 0 2 3.0" "Slurm 1 2 3.0" "Slurm 2 1 3.0"
    cp -r "$PYTHONPATH" elsewhere
    run srun -n2 env PATH=/nowhere PYTHONPATH=elsewhere "$CLUSTER"/bin/python3 -Bc 'from idr_torch import rank'
    assert_failure
    assert_equal "$(grep -c "RuntimeError: idr_torch: this is one of 2 tasks.*use srun --idr-torch" <<<"$output")" 2
}

@test "another launcher's RANK and WORLD_SIZE stay" {
    export PYTHONPATH=$CLUSTER/usr/share/idr-torch/python
    show='import idr_torch as i, os; print(i.rank, i.world_size, i.current_API, os.environ["RANK"])'
    run srun -n2 sh -c 'RANK=$((SLURM_PROCID + 4)) WORLD_SIZE=8 exec python3 -Bc "$0"' "$show"
    assert_lines "4 8 Environment 4" "5 8 Environment 5"
    RANK=0 WORLD_SIZE=2 run srun -n2 python3 -Bc "$show"
    assert_has "RANK=0 and WORLD_SIZE=2 are kept, but this is Slurm's task 1"
}

@test "init() with GPUs that this PyTorch cannot use warns, and takes the CPU" {
    run srun --gpus=1 $FLAG "${PYTHON[@]}" -c \
        'import idr_torch; print(idr_torch.init(backend="nccl"), idr_torch.device)'
    assert_success
    assert_has "cpu cpu"
    assert_has "this PyTorch cannot use cuda"
}

@test "every public name and import path of idr_torch 2.5.0" {
    alone <<-EOF
		import types, idr_torch
		from idr_torch import __version__, all_APIs, crawl_module_for_APIs, decorate_methods
		from idr_torch import config, modifiers, notebook, summary_str, utils
		from idr_torch.api import DefaultAPI, SlurmAPI, TorchElasticAPI, UndistributedWarning
		from idr_torch.api.base import API, depends_on_torch, keep_as_func
		from idr_torch.api.default import DefaultAPI
		from idr_torch.api.modifiers import AutoMasterAddressPort
		from idr_torch.api.modifiers.decorate_methods import decorate_methods
		from idr_torch.api.slurm import SlurmAPI
		from idr_torch.api.torchelastic import TorchElasticAPI
		from idr_torch.notebook import cleanup, enable, launch, pull, push
		from idr_torch.utils import IdrTorchWarning, warning_filter

		assert __version__ == "2.5.0+spank.$(idr-torch --version | cut -d' ' -f2)"
		assert summary_str(tab_length=1).startswith("Sequential(\n rank=0,")
		assert SlurmAPI.get_first_host("a[01-03]b,c") == "a01b" and len(config.__all__) == 23

		class Mine(DefaultAPI):
		    priority, name = 20000, "Mine"

		decorate_methods(Mine, func_to_apply=lambda method: lambda self: 7)
		crawl_module_for_APIs(types.SimpleNamespace(Mine=Mine, API=API, other=1))
		print(idr_torch.current_API, idr_torch.rank, len(all_APIs))
	EOF
    assert_has "Mine 7 5"
}
