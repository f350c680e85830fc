# cluster:
# one release
# shellcheck disable=SC2016,SC2154
load helpers

loopback_names() {
    for node in n1 n2 n3; do edit_hosts $node "s/.* $node\$/127.0.1.1 $node/"; done
}

@test "every node resolves its own name to 127.0.1.1" {
    loopback_names
    run srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0 n2:1 sum"
}

@test "loopback names in a batch script, where the master reaches srun over loopback" {
    loopback_names
    batch -N2 <<<"srun -K --idr-torch ${ALLREDUCE[*]}"
    assert_world "10.77.0.1 n1:0 n2:1 sum"
}

@test "GLOO_SOCKET_IFNAME is set only where needed, and only if unset" {
    show=(sh -c 'echo $SLURMD_NODENAME $MASTER_ADDR ${GLOO_SOCKET_IFNAME--} ${NCCL_SOCKET_IFNAME--}')
    edit_hosts n1 '/ n1$/d'
    edit_hosts n2 's/.* n2$/127.0.1.1 n2/'
    run srun -N3 --idr-torch "${show[@]}"
    assert_lines "n1 10.77.0.1 eth0 -" "n2 10.77.0.1 eth0 -" "n3 10.77.0.1 - -"
    run srun -w n2 --idr-torch "${show[@]}"
    assert_lines "n2 10.77.0.2 - -"
    GLOO_SOCKET_IFNAME=mine run srun -N2 --idr-torch=interface=ib0 "${show[@]}"
    assert_lines "n1 10.88.0.1 mine ib0" "n2 10.88.0.1 mine ib0"
    assert_only "GLOO_SOCKET_IFNAME=mine names no interface"
}

@test "the master's own name chooses its network, unless it names another host" {
    edit_hosts n1 's/.* n1$/10.88.0.1 n1/'
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    edit_hosts n1 's/.* n1$/10.88.0.99 n1/'
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}

@test "a loopback master is refused in a step of several nodes" {
    run srun -N2 --idr-torch=interface=lo "${TRACE[@]}"
    assert_once "only the loopback address"
    assert_no_harm
}

@test "the one free block is found among other programs' listeners" {
    listen_on n1 {3000..3017} {3022..3039}
    run srun -N2 --idr-torch=ports=3000-3039 "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3018
    run srun -N2 --idr-torch=ports=3000-3020 "${TRACE[@]}"
    assert_once "n1: 'ports=3000-3020' has no 4 free ports in a row"
    assert_no_harm
}

@test "taken ports on another node than rank 0's do not matter" {
    listen_on n2 {3000..3003}
    run srun --idr-torch=ports=3000-3003 -w n1 "$PROBE" : -w n2 "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}

@test "the ports are held for the life of the step" {
    start_srun -N2 --idr-torch=ports=3000-3003 sh -c 'echo up; exec sleep 60'
    await grep -q up log
    run on n1 python3 -c 'import socket; socket.socket().bind(("", 3003))'
    assert_has "Address already in use"
    await connections_are 0
}

@test "interface= puts the master and Gloo on the second network" {
    on n1 nft 'table inet t { chain c { type filter hook input priority 0; ip saddr 10.77.0.2 drop; }; }'
    run srun -K -N2 --idr-torch=interface=ib0 "${ALLREDUCE[@]}"
    on n1 nft flush ruleset
    assert_world "10.88.0.1 n1:0 n2:1 sum"
}

@test "a nested step recomputes an enclosing step's interface names" {
    run salloc -N2 srun -N1 -n1 --idr-torch=interface=ib0 srun --overlap -N2 -n2 --idr-torch \
        sh -c 'echo $MASTER_ADDR ${GLOO_SOCKET_IFNAME--} ${NCCL_SOCKET_IFNAME--}'
    assert_lines "10.77.0.1 - -" "10.77.0.1 - -"
    assert_silent
}

@test "a queued srun holds no port of ours" {
    start_srun -N5 --exclusive sleep 60
    await eval '[[ $(squeue -h -t R) ]]'
    ports() { ss -Htlnp | grep -c "pid=$1,"; }
    start_srun -N2 true
    plain=$srun_pid
    start_srun -N2 --idr-torch true
    await eval '[[ $(grep -c "queued and waiting" log) == 2 ]]'
    assert_equal "$(ports "$srun_pid")" "$(ports "$plain")"
}

@test "silent, garbled and tokenless connections change nothing" {
    sabotage n2 init.hold
    start_srun -N2 --idr-torch "$PROBE"
    await connections_are 1
    start python3 -u "$HERE/strangers.py" "$(our_port)"
    await grep -q "strangers are connected" log
    release
    finish_srun
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_silent
}

@test "rendezvous=off trains with no connection of ours" {
    plugstack rendezvous=off
    loopback_names
    sabotage n2 task_init.hold
    start_srun -K -N2 -n3 --idr-torch "${ALLREDUCE[@]}"
    # n1 does not wait for n2.
    await pgrep -f allreduce.py --uid user --ns "$(cat "$CLUSTER"/nodes/n1/pid)" --nslist net
    connections_are 0
    release
    finish_srun
    assert_world "n1 n1:0,1 n2:2 sum"
}

@test "rendezvous=off gives each step of a job its own ports, in heterogeneous steps too" {
    batch -N2 <<-EOF
		srun --idr-torch=rendezvous=off $PROBE
		srun --idr-torch=rendezvous=off -N1 -n1 -w n1 $PROBE : -N1 -n1 -w n2 $PROBE
	EOF
    assert_world "n1 n1:0 n2:1" "n1 n1:0 n2:1"
    assert_equal "$(ports_seen | wc -l)" 2
}

@test "with rendezvous=off rank 0 refuses a wrong guess" {
    run srun -K --idr-torch=rendezvous=off -w n3 sleep 60 : -w n1 sleep 60
    assert_failure
    assert_once "first listed node, n1, as the master, but rank 0 runs on n3"
    listen_on n1 3002
    run srun -K -N2 --idr-torch=rendezvous=off,ports=3000-3003 sleep 60
    assert_failure
    assert_once "n1: rendezvous=off guessed ports 3000-3003, and one is in use"
    edit_hosts n1 '/ n1$/d'
    run srun -K -N2 --idr-torch=rendezvous=off sleep 60
    assert_failure
    assert_once "the name 'n1' as the master, and no resolver knows it"
}
