# cluster: --proctrack cgroup
# A node loses power. Its links go down first, and the other ranks only wait, as NCCL's do.
# shellcheck disable=SC2016,SC2154
load restarts

@test "the node is named, and the step ends, runs on or restarts as its settings say" {
    wait=(sh -c 'echo up; exec sleep 999')
    submit -N3 "$RESTARTS" <<<"srun -N2 -n2 $RESUME hang"
    LOG=log.on start_srun -w n1,n2 --idr-torch=watch "${wait[@]}"
    left_alone=$srun_pid
    start_srun -w n1,n2 --idr-torch=watch,stall-limit=600,report=lost "${wait[@]}"
    await grep -qs hanging job.out
    await has_lines 2 ^up log.on
    await has_lines 2 ^up
    power_off n2
    LIMIT=100 finish_srun
    assert_once "n2 has not answered for 30 s"
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; rank 0 followed"
    assert_equal "$(records lost '[.outcome, .nodes]')" '["node-lost","n2"]'
    await has_lines 2 ^result job.out
    output=$(<job.out)
    assert_once "restart 1 of 3, with the spare n3 in place of n2, which was lost$"
    assert_resumed n1 n3
    output=$(<log.on)
    assert_only "n2 has not answered for 30 s"
    kill -0 "$left_alone"
}
