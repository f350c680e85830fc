# cluster:
# one release
# The network check.
# shellcheck disable=SC2016,SC2154
load helpers

NODES='{ 10.77.0.1-10.77.0.5, 10.88.0.1-10.88.0.5 }'
SHOW=(sh -c 'echo $SLURMD_NODENAME $MASTER_ADDR ${GLOO_SOCKET_IFNAME--} ${NCCL_SOCKET_IFNAME--}')

# firewall FROM VERDICT [PORTS]: between the nodes, all but slurmd's port and these.
firewall() {
    for node in n1 n2 n3 n4; do
        block $node "iifname lo accept" "ct state established accept" \
            "tcp dport { 6818${3:+, $3} } accept" "ip saddr $1 meta l4proto tcp $2"
    done
}

block_eth0() { firewall 10.77.0.1-10.77.0.5 "${1:-reject with tcp reset}"; }

# add_interface NODE NAME ADDRESS: one that leads nowhere.
add_interface() {
    on "$1" ip -batch - <<<"link add $2 type veth peer name end-$2
        link set end-$2 up
        address add $3 dev $2
        link set $2 up"
    at_exit on "$1" ip link delete "$2"
}

rename() { on "$1" ip -batch - <<<"link set $2 down"$'\n'"link set $2 name $3"$'\n'"link set $3 up"; }

@test "a firewall that admits only Slurm's ports is named, and strict runs nothing" {
    firewall "$NODES" drop
    run srun -N3 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1 n3:2"
    assert_only "network check: n.1-3. cannot reach the next node, such as n2 at 10.77.0.2 port [0-9]* (timed out), \
and n.2-3. cannot reach the master n1 at 10.77.0.1 port 2.... (timed out); let the nodes reach each other \
on ports 25000-28999 and on the ephemeral ports 32768-60999"
    calm
    firewall "$NODES" reject
    run srun -N3 --idr-torch=check=off true
    assert_silent
    run srun -N3 --idr-torch=quiet true
    assert_silent
    run srun -N4 --idr-torch=check=strict "${TRACE[@]}"
    assert_only "network check: .*(refused)"
    assert_no_harm
    run srun -N4 --idr-torch=check=strict true
    assert_silent
}

@test "the notice says which ports are closed" {
    firewall "$NODES" "reject with tcp reset" 25000-28999
    run srun -N2 --idr-torch true
    assert_only "(refused); let the nodes reach each other on the ephemeral ports 32768-60999"
    calm
    firewall "$NODES" "reject with icmpx admin-prohibited" 32768-60999
    run srun -N2 --idr-torch true
    assert_only "n2 cannot reach the master n1 .*(rejected, or no route); let the nodes reach each other on ports 25000-28999,"
}

@test "a firewall that rejects only a connection's first packet is not taken for a silent one" {
    at_exit on n2 sysctl -q net.ipv4.icmp_ratelimit="$(on n2 sysctl -n net.ipv4.icmp_ratelimit)"
    on n2 sysctl -q net.ipv4.icmp_ratelimit=0
    block n2 "ct state established accept" "tcp dport 6818 accept" \
        "ip saddr 10.77.0.1 meter first { tcp sport limit rate 1/hour burst 1 packets } reject" \
        "ip saddr 10.77.0.1 drop"
    run srun -N2 --idr-torch=interface=eth0 true
    assert_only "n1 cannot reach n2 at 10.77.0.2 port [0-9]* (refused)"
}

@test "eth0 is blocked, and the step trains on ib0" {
    block_eth0 drop
    run srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.88.0.1 n1:0 n2:1 sum"
    assert_only "(timed out); using ib0 instead, and interface=ib0 skips this search"
}

@test "the same in a heterogeneous step" {
    block_eth0
    run srun --idr-torch -w n3 "$PROBE" : -w n1,n2 "$PROBE"
    assert_world "10.88.0.3 n3:0 n1:1 n2:2"
}

@test "an exported MASTER_ADDR on ib0 goes there with no notice" {
    block_eth0
    MASTER_ADDR=n1-ib run srun -K -N2 --idr-torch "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    assert_silent
}

@test "a network that somebody named is never overruled" {
    block_eth0
    run srun -N2 --idr-torch=interface=eth0 "${SHOW[@]}"
    assert_lines n{1,2}" 10.77.0.1 eth0 eth0"
    assert_only "choose another network with interface="
    GLOO_SOCKET_IFNAME=eth0 run srun -N2 --idr-torch "${SHOW[@]}"
    assert_lines n{1,2}" 10.77.0.1 eth0 -"
    NCCL_SOCKET_IFNAME=eth run srun -N2 --gpus-per-node=1 --idr-torch "${SHOW[@]}"
    assert_lines n{1,2}" 10.77.0.1 - eth"
    # Here only the master was our choice.
    GLOO_SOCKET_IFNAME=ib0 run srun -N2 --idr-torch "${SHOW[@]}"
    assert_lines n{1,2}" 10.88.0.1 ib0 ib0"
    run srun -N2 --idr-torch=addr=n1-ib "${SHOW[@]}"
    assert_lines n{1,2}" n1-ib ib0 ib0"
}

