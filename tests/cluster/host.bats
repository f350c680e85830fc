# cluster: --proctrack cgroup
# The node that runs a job's script dies.
# alone
# shellcheck disable=SC2016,SC2154
load restarts

teardown() { end_started; }

@test "the next allocation records the attempt, and the log is whole" {
    submit -N2 "$RESTARTS" <<<'srun sh -c "echo round ${SLURM_RESTART_COUNT:-0}; [ $SLURM_RESTART_COUNT ] || exec sleep 999"'
    await has_lines 2 "^round 0" job.out
    await grep -qs 'n\[1-2\]' "$STATE/test.$job.jsonl"
    power_off n1
    scontrol update NodeName=n1 State=DOWN Reason="Not responding"
    await eval '! pgrep -x sleep -u user'
    await hurried has_lines 2 "^round 1" job.out
    await has_lines 2 . records
    assert_records '[.outcome, .step_nodes, .nodes, .next]' "[node-lost,n[1-2],n1,requeue]" "[completed,n[2-3],,null]"
    has_lines 2 "^round 0" job.out
}
