# cluster: --proctrack cgroup
# Here Slurm signals only the task itself, which under watch is our supervisor.
# shellcheck disable=SC2016
load helpers

@test "under proctrack/cgroup a watched program gets each signal once" {
    start_srun -N2 --idr-torch=watch python3 -S "$HERE/signals.py"
    await eval '[[ $(grep -c ^up log) == 2 ]]'
    user scancel --signal=USR1 "$(squeue -hs -o %i)"
    finish_srun
    assert_lines up up "again: None" "again: None"
    assert_silent
}

@test "a kill for memory is called so" {
    group=/sys/fs/cgroup/memory$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)/$CLUSTER_ID
    [[ -d ${group%/*} || ${CI-} == true ]] || skip "this machine has no cgroup v1 memory controller"
    slurmd=$(cat "$CLUSTER"/nodes/n1/pid)
    mkdir "$group"
    at_exit await rmdir "$group"
    echo 200M >"$group"/memory.limit_in_bytes
    echo "$slurmd" >"$group"/cgroup.procs
    at_exit sh -c 'echo $0 >$1/cgroup.procs' "$slurmd" "${group%/*}"
    run srun --idr-torch=watch python3 -Sc 'b"x" * 2**30'
    assert_equal "$status ${lines[-1]}" "137 idr-torch: rank 0 on n1 failed: out of memory (signal 9)"
}
