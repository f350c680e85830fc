# cluster:
# cluster: --proctrack linuxproc
# Tasks that wait in the plugin must not outlive their step, whichever processes Slurm can find.
# shellcheck disable=SC2016,SC2154
load waits

@test "another plugin fails on one node in task_init or user_init" {
    for hook in task_init user_init; do
        HOOK=$hook start_waiting
        sabotage n3 $hook.fail
        release
        assert_others_end
        assert_once "n3 dropped out during the start-up"
        assert_no_harm
        rm log
    done
}

@test "scancel during the wait" {
    start_waiting
    user scancel --me
    assert_others_end
    assert_has CANCELLED
    assert_no_harm
}

@test "srun is killed during the wait" {
    start_waiting on -e 'errors.%N'
    # With its shepherd, which would cancel the step: the tasks must notice by themselves.
    kill -KILL "$(pgrep -P "$srun_pid")" "$srun_pid"
    assert_others_end
    output=$(cat errors.*)
    assert_once "n1: lost srun at 10.77.0.100"
    assert_once "n2: lost srun"
    release
    await eval '[[ -z $(squeue -hs) ]]'
    # Nobody is left to give the allocation back.
    user scancel --me
    assert_no_harm
}
