# cluster:
# one release
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

# Once in thousands of steps, srun aborts one whose tasks end just as their input does.
export SLURM_STDINMODE=none

@test "40 steps at once get 40 blocks" {
    # The tasks queue at a lock that is kept until all 40 steps run.
    as-user touch gate
    exec 9<gate
    flock 9
    cat >job.sh <<-'EOF'
		for i in $(seq 40); do
		    srun --overlap -N2 --idr-torch=ports=3000-3159 \
		        sh -c 'echo $MASTER_PORT >>ports.$RANK; exec flock -s gate true' &
		    pids="$pids $!"
		done
		for pid in $pids; do wait $pid || exit; done
	EOF
    start as-user salloc -N2 sh job.sh
    await eval '[[ $(cat ports.* 2>/dev/null | wc -l) == 80 ]]'
    flock -u 9
    wait "${started[-1]}"
    assert_equal "$(sort ports.0)" "$(seq 3000 4 3159)"
    assert_equal "$(sort ports.1)" "$(seq 3000 4 3159)"
}

descriptors() {
    for node in n1 n2; do
        find "/proc/$(cat "$CLUSTER"/nodes/$node/pid)/fd" -mindepth 1 | wc -l
        on $node ss -Hxa | grep idr-torch
    done
    pgrep -r S,R,D -x slurmstepd
}

@test "50 steps in a row on eight ports, with no failure and no leaked descriptor" {
    expected=$(srun ls /proc/self/fd | xargs)
    await eval '! pgrep -r S,R,D -x slurmstepd'
    before=$(descriptors || true)
    run user salloc -Q -N2 sh -ec \
        'for i in $(seq 50); do srun -Q --idr-torch=ports=3000-3007 ls -m /proc/self/fd; done'
    assert_success
    assert_equal "$(tr -d , <<<"$output" | sort | uniq -c | xargs)" "100 $expected"
    await eval '[[ $(descriptors) == "$before" ]]'
}

@test "PyTorch steps in a row reuse one block, whatever is in TIME_WAIT" {
    batch -N2 <<<"for i in 1 2; do srun -K --idr-torch=ports=3000-3003 ${ALLREDUCE[*]}; done"
    world="10.77.0.1 n1:0 n2:1 sum"
    assert_world "$world" "$world"
}
