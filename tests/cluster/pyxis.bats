# cluster: --proctrack cgroup -- env WITH_PYXIS=1
# Tasks that another plugin has moved into a container; see pyxis.c.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

# An image with one static program, and no libc or /proc.
make_image() {
    mkdir -p image/bin
    cp "$(type -P busybox)" image/busybox
    for name in sh sleep ls; do ln -s ../busybox image/bin/$name; done
    IMAGE=--container-image=$PWD/image
}

@test "watch names the culprit, and node-check= sees the host, as the real user" {
    make_image
    plugstack 'node-check=mountpoint -q /dev/shm && id -un >checked.$SLURMD_NODENAME'
    sabotage n2 nvml.fail "145 0 1"
    LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_FAULT=$CLUSTER/here/nvml.fail \
        run srun -N2 --gpus-per-node=1 "$IMAGE" --container-remap-root --idr-torch=watch,grace=1 /bin/sh -c '
            echo "$(/busybox id -u) $PATH" $(ls /); [ $RANK = 1 ] || exec sleep 999; echo "ValueError: bad shard" >&2; exit 3'
    assert_verdict 3 "rank 1 on n2 failed first: ValueError: bad shard (exit 3); rank 0 followed"
    assert_equal "$(grep -cx '0 /bin bin busybox' <<<"$output")" 2
    assert_once "n2: GPU 0 .* failed to remap"
    assert_equal "$(cat checked.n1 checked.n2 | xargs)" "user user"
}

@test "a node that fails its check is left out, and the others are not" {
    make_image
    batch -N3 "$RESTARTS"',node-check=mountpoint -q /dev/shm && [ $SLURMD_NODENAME != n2 ]' <<-EOF
		srun -N2 -n2 $IMAGE /bin/sh -c '[ \$IDR_TORCH_ATTEMPT = 1 ] || { echo "RuntimeError: Socket Timeout" >&2; exit 1; }'
	EOF
    assert_once "with the spare n3 in place of n2, which failed its check"
    assert_records .left_out n2 n2
}

@test "a run ends a stall and restarts" {
    make_image
    batch -N2 "$RESTARTS,stall-limit=2" <<<"srun $IMAGE /bin/sh -c '[ \$IDR_TORCH_ATTEMPT = 1 ] || exec /busybox sleep 999'"
    assert_once "stall-limit= ended the step; ranks 0-1 are sleeping (busybox)"
    assert_attempts "[0,stalled,restart]" "[1,completed,null]"
}

@test "a stack reader that only the image has is run there" {
    make_image
    cp image/busybox image/python3
    printf '%s\n' '#!/bin/sh' 'echo "Thread $5 (idle)"' 'echo "    in_image (/train.py:7)"' >image/bin/py-spy
    chmod +x image/bin/py-spy
    ln -sf ../python3 image/bin/sleep
    run srun "$IMAGE" --idr-torch=watch,stall-limit=2 /bin/sleep 999
    assert_once "rank 0 .*is in in_image (train.py:7)"
}

@test "status and stacks show the rank and its GPU, and not the zombie beside it" {
    make_image
    export LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_USE=$CLUSTER/here/use.fail
    sabotage n1 use.fail "0 94 62464 1830 0"
    submit --gpus=1 <<<"srun $IMAGE --idr-torch=watch /bin/sh -c 'echo up; exec /busybox sleep 999'"
    await grep -qs ^up job.out
    pgrep -u user -r Z -x sh
    run user idr-torch stacks "$job"
    assert_has "rank 0 on n1 is sleeping (busybox)"
    run user idr-torch status "$job"
    assert_has "1 GPU: 94% busy"
}

@test "a mistyped image costs two attempts, and no node" {
    submit -N3 "$RESTARTS" <<<"srun -N2 -n2 --container-image=/absent true"
    finish_job
    assert_lacks "dropped out"
    assert_once "not restarting: the program has failed twice in a row with the same error"
    assert_records '[.suspects, .left_out, .next]' "[,,restart]" "[,,null]"
}
