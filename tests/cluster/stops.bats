# cluster: --proctrack cgroup --conf PreemptType=preempt/partition_prio --conf PreemptMode=CANCEL
# restarts= never starts again what somebody has stopped.
# shellcheck disable=SC2016,SC2154
load restarts

# Each rank turns a signal into an error of its own, as a careless handler does.
start_job() {
    rm -f records
    cat >task <<-'EOF'
		trap 'echo "RuntimeError: interrupted" >&2; exit 1' TERM INT USR1
		echo up
		sleep 99 & wait
	EOF
    submit -N2 "$@" "$RESTARTS" <<<"srun sh task"
    await has_lines 2 ^up job.out
}

assert_one_attempt() {
    assert_lacks "restart 1"
    assert_equal "$(grep -c ^up <<<"$output")" 2
    [[ ! -s records ]] || assert_equal "$(records records .next)" null
}

@test "scancel of the job or the step, and a warning signal" {
    for cancel in 'scancel $job' 'scancel $job.0' 'scancel --signal=USR1 $job' 'scancel --signal=TERM $job.0'; do
        start_job
        eval "$cancel"
        finish_job
        assert_one_attempt
    done
}

@test "a time limit" {
    start_job
    scontrol update JobId="$job" EndTime=now+1
    finish_job
    assert_has "TIME LIMIT"
    assert_one_attempt
}

@test "preemption, with and without GraceTime" {
    scontrol create PartitionName=urgent Nodes=ALL PriorityTier=9
    for seconds in 0 5; do
        scontrol update PartitionName=all GraceTime=$seconds
        start_job --exclusive
        srun -p urgent -w n1 --exclusive true
        finish_job
        assert_one_attempt
    done
}

@test "Ctrl-C twice" {
    as-user salloc -Q --no-shell -N2
    start_srun --jobid "$(squeue -h -o %i)" -N2 "$RESTARTS" sh -c 'echo up; exec sleep 99'
    await has_lines 2 ^up
    kill -INT "$srun_pid"
    await eval 'grep -q "interrupt (one more" log'
    kill -INT "$srun_pid"
    finish_srun
    assert_one_attempt
    assert_equal "$status $(records records .outcome)" '130 "cancelled"'
}

@test "a signal between two attempts ends the whole" {
    mkdir bin
    printf '#!/bin/sh\ntouch asked\nuntil [ -e sent ]; do sleep 0.1; done\nexec %s "$@"\n' "$(type -P scontrol)" >bin/scontrol
    chmod +x bin/scontrol
    as-user salloc -Q --no-shell -N2
    for signal in TERM INT USR1; do
        rm -f asked sent log records
        PATH=$PWD/bin:$PATH start_srun --jobid "$(squeue -h -o %i)" -N2 "$RESTARTS" ./flaky
        await test -e asked
        kill -$signal "$srun_pid"
        touch sent
        finish_srun
        assert_verdict 3 "not restarting: srun got a signal"
        assert_attempts "[0,failed,null]"
    done
}
