# cluster: --proctrack cgroup
# The recipes of docs/long-runs.md for Lightning and for Hugging Face's Trainer, as they stand there.
# shellcheck disable=SC2016,SC2154
load recipes

@test "Lightning resumes after a crash and after a time limit" {
    submit_recipe lightning.py
    survives_crash_and_time_limit USR1
}

@test "a job that Lightning requeues is not requeued twice" {
    submit_recipe lightning.py 's/auto_requeue=False//; s/nodes=[23]/nodes=1/; s/ntasks=2/ntasks=1/'
    await has_trained 1
    reach_time_limit USR1
    assert_finished "[time-limit,requeue]" "[completed,null]"
    assert_equal "$(job_field Restarts) $(echo hpc_*)" "1 hpc_ckpt_1.ckpt"
}

@test "the Trainer resumes after a crash and after a time limit" {
    submit_recipe trainer.py 's/limit=2/&, use_cpu=True, ddp_backend="gloo", disable_tqdm=True/'
    survives_crash_and_time_limit USR1
}
