# cluster: --proctrack cgroup
# The plugin hands a watched step over to the idr-torch command.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

COMMAND=$CLUSTER/usr/bin/idr-torch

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
