# cluster: --proctrack cgroup
# The recipes of docs/long-runs.md for plain PyTorch and for submitit, as they stand there.
# shellcheck disable=SC2016,SC2034,SC2154
load recipes

@test "plain PyTorch survives crashes, a bad node, preemption and its time limit" {
    submit_recipe plain.py
    for attempt in 1 2; do
        await has_trained $attempt
        crash_on n2
    done
    await has_trained 3
    preempt n1
    await hurried has_trained 4
    reach_time_limit USR1
    assert_finished "[failed,restart]"{,} "[preempted,requeue]" "[time-limit,requeue]" "[completed,null]"
    assert_once "restart 2 of 5, with the spare n3 in place of n2"
    # A warning loses no step.
    assert_equal "$(awk '/^resumes/ { print $3 - last } /^step/ { last = $2 }' log | tail -n 2 | xargs)" "0 0"
    run idr-torch history train.jsonl
    assert_has "completed after"
}

@test "submitit returns the result, whether it requeues the job or we do" {
    # It takes a signal for the time limit, and gives up, only if the limit that it knows is near.
    for minutes in 1440 10; do
        rm -rf logs log saved.* steps train.jsonl result
        from_docs long-runs.md submit.py
        sed -i "s/1440/$minutes/" submit.py
        touch train.py
        LOG=result start as-user python submit.py
        await eval '[[ $(squeue -h) ]]'
        job=$(squeue -h -o %i)
        ln -s "logs/${job}_0_log.out" log
        survives_crash_and_time_limit USR2
        await grep -qx "\['trained', 'trained'\]" result
    done
}
