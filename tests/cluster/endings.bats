# cluster: --proctrack cgroup
# A job says COMPLETED only when its training has finished.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

CONTINUE=(--open-mode=append "--idr-torch=continue=1,report=records")
assert_story() { assert_records '[.outcome, .reason, .next]' "$@"; }
FINISHED="[completed,null,null]"

@test "at the warning a wrapper dies once its program has saved, and the job goes on" {
    submit "${CONTINUE[@]}" <<<"srun bash -c '$LOOP --handle USR1 --finish-in 1; echo published \$IDR_TORCH_ATTEMPT'"
    await has_lines 1 begins job.out
    warn_job
    finish_job
    assert_equal "$(grep '^saved\|^published' job.out | xargs)" "saved published 1"
    assert_story "[cancelled,time-limit,requeue]" "$FINISHED"
}

@test "a program that leaves with 0 at a person's signal is stopped, and one that ignores the warning finishes" {
    for signal in USR1 TERM; do
        submit --time=60 "${CONTINUE[@]}" <<<"srun $LOOP --handle $signal"
        await has_lines 1 begins job.out
        user scancel --signal=$signal "$job"
        finish_job
        assert_ended FAILED 124 0
    done
    submit "$RESTARTS" <<<"srun sh -c 'trap \"\" USR1; echo up; until [ -e go ]; do sleep 0.1; done'"
    await has_lines 1 ^up job.out
    warn_job
    touch go
    finish_job
    assert_ended COMPLETED 0 0
    assert_story "[cancelled,stopped,null]"{,} "$FINISHED"
}

@test "an exit with 0 near the limit is requeued, unless the last step is the total or no continuation is left" {
    # The program moves the limit so close that it has run for over half of the job's time.
    echo 'sleep 8; scontrol update JobId=$SLURM_JOB_ID EndTime=now+5; echo step 1/100; echo step $1/100' >timer
    submit "${CONTINUE[@]}" -o whole.out <<<"srun sh timer 100"
    whole=$job
    submit "${CONTINUE[@]}" <<<"srun sh timer 85"
    await eval '[[ $(job_field JobState) == PENDING ]]'
    scontrol update JobId="$job" TimeLimit=60
    finish_job
    assert_once "continuation 1 of 1: requeueing the job, since the program has left with 0 near the time limit"
    assert_once "so a timer of its own may have ended it early; there is no continuation to find out"
    assert_ended COMPLETED 0 1
    job=$whole assert_ended COMPLETED 0 0
}

@test "--signal=B:TERM reaches the ranks where the script has become srun" {
    submit "${CONTINUE[@]}" --time=2 <<<"exec srun $LOOP --handle TERM --finish-in 1"
    await has_lines 1 begins job.out
    signal_as_slurm TERM --batch
    finish_job
    has_lines 1 ^saved job.out
    assert_story "[cancelled,time-limit,requeue]" "$FINISHED"
}

@test "a run that needs a requeue has the others save, and does not idle beside a server" {
    ERROR=$ECC submit -N2 -x unlisted --open-mode=append "$RESTARTS" <<-EOF
		if [[ -z \$SLURM_RESTART_COUNT ]]; then
		    srun -N1 -n1 --overlap $LOOP &
		    srun -N1 -n1 --overlap $LOOP --handle USR1 &
		    until [[ \$(grep -c begins job.out) == 2 ]]; do sleep 0.1; done
		fi
		srun --overlap ./flaky
	EOF
    finish_job
    assert_ended COMPLETED 0 1
    has_lines 1 ^saved job.out
    assert_equal "$(records records '.next' | tr -d '"')" "requeue requeue requeue null"
}

@test "the same error at a later step is restarted, and one that all ranks have counts against no node" {
    batch "$RESTARTS" <<<"srun sh -c 'from=\$(ls -v ckpt-* 2>/dev/null | tail -n 1)
        exec $LOOP --steps 30 --every 10 --raise-at 12 24 \${from:+--resume \$from}'"
    assert_attempts "[0,failed,restart]" "[1,failed,restart]" "[2,completed,null]"
    submit -N3 "$RESTARTS" <<<"srun -N2 -n2 python3 -Sc 'import os, time
time.sleep(0.3 * int(os.environ[\"RANK\"]))
open(\"shard_%s.bin\" % os.environ[\"RANK\"])'"
    finish_job
    assert_once "not restarting: the program has failed twice in a row with the same error"
    assert_lacks spare
}

@test "Ctrl-C acts while Slurm does not answer" {
    as-user salloc -Q --no-shell
    in_path squeue <<<'touch asked; exec sleep 999'
    start as-user env --default-signal PATH="$PWD/bin:$PATH" srun --jobid "$(squeue -h -o %i)" --idr-torch=restarts=1 true
    srun_pid=$!
    await test -e asked
    kill -INT "$srun_pid"
    # The call itself would be given up after 30 s.
    HANG_SECONDS=20 finish_srun
    assert_failure
}

@test "the verdict that comes just before Slurm's kill does not cut a save" {
    as-user salloc -Q --no-shell
    job=$(squeue -h -o %i)
    start_srun --jobid "$job" "$RESTARTS" sh -c 'trap "touch saving" TERM; touch began
        until [ -e go ]; do sleep 0.1; done; touch saved'
    await test -e began
    user scancel --signal=TERM "$job.0"
    await test -e saving
    # slurmd and srun would each kill the rank after KillWait, so both stand still.
    killers=("$(<"$CLUSTER/nodes/n1/pid")" "$(pgrep -P "$srun_pid" -x srun)")
    at_exit kill -CONT "${killers[@]}"
    stop_processes "${killers[@]}"
    user scancel "$job"
    kill -TERM "$srun_pid"
    await test -s records
    assert_equal "$(our_connections | wc -l)" 1
    touch go
    await test -e saved
}
