# cluster: --proctrack cgroup
# Programs with no code for it resume by the two settings that docs/long-runs.md gives for them.
# shellcheck disable=SC2016,SC2034,SC2154
load recipes

# submit_unchanged ROW PROGRAM LAUNCHER...: the page's job, with the settings of that row of its table.
submit_unchanged() {
    local settings
    settings=$(awk -F '`' -v row="| $1" 'index($0, row) == 1 { print "checkpoint=" $2 ",resume=" $4 }' \
        "$CLUSTER/usr/share/doc/spank-idr-torch/docs/long-runs.md")
    from_docs long-runs.md job.sh
    cp "$2" train.py
    sed -i "s|checkpoint=.*}'|'$settings'|; s|python train.py|${*:3} train.py|" job.sh
    job=$(sbatch --parsable -o log job.sh)
}

survives_all_three() {
    await has_trained 1
    crash_on n2
    await has_trained 2
    touch cut
    await has_trained 3
    # The warning only makes the run ask for the new limit.
    reach_time_limit USR1 18
    assert_finished "[failed,restart]"{,} "[time-limit,requeue]" "[completed,null]"
}

@test "the Trainer under torchrun resumes after a crash, a kill in a save and a time limit" {
    submit_unchanged "Hugging Face" resume_trainer.py torchrun
    survives_all_three
    assert_has "passing over $PWD/out/checkpoint-"
}

@test "so does Lightning in Apptainer" {
    make_image
    submit_unchanged Lightning resume_lightning.py apptainer exec image python
    survives_all_three
}

@test "so does a loop with PyTorch's distributed checkpoint" {
    submit_unchanged "A loop" resume_dcp.py python
    survives_all_three
    assert_has "passing over $PWD/out/step-"
}

@test "a job that Lightning requeues is not requeued twice" {
    sed 's/auto_requeue=False//; s/nodes=2/nodes=1/' resume_lightning.py >train.py
    job=$(sbatch --parsable -o log --idr-torch=continue=1,report=train.jsonl --wrap "srun python train.py")
    await has_trained 1
    reach_time_limit USR1
    await hurried job_is_over "$job"
    assert_equal "$(records train.jsonl '[.reason, .next]')" '["time-limit","requeue"] [null,null]'
    assert_equal "$(job_field Restarts) $(echo hpc_*)" "1 hpc_ckpt_1.ckpt"
}
