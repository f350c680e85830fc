# cluster:
# idr-torch stop and restart, from the login node, as an ordinary user.
# shellcheck disable=SC2016,SC2154
load restarts

SETTINGS=--idr-torch=restarts=1,report=records
assert_story() { assert_records '[.attempt, .outcome, .reason, .next]' "$@"; }

@test "restart uses up nothing, and stop ends the run as unfinished, also where no home is shared" {
    XDG_STATE_HOME=/proc/none submit -N2 $SETTINGS <<<"srun bash -c '$LOOP --handle USR1 TERM; touch published'"
    for attempt in 0 1; do
        await has_lines 2 "^attempt $attempt begins" job.out
        run user idr-torch restart "$job"
        assert_success
        assert_has "the ranks got SIGUSR1, and have ten minutes to save; then it starts again"
    done
    await has_lines 2 "^attempt 2 begins" job.out
    run user idr-torch stop "$job"
    assert_has "then the run ends as unfinished"
    finish_job
    assert_ended FAILED 124 0
    assert_story "[0,cancelled,stopped,"{restart,restart,null}"]"
    assert_equal "$(grep -c ^saved job.out) $(echo publishe*)" "3 publishe*"
}

@test "a run with no way to save is refused, and --now ends one element of an array" {
    submit --array=1-2 -o %a.out $SETTINGS <<<"srun $LOOP"
    await has_lines 1 begins 1.out
    await has_lines 1 begins 2.out
    run user idr-torch stop "${job}_1"
    assert_failure
    assert_only "has no way to save: its ranks handle neither SIGUSR1 nor SIGTERM, and it has no checkpoint=; add --now"
    user idr-torch stop --now "${job}_1.0"
    await eval '[[ $(squeue -h -o %i) == "$job"_2 ]]'
    assert_records '[.array, .reason, .exit_code]' "[${job}_1,stopped,124]"
}

@test "with no handler, stop waits for the next save" {
    submit "$SETTINGS,checkpoint=ckpt-*" <<<"srun $LOOP --every 60"
    await has_lines 1 begins job.out
    run user idr-torch stop "$job"
    assert_has "waiting for its next save under checkpoint="
    finish_job
    assert_ended FAILED 124 0
    assert_equal "$(tail -qc 5 ckpt-* | sed 's/whole//g') $(records records '.saved_at != null')" " true"
}

@test "both work during a back-off" {
    submit --idr-torch=restarts=9,report=records <<<'srun sh -c "echo Error \$IDR_TORCH_ATTEMPT >&2; exit 1"'
    await has_lines 1 "after a wait of 10 s" job.out
    run user idr-torch restart "$job"
    assert_has "no program runs just now, so it starts again at once"
    await has_lines 2 "after a wait of" job.out
    user idr-torch stop "$job"
    finish_job
    assert_ended FAILED 124 0
    assert_records .attempt 0 1 2 2 3 4
    assert_lacks "dropped out"
}

@test "a cancel wins over a restart" {
    submit $SETTINGS <<<"srun bash -c 'trap \"echo saving\" USR1; echo up; while :; do sleep 0.1; done'"
    await has_lines 1 ^up job.out
    user idr-torch restart "$job"
    await has_lines 1 ^saving job.out
    user scancel "$job.0"
    finish_job
    assert_story "[0,cancelled,cancelled,null]"
}

@test "another user's job, a plain step and an ended job each get one line" {
    submit <<<"srun --idr-torch=watch sh -c 'echo up; sleep 999'"
    await has_lines 1 ^up job.out
    run user idr-torch stop "$job"
    assert_failure
    assert_only "is no run, since it has none of restarts=, continue= and checkpoint=; use scancel"
    run user idr-torch restart "$job.7"
    assert_only "$job.7 is not the present step of a run"
    run idr-torch stop "$job"
    assert_only "'$job' is no job of yours that runs or waits"
    user scancel "$job"
    finish_job
    run user idr-torch restart "$job"
    assert_only "'$job' is no job of yours that runs or waits"
}

@test "a run under salloc is reached on its own host" {
    as-user salloc -Q --no-shell
    start_srun --jobid "$(squeue -h -o %i)" $SETTINGS python3 -S "$HERE/loop.py" --handle TERM
    await has_lines 1 begins
    assert_equal "$(user idr-torch status --json | jq -c '[.[].steps[].run != null]')" "[true]"
    run user idr-torch stop "$(squeue -h -o %i)"
    assert_has "the ranks got SIGTERM"
    finish_srun
    assert_equal "$status" 124
}
