# cluster: --conf SrunPortRange=61000-61019 --proctrack linuxproc -- env STACK=optional
# shellcheck disable=SC2154
load helpers

@test "a bad site setting fails flagged steps only" {
    plugstack ports=oops
    run srun -N2 echo plain
    assert_lines plain plain
    batch -N2 --idr-torch <<<'echo script; srun --idr-torch=off echo step'
    assert_equal "$output" $'script\nstep\nstep'
    run srun -N2 --idr-torch "${TRACE[@]}"
    assert_once "plugstack.conf: 'ports=oops' is not valid"
    assert_no_harm
}

@test "a bad site setting on one node" {
    host_line n2 "$STACK $PLUGIN timeout=0"
    run srun -N3 --ntasks-per-node=2 --idr-torch "${TRACE[@]}"
    assert_once "n2: plugstack.conf: 'timeout=0' is not valid"
    assert_no_harm
}

@test "where srun never listens, the nodes take the checked guess" {
    # As with --async: the nodes get the option, and no ticket.
    for node in n1 n2; do sabotage $node unsetenv SLURM_IDR_TORCH_TICKET; done
    run srun -N2 --ntasks-per-node=2 --idr-torch "$PROBE"
    assert_world "n1 n1:0,1 n2:2,3"
    assert_only "srun does not wait for this step.*guessed"
    edit_hosts n1 '/ n1$/d'
    run srun -K -N2 --idr-torch sleep 60
    assert_failure
    assert_once "the name 'n1' as the master, and no resolver knows it"
}

@test "an unknown interface" {
    run srun -N3 --ntasks-per-node=2 --idr-torch=interface=ib9 "${TRACE[@]}"
    assert_once "'interface=ib9' is unknown, down or without an address; use one of: eth0, ib0"
    assert_failure
    run srun -n3 --idr-torch=interface=ib9 "${TRACE[@]}"
    assert_once "n1: 'interface=ib9' is unknown"
    assert_no_harm
}

@test "a full port range" {
    listen_on n1 3002 3005
    run srun -N3 --ntasks-per-node=2 --idr-torch=ports=3000-3007 "${TRACE[@]}"
    assert_once "n1: 'ports=3000-3007' has no 4 free ports in a row; widen it"
    assert_no_harm
}

@test "a taken port=" {
    listen_on n1 3000
    run srun -N3 --ntasks-per-node=2 --idr-torch=port=3000 "${TRACE[@]}"
    assert_once "n1: 'port=3000' is in use; choose another"
    assert_no_harm
}

@test "forged sizes are refused" {
    sabotage n2 setenv 'SLURM_STEP_NODELIST=n[0-99999999999]'
    run srun -N3 --ntasks-per-node=2 --idr-torch "${TRACE[@]}"
    assert_once "n2: the node list 'n.0-99999999999.' is past the limit of 250000 nodes"
    assert_failure
    sabotage n2 setenv SLURM_STEP_NUM_TASKS=4000000000
    run srun -N3 --ntasks-per-node=2 --idr-torch "${TRACE[@]}"
    assert_once "n2: SLURM_STEP_NUM_TASKS is '4000000000', not a number from 1 to 16000000"
    assert_no_harm
}

# firewall VERDICT [MATCH]: stops our connections alone, which srun's own never resemble.
firewall() {
    nft "table inet t { chain c { type filter hook input priority 0;
        ${2-} tcp dport $port $1; }; }"
}

# Starts a step whose nodes have not connected yet, and finds the port that they will use.
start_unconnected() {
    for node in n2 n3; do sabotage $node init.hold; done
    start_srun -N3 --ntasks-per-node=2 --idr-torch "${TRACE[@]}"
    await waiting_are 2
    await connections_are 1
    port=$(our_port)
}

@test "srun is out of reach: refused" {
    start_unconnected
    firewall "tcp flags syn reject with tcp reset"
    # One after the other, since the first failure may end the step before a second is told.
    rm "$CLUSTER"/nodes/n2/init.hold
    await grep -q "n2: cannot reach" log
    release
    finish_srun
    assert_once "n2: cannot reach srun at 10.77.0.100 port $port (Connection refused).*rendezvous=off"
    assert_no_harm
}

@test "srun is out of reach: dropped" {
    start_unconnected
    firewall drop "ip saddr 10.77.0.3"
    release
    finish_srun
    assert_once "n3: cannot reach srun at 10.77.0.100 port $port (Connection timed out).*rendezvous=off"
    assert_no_harm
}

@test "srun has too few descriptors from the start" {
    run user prlimit --nofile=36:36 srun -N4 --idr-torch "${TRACE[@]}"
    assert_once "srun may open 36 files and needs 40 for 4 nodes; raise 'ulimit -Hn'"
    assert_no_harm
}

@test "srun runs out of descriptors during the wait" {
    start_unconnected
    fd=0
    while [[ -e /proc/$srun_pid/fd/$fd ]]; do fd=$((fd + 1)); done
    as-user prlimit --pid "$srun_pid" --nofile=$fd
    release
    await grep -q "srun cannot take" log
    finish_srun
    # One of srun's own connections may have ended since the count.
    assert_once "srun cannot take more than [12] connections (Too many open files)"
    assert_no_harm
}

@test "srun runs out of SrunPortRange ports" {
    # Slurm takes its own ports first, so leave more and more until the one missing is ours. The
    # range is above the ephemeral ports, where any connection could hold one.
    for free in 1 2 3 4; do
        LOG=listening.$free start python3 -uc "
import signal, socket
held = [socket.create_server(('', port)) for port in range(61000 + $free, 61020)]
print('ready')
signal.pause()"
        await grep -qs ready listening.$free
        run srun -N2 --idr-torch "${TRACE[@]}"
        kill "${started[-1]}"
        await is_over "${started[-1]}"
        [[ $output != *idr-torch:* ]] || break
    done
    assert_once "SrunPortRange=61000-61019 has no free port"
    assert_no_harm
}

@test "a firewall that admits only SrunPortRange" {
    nft 'table inet t { chain c { type filter hook input priority 0; iifname lo accept;
        ct state established accept; tcp dport { 6817, 61000-61019 } accept;
        meta l4proto tcp reject with tcp reset; }; }'
    run srun -N4 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1 n3:2 n4:3"
}

@test "a batch script with loopback names moves to ib0 where a firewall admits only Slurm on eth0" {
    for node in n1 n2; do
        block $node "iifname lo accept" "ct state established accept" "tcp dport { 6818, 61000-61019 } accept" \
            "ip saddr 10.77.0.1-10.77.0.5 meta l4proto tcp reject with tcp reset"
    done
    edit_hosts n1 's/.* n1$/127.0.1.1 n1/'
    profile mine 'MINE = {node_addr}'
    batch -N2 --idr-torch=profile=mine <<<"srun sh -c 'echo \$MINE \$PET_LOCAL_ADDR \$NCCL_SOCKET_IFNAME \${PET_RDZV_CONF--}'"
    assert_lines "10.88.0.1 10.88.0.1 ib0 is_host=1" "10.88.0.2 10.88.0.2 ib0 -"
}
