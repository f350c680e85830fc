# cluster: --proctrack cgroup
# Nodes that die or are cut off. Only here does a test wait for the real minute of silence.
# alone
# shellcheck disable=SC2016,SC2154
load restarts

teardown() { end_started; }

@test "a node loses power, one is only cut off, and Slurm sets the dead one down" {
    wait=(sh -c 'echo up; exec sleep 999')
    first='sh -c "echo up on \$SLURMD_NODENAME; [ \$IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999"'
    submit -N3 --no-kill "$RESTARTS" <<<"srun -N2 -n2 $first"
    await has_lines 2 ^up job.out
    cat >writer <<-'EOF'
		[ $RANK = 1 ] || [ $IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999
		for i in $(seq $((IDR_TORCH_ATTEMPT ? 5 : 9999))); do echo $IDR_TORCH_ATTEMPT >>writes; sleep 0.3; done
	EOF
    sbatch -w n1,n4,unlisted -o cut.out --idr-torch=restarts=1 --wrap "srun -N2 -n2 sh writer"
    await test -s writes
    start_srun -w n1,n2 --idr-torch=report=lost "${wait[@]}"
    await has_lines 2 ^up
    power_off n2
    set_links n4 down
    run user idr-torch stacks "$(squeue -h -n sh -o %i)"
    assert_has "rank 0 on n1 is sleeping (sleep)"
    assert_once "n2 gives no answer"
    run user idr-torch status "$(squeue -h -n sh -o %i)"
    assert_has ", step 0: running for"
    assert_has "  n2 gives no answer"
    await grep -q "n2 has not answered for 30 s; the step runs on" log
    scontrol update NodeName=n2 State=DOWN Reason="Not responding"
    finish_srun
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; rank 0 followed"
    assert_equal "$(records lost '[.outcome, .nodes]')" '["node-lost","n2"]'
    await has_lines 1 "up on n3" job.out
    output=$(<job.out)
    assert_once "restart 1 of 3, with the spare n3 in place of n2, which was lost$"
    # The ranks on n4 still reach the file, and must have ended before the next attempt writes it.
    await has_lines 10 1 writes
    assert_equal "$(uniq writes | xargs)" "0 1"
    output=$(<cut.out)
    assert_once "restart 1 of 1, with the spare unlisted in place of n4, which was lost$"
}


