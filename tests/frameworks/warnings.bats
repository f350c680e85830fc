# cluster: --proctrack cgroup
# cluster:
# The manual's recipe saves at the warning and resumes, however its task is started.
# shellcheck disable=SC2016,SC2034,SC2154
load recipes

# saves_and_resumes COMMAND: that takes the place of "python train.py".
saves_and_resumes() {
    from_docs long-runs.md wrapper.sh
    submit_recipe plain.py "s|python train.py|$1|; s/^\( *\)torch.save/\1stop and __import__('time').sleep(1); torch.save/"
    await grep -qs "^step 3" log
    reach_time_limit USR1
    assert_finished "[time-limit,requeue]" "[completed,null]"
    assert_equal "$(awk '/^resumes/ { lost = last - $3 } /^step/ { last = $2 } END { print lost }' log)" 0
}

@test "as python" { saves_and_resumes "python train.py"; }
@test "behind a wrapper without exec" { saves_and_resumes "bash wrapper.sh"; }
@test "under torchrun" { saves_and_resumes "torchrun --nproc-per-node=1 train.py"; }
