# cluster:
# one release
# checkpoint= at the time limit. These tests wait for real time, so they have a file of their own.
# shellcheck disable=SC2016,SC2154
load restarts

@test "the run outlives the warning, and leaves right after the last save that fits" {
    submit --open-mode=append "$RESUMES,continue=1" <<<"srun $LOOP --every 200 --finish-in 1"
    await has_lines 1 begins job.out
    # Saves come every 20 s, and the last safe moment is 15 s before the limit.
    await test -e ckpt-400
    scontrol update JobId="$job" EndTime=now+35
    warn_job
    await eval 'output=$(grep -v ^step job.out); [[ $(job_field JobState) == PENDING ]]'
    scontrol update JobId="$job" TimeLimit=60
    finish_job
    assert_once "continuation 1 of 1: requeueing the job, since the program has just saved"
    assert_equal "$(beginnings)" "0:0 1:400"
    assert_records '.steps.last > 400' true false
}

@test "a run that saves nothing is warned, and does not repeat its first day" {
    submit --open-mode=append "$RESUMES,continue=3" <<<"scontrol update JobId=\$SLURM_JOB_ID EndTime=now+36
        srun python3 -Sc 'import signal, sys, time; signal.signal(signal.SIGUSR1, lambda *_: sys.exit()); time.sleep(999)'"
    await has_lines 1 "half of the job's time" job.out
    warn_job
    finish_job
    assert_once "half of the job's time has passed, and checkpoint=ckpt-. has no match"
    assert_once "not restarting: the job's time ran out with no new match of checkpoint="
    assert_equal "$(job_field Restarts) $(job_field ExitCode)" "0 124:0"
}
