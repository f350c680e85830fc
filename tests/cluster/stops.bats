# cluster: --proctrack cgroup
# A person's cancel is never followed by a restart or a requeue, and a suspension is no cancel.
# shellcheck disable=SC2016,SC2034,SC2154
load restarts

RUN=--idr-torch=restarts=3,continue=3,grace=999,report=records

assert_stopped() {
    finish_job
    assert_equal "$(job_field Restarts) $(records records .reason | tr -d '"')" "0 $*"
    assert_no_state
    rm records
}

@test "while the ranks run, however they take it" {
    # Each rank turns a signal into an error of its own, as a careless handler does.
    cat >task <<-'EOF'
		trap 'echo "RuntimeError: interrupted" >&2; exit 1' TERM INT
		echo up
		sleep 999 & wait
	EOF
    for cancel in 'scancel $job' 'scancel $job.0' 'scancel --signal=TERM $job.0' 'pkill -u user -x idr-torch'; do
        submit -N2 --time=3 "$RUN" <<<"srun sh task"
        await has_lines 2 ^up job.out
        eval "$cancel"
        assert_stopped cancelled
    done
}

@test "after one rank has failed, and after the time limit's warning" {
    submit -N2 "$RUN" <<<"srun sh -c './flaky && exec sleep 999'"
    await grep -qs "task 1: Exited" job.out
    user scancel "$job.0"
    assert_stopped cancelled
    assert_once "not restarting: the step was killed, and no failure explains it"
    for target in '$job' '$job.0'; do
        submit -N2 --time=3 "$RUN" <<<"srun bash -c 'trap \"echo saving\" USR1; echo up; while :; do sleep 0.1; done'"
        await has_lines 2 ^up job.out
        user scancel --signal=USR1 "$job"
        await has_lines 2 ^saving job.out
        eval "user scancel $target"
        assert_stopped cancelled
    done
}

@test "in the wait between two attempts" {
    for target in '$job' '$job.2'; do
        ATTEMPTS='*' ERROR="HTTPError: HTTP Error 429" submit -N2 "$RUN" <<<"srun ./flaky"
        await grep -qs "after a wait of 10 s" job.out
        await waiting_are 2
        eval "user scancel $target"
        assert_stopped null null cancelled
    done
}

@test "while the parent asks Slurm what to do" {
    in_path scontrol <<-'EOF'
		[[ $* == *"show step"* ]] || exec "$real" "$@"
		touch asked
		until [ -e sent ]; do sleep 0.1; done
		exec "$real" "$@"
	EOF
    as-user salloc -Q --no-shell -N2
    for signal in TERM INT; do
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

@test "Ctrl-C twice, and not once" {
    as-user salloc -Q --no-shell -N2
    start_srun --jobid "$(squeue -h -o %i)" -N2 --quit-on-interrupt "$RESTARTS" sh -c 'echo up; exec sleep 999'
    await has_lines 2 ^up
    kill -INT "$srun_pid"
    finish_srun
    assert_equal "$status $(records records '[.outcome, .reason]')" '130 ["cancelled","cancelled"]'
    rm log records
    start_srun --jobid "$(squeue -h -o %i)" -N2 "$RESTARTS" sh -c 'echo up; until [ -e go ]; do sleep 0.1; done; sleep 1; ./flaky'
    await has_lines 2 ^up
    kill -INT "$srun_pid"
    await grep -q "interrupt (one more" log
    touch go
    finish_srun
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}

@test "a run that is suspended for longer than its stall-limit= goes on" {
    submit -N2 "$RESTARTS,stall=4,stall-limit=4" <<<"srun sh -c 'echo up; until [ -e stop ]; do echo; sleep 0.2; done'"
    await has_lines 2 ^up job.out
    scontrol suspend "$job"
    began=$SECONDS
    await eval '((SECONDS > began + 9))'
    lines_before=$(wc -l <job.out)
    scontrol resume "$job"
    await eval '(($(wc -l <job.out) > lines_before + 20))'
    touch stop
    finish_job
    assert_lacks idr-torch:
    assert_attempts "[0,completed,null]"
}