@test "every node's name resolves first to its docker0" {
    for node in n1 n2; do
        add_interface $node docker0 172.17.0.1/16
        edit_hosts $node "s/.* $node\$/172.17.0.1 $node/"
    done
    run srun -K -N2 --idr-torch "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    assert_only "at 172.17.0.1 port [0-9]* (another host answered)"
}

@test "one bad node among good ones is named" {
    block n3 "ct state established accept" "tcp dport 6818 accept" "ip saddr $NODES meta l4proto tcp reject"
    run srun -N4 --idr-torch true
    assert_only "network check: n2 cannot reach n3 at 10.77.0.3"
    calm
    for node in n1 n2 n4; do
        block $node "ct state established accept" "tcp dport 6818 accept" "ip saddr { 10.77.0.3, 10.88.0.3 } meta l4proto tcp reject"
    done
    run srun -N4 --idr-torch true
    assert_only "every failure involves n3"
}

set_mtu() {
    for number in 1 2 3 4; do
        on n$number ip link set ib0 mtu "$1"
        ip link set ib-$number mtu "$1"
    done
}

@test "one switch port with a small MTU is named" {
    set_mtu 9000
    at_exit set_mtu 1500
    run srun -N4 --idr-torch=interface=ib0 true
    assert_silent
    ip link set ib-3 mtu 1500
    run srun -N4 --idr-torch=interface=ib0 true
    assert_only "every failure involves n3: .*small packets pass and large ones do not.*one MTU"
}

@test "link-local addresses are never chosen" {
    firewall "$NODES" reject
    for number in 1 2; do
        on n$number ip link add link eth0 name bmc0 type macvlan mode bridge
        at_exit on n$number ip link delete bmc0
        on n$number ip address add 169.254.0.$number/16 dev bmc0
        on n$number ip link set bmc0 up
    done
    run srun -N2 --idr-torch "${SHOW[@]}"
    assert_lines n{1,2}" 10.77.0.1 - -"
    assert_only "choose another network"
}

@test "an exported interface that a node lacks is named" {
    add_interface n1 hsn0 10.99.0.1/24
    GLOO_SOCKET_IFNAME=hsn0 run srun -N2 --idr-torch=check=off true
    assert_only "GLOO_SOCKET_IFNAME=hsn0 names no interface with an address on n2"
    NCCL_SOCKET_IFNAME=hsn run srun -w n2 --gpus=1 --idr-torch true
    assert_only "NCCL_SOCKET_IFNAME=hsn names no interface"
    NCCL_SOCKET_IFNAME=^docker,lo run srun -N2 --gpus-per-node=1 --idr-torch true
    assert_silent
}

@test "patterns, subnets and alternatives give each node its own name" {
    rename n2 ib0 ibp65s0
    at_exit rename n2 ibp65s0 ib0
    for setting in 'ib*' 10.88.0.0/16 hsn0+ib0+ibp65s0 'hsn*+ib*+auto'; do
        plugstack "interface=$setting"
        run srun -N2 --idr-torch "${SHOW[@]}"
        assert_lines "n1 10.88.0.1 ib0 ib0" "n2 10.88.0.1 ibp65s0 ibp65s0"
        assert_silent
    done
    run srun -N2 --idr-torch=interface=hsn0+auto "${SHOW[@]}"
    assert_lines n{1,2}" 10.77.0.1 - -"
    block_eth0
    run srun -K -N2 --idr-torch=interface=auto "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    assert_only "interface=10.88.0.0/24 skips this search"
}

@test "NCCL gets an exact name where another starts alike" {
    add_interface n1 ib01 10.99.0.1/24
    run srun -N2 --idr-torch=interface=ib0 "${SHOW[@]}"
    assert_lines "n1 10.88.0.1 ib0 =ib0" "n2 10.88.0.1 ib0 ib0"
}

our_listeners() { on "$1" ss -Htlnp | awk '/idr-torch/ { sub(/.*:/, "", $4); print $4 }'; }

@test "strangers at the probes' ports change nothing, and nothing listens afterwards" {
    sabotage n2 init.hold
    start_srun -N2 --idr-torch=check=strict sh -c "$PROBE; ss -Htlnp | grep -v :6818; true"
    await eval '[[ $(our_listeners n1 | wc -l) == 2 ]]'
    for port in $(our_listeners n1); do
        LOG=strangers.$port start on n1 python3 -u "$HERE/strangers.py" "$port"
        await grep -qs "strangers are connected" "strangers.$port"
    done
    release
    finish_srun
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(grep -vc ^task <<<"$output")" 0
}
