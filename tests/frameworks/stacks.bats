# cluster: --proctrack cgroup
# idr-torch stacks, with py-spy.
# shellcheck disable=SC2016,SC2154
load helpers

@test "a rank that is 30% slower is named, with its function" {
    SLOW=2 start_srun -N2 --ntasks-per-node=2 --idr-torch python uneven.py
    await has_lines 4 ^up
    job=$(squeue -h -o %i)
    run user script -qec "idr-torch stacks --for 12 $job" /dev/null </dev/null
    assert_has "sampling: 3 of 12 s"
    [[ $output =~ "rank 2 on n2 is slow: "[0-9]+"% of its time in read_batch (uneven.py:12), against 0% in the others, which wait in all_reduce" ]] || fail
    run user idr-torch stacks --for 12 --json "$job"
    assert_equal "$(jq -c '.[0].slow | [.ranks, .nodes, .place]' <<<"$output")" '[[2],"n2","read_batch (uneven.py:12)"]'
}

@test "in an even step nobody is named" {
    start_srun -N2 --ntasks-per-node=2 --idr-torch=watch python uneven.py
    await has_lines 4 ^up
    run user idr-torch stacks --for 5 "$(squeue -h -o %i)"
    assert_has "compute (uneven.py:16)"
    assert_equal "${lines[-1]}" "no rank stands out"
}

@test "mp.spawn's workers and a data loader's are shown, in plain text, also in a stall report" {
    export CLICOLOR_FORCE=1
    start_srun -N2 --idr-torch=watch,progress=up,stall=4 python stuck.py
    await has_lines 4 ^up
    run user idr-torch stacks "$(squeue -h -o %i)"
    assert_has "data loader, whose worker is in read_shard (stuck.py:"
    assert_has "in wait_for_others (stuck.py:"
    assert_lacks $'\e'
    await grep -q "no progress for .*data loader, whose worker is in read_shard" log
}
