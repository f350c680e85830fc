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
