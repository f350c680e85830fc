# The tests of reaping.bats, which contain.bats runs too.
# shellcheck disable=SC2016,SC2034,SC2086,SC2154
load /run/cluster/tests/cluster/helpers

# A zombie would keep its slurmstepd for a minute, and Slurm's wait for it would be in the log.
assert_all_reaped() {
    await eval '! pgrep -x "slurmstepd|idr-torch.*" >/dev/null'
    await cluster_is_idle
    output=$(cat "$CLUSTER"/log/n?.slurmd)
    assert_lacks "Unable to destroy container"
    assert_lacks "NOT ENDING WITH SIGNALS"
}

start_without_command() {
    local command=$CLUSTER/usr/bin/idr-torch
    touch missing
    on n2 mount --bind missing $command
    at_exit on n2 umount $command
    # The task is gone before its watcher, which the test has stopped.
    for other in missing stopped; do
        run srun -w n2 --idr-torch=watch true
        assert_failure
        assert_only "n2: watch needs $command"
        assert_all_reaped
        [[ $other == stopped ]] || { printf '#!/bin/sh\nexec <&-\nkill -STOP $$\n' >missing && chmod +x missing; }
    done
}

# The watcher's start takes a millisecond, so the nodes' command is slowed to give the moments room.
end_at_seeded_moments() {
    local command=$CLUSTER/usr/bin/idr-torch settings=(watch restarts=1) round pids
    cp $command real
    printf '#!/bin/sh\n[ "$2" != watcher ] || { : >%s/began; sleep 0.05; }\nexec %s/real "$@"\n' "$PWD" "$PWD" >slow
    chmod +x slow
    for node in n1 n2; do
        on $node mount --bind slow $command
        at_exit on $node umount $command
    done
    RANDOM=${SEED:-1}
    for ((round = 0; round < ${ROUNDS:-12}; round++)); do
        rm -f began
        as-user salloc -Q --no-shell -w n1,n2 -n4
        job=$(squeue -h -o %i)
        start_srun --jobid "$job" -N2 -n4 "--idr-torch=${settings[round % 2]}" sleep 999
        timeout "$HANG_SECONDS" sh -c 'until [ -e began ]; do sleep 0.002; done'
        sleep "0.0$((RANDOM % 8))"
        mapfile -t pids < <(pgrep -u user -x 'idr-torch-wait|idr-torch-watch')
        case $((round % 3)) in
        0) user scancel --signal=KILL "$job" ;;
        1) kill -KILL "${pids[@]}" || true ;;
        2) kill -KILL "${pids[RANDOM % ${#pids[@]}]}" || true ;;
        esac
        user scancel "$job"
        finish_srun
        assert_all_reaped
    done
}
