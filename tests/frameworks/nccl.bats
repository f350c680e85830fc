# cluster:
# The network check against the address that the real NCCL library picks.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load helpers

GPUS=(-N2 --gpus-per-node=1)
NCCL=(python -S nccl_address.py)

# n1 keeps its link and its address, as when the cut is beyond its switch.
cut_ib0() {
    ip link set ib-1 nomaster
    at_exit ip link set ib-1 master ib0
}

# reject ADDRESS: nothing reaches that address of n1, and the sender learns it at once.
reject() { block n1 "ip daddr $1 tcp dport != 6818 tcp flags == syn reject with tcp reset"; }

add_address() {
    on "$1" ip address add "$3" dev "$2"
    at_exit on "$1" ip address delete "$3" dev "$2"
}

@test "a healthy step with GPUs prints nothing, and NCCL keeps its own choice" {
    run srun "${GPUS[@]}" --idr-torch=check=strict "${NCCL[@]}"
    assert_results_and_silence 10.88.0.{1,2}
    run srun "${GPUS[@]}" --idr-torch sh -c 'echo ${NCCL_SOCKET_IFNAME--} ${GLOO_SOCKET_IFNAME--}'
    assert_lines "- -" "- -"
}

@test "a cut fabric moves NCCL to eth0, and does not concern a step without GPUs" {
    cut_ib0
    run srun "${GPUS[@]}" --idr-torch=check=strict "${NCCL[@]}"
    assert_results 10.77.0.{1,2}
    assert_only "on ib0, which NCCL picks, .*; using eth0 instead"
    run srun -N2 --idr-torch=check=strict sh -c 'echo ${NCCL_SOCKET_IFNAME--}'
    assert_lines - -
    assert_silent
}

@test "NCCL moves though Gloo's interface is given, and past a node without GPUs" {
    reject 10.88.0.1
    GLOO_SOCKET_IFNAME=eth0 run srun "${GPUS[@]}" --idr-torch=check=strict "${NCCL[@]}"
    assert_results 10.77.0.{1,2}
    run srun --idr-torch -w n2 --gpus=1 "${NCCL[@]}" : -w unlisted true : -w n1 --gpus=1 "${NCCL[@]}"
    assert_results 10.77.0.{1,2}
}

@test "the user's own choice for NCCL is checked by NCCL's rules, and never overruled" {
    export GLOO_SOCKET_IFNAME=eth0
    reject 10.88.0.1
    for NCCL_SOCKET_IFNAME in ib0 =ib0 ^lo,eth ^=lo,eth0 hsn,ib; do
        export NCCL_SOCKET_IFNAME
        run srun "${GPUS[@]}" --idr-torch "${NCCL[@]}"
        assert_results 10.88.0.{1,2}
        assert_only "n2 cannot reach n1 on ib0, which NCCL picks, at 10.88.0.1"
    done
    run srun "${GPUS[@]}" --idr-torch=check=strict true
    assert_failure
    assert_only "on ib0"
    for NCCL_SOCKET_IFNAME in ib,eth ^lo ^=lo,eth; do
        run srun "${GPUS[@]}" --idr-torch=check=strict "${NCCL[@]}"
        assert_results_and_silence 10.77.0.{1,2}
    done
}

@test "a choice in NCCL's file or in a profile counts too" {
    reject 10.88.0.1
    printf '# ours\r\nNCCL_SOCKET_IFNAME=ib0,eth0\r\n' >nccl.conf
    NCCL_CONF_FILE=$PWD/nccl.conf run srun "${GPUS[@]}" --idr-torch=check=strict "${NCCL[@]}"
    assert_results_and_silence 10.77.0.{1,2}
    profile mine 'NCCL_SOCKET_IFNAME ?= eth'
    run srun "${GPUS[@]}" --idr-torch=check=strict,profile=mine "${NCCL[@]}"
    assert_results_and_silence 10.77.0.{1,2}
}

@test "with NCCL_COMM_ID the interface in its subnet is checked, which NCCL uses" {
    reject 10.88.0.1
    NCCL_COMM_ID=10.77.0.1:2000 run srun "${GPUS[@]}" --idr-torch=check=strict sh -c 'echo ${NCCL_SOCKET_IFNAME--}'
    assert_lines - -
    assert_silent
}

@test "where interface= matches a second address, the first one is checked, which NCCL uses" {
    for number in 1 2; do add_address n$number ib0 10.99.0.$number/24; done
    reject 10.88.0.1
    run srun "${GPUS[@]}" --idr-torch=interface=10.99.0.0/24 "${NCCL[@]}"
    assert_results 10.88.0.{1,2}
    assert_only "n2 cannot reach n1 at 10.88.0.1"
}
