# cluster:
# shellcheck disable=SC2016
load helpers

@test "DDP" {
    run srun -N3 --idr-torch=watch python train.py
    assert_silent
    assert_has "step 20: loss 0.00"
    assert_has "over 3 ranks"
}

@test "init_device_mesh" {
    run srun -N2 --ntasks-per-node=2 --idr-torch=watch python mesh.py
    assert_results_and_silence "0 2" "1 4" "2 2" "3 4"
}

@test "torchrun with no rendezvous flags" {
    run srun -N2 --ntasks-per-node=1 --idr-torch=watch torchrun --nproc-per-node 2 worker.py
    assert_world_of 4
}

@test "torchrun with explicit flags" {
    run srun -N2 --ntasks-per-node=1 --idr-torch=watch sh -c \
        'torchrun --nnodes $GROUP_WORLD_SIZE --nproc-per-node 1 --rdzv-backend c10d \
            --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT --rdzv-id $SLURM_JOB_ID worker.py'
    assert_world_of 2
}

@test "torchrun follows interface=, with static and with c10d" {
    for node in n1 n2; do block $node "ip saddr 10.77.0.1-10.77.0.2 iifname eth0 th dport != 6818 th sport != 6818 drop"; done
    run srun -K -N2 --idr-torch=interface=ib0 torchrun worker.py
    assert_world_of 2
    run srun -K -N2 --idr-torch=interface=ib0 sh -c \
        'torchrun --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT worker.py'
    assert_world_of 2
}

@test "c10d trains where rank 0's host name resolves only on that node, with two tasks there" {
    edit_hosts n2 '/ n1$/d'
    run srun -K -N2 -n3 --idr-torch sh -c \
        'torchrun --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT worker.py'
    assert_world_of 3
}

@test "torchrun --standalone gives each task a world of one, as without the flag" {
    run srun -K -N2 --idr-torch torchrun --standalone worker.py
    assert_results_and_silence "0/1 1" "0/1 1"
}

@test "profile=elastic recovers from one failure with one restart, with and without rendezvous flags" {
    run srun -N2 --idr-torch=watch,profile=elastic torchrun --max-restarts 1 flaky.py
    assert_world_of 2
    rm failed
    run srun -N2 --idr-torch=watch,profile=elastic sh -c \
        'torchrun --max-restarts 1 --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:$MASTER_PORT flaky.py'
    assert_world_of 2
}

@test "profile=debug prints little" {
    run srun -K -N2 --idr-torch=profile=debug python train.py
    assert_has "over 2 ranks"
    assert_silent
    ((${#lines[@]} < 10))
}

@test "a job array, each element with a world of its own" {
    printf '%s\n' '#!/bin/sh' 'srun --idr-torch python worker.py' >array.sh
    sbatch --wait --array=0-1 -N2 -o 'out.%a' array.sh
    for element in 0 1; do
        run cat out.$element
        assert_world_of 2
    done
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
    run srun -N2 --idr-torch=watch python with_profiler.py
    assert_silent
    run user python -c 'import glob, json
for path in glob.glob("traces/*"):
    info = json.load(open(path))["distributedInfo"]
    print("result", path.split("_")[0], info["rank"], info["world_size"])'
    assert_results "traces/n1 0 2" "traces/n2 1 2"
}

@test "every rank's stack from a hung step, with no stack reader" {
    start_srun -N2 --label --idr-torch=profile=debug python hang.py
    await eval '[[ $(grep -c "result hung" log) == 2 ]]'
    STEP=$(squeue -hs -o %i)
    user scancel --signal=ABRT "$STEP"
    finish_srun
    grep -q '^0: .*hang.py", line' log
    grep -q '^1: .*hang.py", line .* in forget_the_barrier' log
}
