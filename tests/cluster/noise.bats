# cluster:
# one release
# The network check must not cry wolf.
# shellcheck disable=SC2016
load helpers

# Once in thousands of steps, srun aborts one whose tasks end just as their input does.
export SLURM_STDINMODE=none

# 30 steps on three nodes, five at a time, print nothing and keep their network.
assert_healthy() {
    run user salloc -Q -N3 sh -c \
        'seq 30 | xargs -P 5 -I{} srun -Q --overlap --idr-torch printenv MASTER_ADDR'
    assert_equal "$(grep idr-torch: <<<"$output")" ""
    assert_equal "$(grep -v '^srun: ' <<<"$output" | sort | uniq -c | xargs)" "90 10.77.0.1"
}

@test "2% of the packets between nodes are lost" {
    for node in n1 n2 n3; do
        block $node "ip saddr 10.77.0.1-10.77.0.3 th dport != 6818 th sport != 6818 numgen random mod 100 < 2 drop"
    done
    assert_healthy
}

# Puts a delay of 50 ms each way between a node and the switch of eth0.
delay() {
    ip -batch - <<-EOF
		tuntap add near$1 mode tap
		tuntap add far$1 mode tap
		link add slow$1 type bridge
		link set eth-$1 master slow$1
		link set near$1 master slow$1 up
		link set far$1 master eth0 up
		link set slow$1 up
	EOF
    at_exit sh -c "ip link set eth-$1 master eth0; for link in near far slow; do ip link delete \${link}$1; done"
    # In a session of its own it gets its share of the CPU, and so adds no more delay than it should.
    LOG=delay start setsid python3 "$HERE/delay.py" "near$1" "far$1" 50
}

@test "50 ms of delay" {
    delay 2
    await on n2 bash -c ': </dev/tcp/10.77.0.1/6818'
    assert_healthy
}
