# cluster: --proctrack cgroup
# Real failures, as each library prints them.
# shellcheck disable=SC2016,SC2154
load helpers

breaks() { run srun -N2 --idr-torch=watch,grace=200 python breaks.py "$1"; }
assert_cause() { assert_once "rank 1 on n2 failed first: $1.*; rank 0 followed$"; }

@test "rich, loguru and Hydra" {
    for way in rich loguru hydra; do
        run srun -N2 --idr-torch=watch python prints.py $way
        assert_once "rank 1 on n2 failed first: ValueError: bad shard 17"
    done
}

@test "faulthandler after a C++ exception" {
    run srun -N2 --idr-torch=watch python prints.py cpp
    assert_once "rank 1 on n2 failed first: .*a shard is too long (signal 6)"
}

@test "a DataLoader worker that is killed" {
    breaks loader
    # Which of the two PyTorch says depends on where its SIGCHLD handler runs.
    assert_cause "RuntimeError: DataLoader worker .* \(killed by signal: Killed\|exited unexpectedly\)"
}

@test "an error in distributed checkpointing, which every rank repeats" {
    breaks checkpoint
    assert_cause "OSError: .*Disk quota exceeded"
}

@test "a JAX process raises, leaves or is late" {
    jax=(srun -N3 '--idr-torch=profile=jax,watch,grace=8' python breaks_jax.py)
    run "${jax[@]}" raise
    assert_once "rank 1 on n2 failed first: ValueError: bad shard 17.*; ranks 0,2 followed$"
    run "${jax[@]}" leave
    assert_once "rank 1 on n2 left with exit 0 while the others still needed it"
    run "${jax[@]}" late
    assert_once "rank 1 on n2 kept the others waiting"
}

@test "a cancelled torchrun blames nobody" {
    start_srun -N2 --idr-torch=watch torchrun --nproc-per-node 1 "$HERE/faulty.py" none
    await has_lines 2 ^up
    user scancel "$(squeue -h -o %i)"
    finish_srun
    assert_lacks idr-torch:
}
