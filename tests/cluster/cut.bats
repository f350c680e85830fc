# cluster: --proctrack cgroup
# srun is cut off from all its nodes, for longer than the minute after which a node is lost.
# alone
# one release
# shellcheck disable=SC2016,SC2154
load restarts

teardown() { end_started; }

@test "a watched step waits for the link, and a run starts again with no node left out" {
    as-user salloc -Q --no-shell -w n3,n4
    LOG=run.log start_srun --jobid "$(squeue -h -o %i)" -N2 "$RESTARTS" \
        sh -c 'echo up; [ $IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999'
    run_pid=$srun_pid
    start_srun -w n1,n2 --idr-torch=stall-limit=20,watch sh -c 'echo up; until [ -e stop ]; do echo; sleep 0.5; done'
    await has_lines 2 ^up
    await has_lines 2 ^up run.log
    for node in n1 n2 n3 n4; do set_links $node down; done
    await grep -q "n.1-2. have not answered for 30 s; srun's own host may be the one that is cut off" log
    # The run's nodes kill their ranks after that minute, since a new attempt might have begun.
    await eval '! pgrep -fx "sleep 999"'
    for node in n1 n2 n3 n4; do set_links $node up; done
    await grep -q "n.1-2. answer again\|n[12] answers again" log
    touch stop
    finish_srun
    assert_success
    await is_over "$run_pid"
    assert_records '[.next, .left_out]' "[restart,]" "[null,]"
}
