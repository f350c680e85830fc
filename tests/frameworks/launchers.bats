# cluster:
# shellcheck disable=SC2016
load helpers

@test "DDP" {
    run srun -K -N3 --idr-torch python train.py
    assert_success
    assert_has "step 20: loss 0.00"
    assert_has "over 3 ranks"
}

@test "init_device_mesh" {
    run srun -K -N2 --ntasks-per-node=2 --idr-torch python mesh.py
    assert_results "0 2" "1 4" "2 2" "3 4"
}

@test "case 15: torchrun with no rendezvous flags" {
    run srun -K -N2 --ntasks-per-node=1 --idr-torch torchrun --nproc-per-node 2 worker.py
    assert_world_of 4
}

@test "torchrun with explicit flags" {
    run srun -K -N2 --ntasks-per-node=1 --idr-torch sh -c \
        'torchrun --nnodes $GROUP_WORLD_SIZE --nproc-per-node 1 --rdzv-backend c10d \
            --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT --rdzv-id $SLURM_JOB_ID worker.py'
    assert_world_of 2
}

@test "torchrun's workers get their own values from the module and from idr-torch run" {
    cat >show.py <<-'EOF'
		import os, subprocess, idr_torch as i
		names = "RANK LOCAL_RANK IDR_TORCH_IS_MASTER IDR_TORCH_DEVICE MASTER_PORT".split()
		seen = subprocess.check_output(["idr-torch", "run", "--", "printenv", *names], text=True)
		assert seen.split() == list(map(str, [i.rank, i.local_rank, +i.is_master, i.device, i.master_port]))
		print(f"result {i.current_API} {i.rank}/{i.world_size} {i.device} {i.cpus} {i.nodelist}\n", end="")
	EOF
    run srun -K -N2 -c4 --gpus-per-node=2 --idr-torch=profile=idr_torch torchrun --nproc-per-node 2 show.py
    assert_results "TorchElastic "{"0/4 cuda:0","1/4 cuda:1","2/4 cuda:0","3/4 cuda:1"}" 2 ['n1', 'n2']"
}

@test "torch.profiler writes one trace for each rank" {
    run srun -K -N2 --idr-torch python with_profiler.py
    assert_success
    run user python -c 'import glob, json
for path in glob.glob("traces/*"):
    info = json.load(open(path))["distributedInfo"]
    print("result", path.split("_")[0], info["rank"], info["world_size"])'
    assert_results "traces/n1 0 2" "traces/n2 1 2"
}

@test "every rank's stack from a hung step" {
    start_srun -N2 --label --idr-torch=profile=debug python hang.py
    await eval '[[ $(grep -c "result hung" log) == 2 ]]'
    STEP=$(squeue -hs -o %i)
    user scancel --signal=ABRT "$STEP"
    finish_srun
    grep -q '^0: .*hang.py", line' log
    grep -q '^1: .*hang.py", line .* in forget_the_barrier' log
}
