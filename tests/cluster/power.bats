# cluster: --proctrack cgroup
# n2 loses power, and n4 is only cut off. The other ranks just wait, as NCCL's do.
# mostly waits
# shellcheck disable=SC2016,SC2154
load restarts

teardown() { end_started; }

@test "the node is named, and the step ends, runs on or restarts as its settings say" {
    wait=(sh -c 'echo up; exec sleep 999')
    submit -N3 "$RESTARTS" <<<"srun -N2 -n2 $RESUME hang"
    await grep -qs hanging job.out
    cat >writer <<-'EOF'
		[ $RANK = 1 ] || [ $IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999
		for i in $(seq $((IDR_TORCH_ATTEMPT ? 10 : 999))); do echo $IDR_TORCH_ATTEMPT >>writes; sleep 0.5; done
	EOF
    sbatch -w n1,n4,unlisted -o cut.out --idr-torch=restarts=1 --wrap "srun -N2 -n2 sh writer"
    await test -s writes
    LOG=log.on start_srun -w n1,n2 --idr-torch=watch "${wait[@]}"
    left_alone=$srun_pid
    start_srun -w n1,n2 --idr-torch=watch,stall-limit=600,report=lost "${wait[@]}"
    await has_lines 2 ^up log.on
    await has_lines 2 ^up
    power_off n2
    set_links n4 down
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
    # The ranks on n4 still reach the file, and must have ended before the next attempt writes it.
    await has_lines 20 1 writes
    assert_equal "$(uniq writes | xargs)" "0 1"
}
