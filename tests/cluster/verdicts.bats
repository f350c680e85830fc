# cluster:
# tests/frameworks has the whole table of failures, on one Slurm release.
load helpers

FOUR=(-N2 --ntasks-per-node=2)

@test "an exception in a Gloo loop" {
    run srun "${FOUR[@]}" --idr-torch=watch python3 "$HERE/faulty.py" raise
    assert_verdict 1 "rank 2 on n2 failed first: ValueError: bad shard 17 (exit 1); ranks 0-1,3 followed"
}

@test "a rank that leaves a Gloo loop with 0" {
    run srun "${FOUR[@]}" --idr-torch=watch python3 "$HERE/faulty.py" leave
    assert_verdict 1 "rank 2 on n2 left with exit 0 while the others still needed it; ranks 0-1,3 followed"
}

@test "a node whose slurmstepd dies is named" {
    start_srun "${FOUR[@]}" --idr-torch=watch,grace=2 python3 "$HERE/faulty.py" none
    await has_lines 4 ^up
    mapfile -t pids < <(pgrep --ns "$(cat "$CLUSTER"/nodes/n2/pid)" --nslist net -x 'slurmstepd|idr-torch-(watch|node)|python3')
    kill -KILL "${pids[@]}"
    finish_srun
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; ranks 0-1 followed"
}
