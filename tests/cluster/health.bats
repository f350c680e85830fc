# cluster: --proctrack cgroup
# Asking the nodes, with stand-ins for NVML and for sysfs. tests/unit/health.c has each reader's table.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

TIMES_OUT=(sh -c 'echo "RuntimeError: Socket Timeout" >&2; exit 1')
export LD_LIBRARY_PATH=/nowhere:$CLUSTER/usr/lib/stand-in NVML_FAULT=$CLUSTER/here/nvml.fail

@test "a GPU that needs a reset decides the verdict, and its node's slurmd hears of it" {
    sabotage n2 nvml.fail "230 1 1"
    run srun -N2 --ntasks-per-node=2 --gpus-per-node=2 --idr-torch=report=records "${TIMES_OUT[@]}"
    assert_verdict 1 "n2 has a hardware fault: GPU 1 (0000:99:00.0) needs a reset; all 4 ranks timed out"
    assert_records '[.kind, .rule, .gpus, .nodes, (.health | map(.nodes + .state) | sort)]' "[hardware,bad-node,4,n2,[n1good,n2bad]]"
    await has_lines 1 "step=$(jq .job records).0 .* found this node bad: GPU 1 " "$CLUSTER"/log/n2.slurmd
    run srun -N2 --gpus-per-node=1 --idr-torch=watch "${TIMES_OUT[@]}"
    assert_once "the evidence does not say"
    run srun -N2 --gpus-per-node=2 --idr-torch=watch true
    assert_silent
}

@test "a port that goes down while the step stands still costs its node" {
    port=/sys/class/infiniband/mlx5_0/ports/1
    on n2 mount -t tmpfs none /sys/class
    at_exit on n2 umount /sys/class
    on n2 sh -c "mkdir -p $port && echo '4: ACTIVE' >$port/state && chmod 666 $port/state"
    cat >task <<-EOF
		[ \$IDR_TORCH_ATTEMPT = 0 ] || exit 0
		[ \$RANK = 0 ] || echo '1: DOWN' >$port/state
		exec sleep 999
	EOF
    batch -N3 "$RESTARTS,stall-limit=2" <<<"srun -N2 -n2 sh task"
    assert_once "n2 has a hardware fault: InfiniBand port mlx5_0:1 is down; no progress for 2 s$"
    assert_once "with the spare n3 in place of n2"
}

@test "the manual's checks run on each node and on a spare, beside the site's" {
    from_docs long-runs.md check.sh
    chmod +x check.sh
    mkdir data
    for node in n1 n4; do
        on $node mount -t tmpfs none "$PWD/data"
        at_exit on $node umount "$PWD/data"
    done
    sed -i "s|/data|$PWD/data|g; s|10000000|1|" check.sh
    plugstack "node-check=touch $PWD/site.\$SLURMD_NODENAME timeout=999"
    batch -N4 "$RESTARTS,node-check=./check.sh" <<<"srun -N2 -n2 sh -c './flaky || exit; [ \$IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999'"
    assert_once "  n2: node-check failed: $PWD/data is not mounted$"
    assert_once "n3 is no spare, since it failed its check: $PWD/data is not mounted$"
    assert_once "with the spare n4 in place of n2, which failed its check$"
    assert_equal "$(echo site.*)" "site.n1 site.n2 site.n3 site.n4"
    assert_records .left_out "n[2-3]" "n[2-3]"
    has_lines 1 "step=$job\..* found this node bad: .* is not mounted" "$CLUSTER"/log/n2.slurmd
}

@test "a check that fails everywhere, or cannot be started, counts against no node" {
    run srun -N2 "--idr-torch=node-check=echo no luck; false,report=records" "${TIMES_OUT[@]}"
    assert_once "  n.1-2.: node-check fails on most nodes, so it says nothing about any of them: no luck$"
    assert_once "the evidence does not say"
    await cluster_is_idle
    has_lines 0 "step=$(jq .job records).0 .* found this node bad" "$CLUSTER"/log/n1.slurmd
    run srun -N2 --idr-torch=node-check=./missing "${TIMES_OUT[@]}"
    assert_once "  n.1-2.: node-check cannot be started: .*missing"
    assert_once "the evidence does not say"
}

@test "a library on the job's path is loaded by our command, and by no copy of slurmstepd" {
    NVML_LOADERS=$PWD/loaders run srun -n2 --gpus-per-task=1 --idr-torch=watch false
    assert_equal "$(sort -u loaders)" "$CLUSTER/usr/bin/idr-torch"
}
