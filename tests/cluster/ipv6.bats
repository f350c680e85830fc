# cluster: --ipv6
# one release
# shellcheck disable=SC2016
load helpers

@test "an IPv6-only cluster" {
    hostfile n2 n1
    run srun -K -n2 -m arbitrary --idr-torch "${ALLREDUCE[@]}"
    assert_world "fd77::2 n2:0 n1:1 sum"
}

@test "IPv6 with interface=, with a loopback name, and in brackets for JAX" {
    run srun -N2 --idr-torch=interface=ib0 "$PROBE"
    assert_world "fd88::1 n1:0 n2:1"
    edit_hosts n1 's/.* n1$/::1 n1/'
    batch -N2 <<<"srun --idr-torch $PROBE"
    assert_world "fd77::1 n1:0 n2:1"
    run srun -N2 --idr-torch=profile=jax,ports=3000-3003 printenv JAX_COORDINATOR_ADDRESS
    assert_lines "[fd77::1]:3003" "[fd77::1]:3003"
}

@test "the network check moves to another IPv6 network, and never to a link-local address" {
    for node in n1 n2; do
        block $node "tcp dport 6818 accept" "ct state established accept" "ip6 saddr fd77::1-fd77::2 meta l4proto tcp reject"
    done
    run srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "fd88::1 n1:0 n2:1 sum"
    assert_only "at fd77::2 port .*using ib0 instead"
    run srun -N2 --idr-torch=interface=fd88::/64 "$PROBE"
    assert_world "fd88::1 n1:0 n2:1"
    assert_silent
}
