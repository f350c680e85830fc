# cluster: --proctrack cgroup
# Kills for memory, where the kernel has the controller in cgroup v1.
# shellcheck disable=SC2016
load helpers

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
    run srun -n2 --idr-torch=watch sh -c '[ $RANK = 1 ] || { python3 -Sc "bytes(b\"x\" * 2**30)"; touch survived; exit; }
        until [ -e survived ]; do sleep 0.1; done; exec python3 -Sc "open(\"gone\")"'
    assert_once "rank 1 on n1 failed first: FileNotFoundError"
    assert_lacks "out of memory"
}
