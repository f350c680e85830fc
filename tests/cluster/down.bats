# cluster: --proctrack cgroup
# A node is dead, and Slurm does not know it yet, or sets it down.
# mostly waits
# shellcheck disable=SC2016,SC2154
load restarts

teardown() { end_started; }

@test "stacks and the verdict name the dead node, and a job with --no-kill goes on with its spare" {
    submit -N3 --no-kill "$RESTARTS" <<<"srun -N2 -n2 $RESUME hang"
    await grep -qs hanging job.out
    start_srun -w n1,n2 --idr-torch=watch sh -c 'echo up; exec sleep 999'
    await has_lines 2 ^up
    power_off n2
    run user idr-torch stacks "$(squeue -h -n sh -o %i)"
    assert_has "rank 0 on n1 is sleeping (sleep)"
    assert_once "n2 gives no answer"
    scontrol update NodeName=n2 State=DOWN Reason="Not responding"
    finish_srun
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; rank 0 followed"
    LIMIT=150 await has_lines 2 ^result job.out
    output=$(<job.out)
    assert_resumed n1 n3
}
