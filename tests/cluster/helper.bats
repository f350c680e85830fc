# cluster: --proctrack cgroup
# The plugin hands a watched step over to the idr-torch command.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

COMMAND=$CLUSTER/usr/bin/idr-torch

# enter_image NODE...: their tasks get a root that has one static program, and no libc or /proc.
enter_image() {
    mkdir -p image
    cp "$(type -P busybox)" image/
    for node; do sabotage "$node" image "$PWD/image"; done
}

@test "while a watched step runs, no process of the user's is a copy of slurmstepd" {
    start_srun -N2 --ntasks-per-node=2 --idr-torch=watch sh -c 'echo up; exec sleep 999'
    await has_lines 4 ^up
    output=$(for pid in $(pgrep -u user); do echo "$(<"/proc/$pid/comm") $(readlink "/proc/$pid/exe")"; done)
    assert_lacks slurmstepd
    assert_equal "$(grep " $COMMAND$" <<<"$output" | cut -d' ' -f1 | sort | uniq -c | xargs)" \
        "2 idr-torch-node 1 idr-torch-srun 4 idr-torch-watch"
}

@test "the job's LD_PRELOAD reaches the program, and no helper" {
    run srun --export "ALL,LD_PRELOAD=$CLUSTER/usr/lib/stand-in/libnvidia-ml.so.1,NVML_LOADERS=$PWD/loaders" \
        --idr-torch=watch /bin/true
    assert_silent
    assert_equal "$(<loaders)" "$(realpath /bin/true)"
}

@test "in an empty image, watch names the culprit, and the node's health is the host's" {
    enter_image n1 n2
    plugstack "node-check=test -x $COMMAND && touch checked.\$SLURMD_NODENAME"
    sabotage n2 nvml.fail "145 0 1"
    LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_FAULT=$CLUSTER/here/nvml.fail \
        run srun -N2 --gpus-per-node=1 --idr-torch=watch,grace=1 /busybox sh -c '/busybox ls /
            [ $RANK = 1 ] || exec /busybox sleep 999; echo "ValueError: bad shard" >&2; exit 3'
    assert_verdict 3 "rank 1 on n2 failed first: ValueError: bad shard (exit 3); rank 0 followed"
    assert_equal "$(grep -cx 'busybox' <<<"$output") $(grep -cx 'proc\|usr' <<<"$output")" "2 0"
    assert_once "n2: GPU 0 .* failed to remap"
    assert_equal "$(echo checked.*)" "checked.n1 checked.n2"
}

@test "in an empty image, a run ends a stall and restarts" {
    enter_image n1 n2
    batch -N2 "$RESTARTS,stall-limit=2" <<<"srun /busybox sh -c '[ \$IDR_TORCH_ATTEMPT = 1 ] || exec /busybox sleep 999'"
    assert_once "stall-limit= ended the step; ranks 0-1 are sleeping (busybox)"
    assert_attempts "[0,stalled,restart]" "[1,completed,null]"
}

@test "a stack reader that only the image has is run there" {
    enter_image n1
    mv image/busybox image/python3
    mkdir image/bin
    ln image/python3 image/bin/sh
    printf '%s\n' '#!/bin/sh' 'echo "Thread $5 (idle)"' 'echo "    in_image (/train.py:7)"' >image/bin/py-spy
    chmod +x image/bin/py-spy
    ln -s ../python3 image/bin/sleep
    PATH=$PATH:/bin run srun --idr-torch=watch,stall-limit=2 /bin/sleep 999
    assert_once "rank 0 .*is in in_image (train.py:7)"
}

@test "a command that is missing, or is not of our release, refuses watch in one line" {
    printf '#!/bin/sh\necho "not a command" >&2\nexit 2\n' >older
    chmod +x older
    touch missing
    cp "$COMMAND" doctor
    for other in older missing /bin/true; do
        on n2 mount --bind $other "$COMMAND"
        run srun -N2 --idr-torch=watch "${TRACE[@]}"
        assert_failure
        assert_only "n2: watch needs $COMMAND.* ask an admin"
        run srun -N2 --idr-torch true
        assert_silent
        for settings in watch restarts=1; do
            run on n2 as-user salloc -Q srun --idr-torch=$settings "${TRACE[@]}"
            assert_failure
            assert_only "watch needs $COMMAND.* ask an admin"
        done
        run on n2 "$PWD/doctor" doctor
        assert_has "error: watch needs $COMMAND"
        on n2 umount "$COMMAND"
    done
    assert_no_harm
}
