# cluster:
# shellcheck disable=SC2016,SC2154
load waits

@test "another plugin fails on one node in init, so that ours never runs there" {
    HOOK=init start_waiting
    sabotage n3 init.fail
    release
    assert_others_end
    assert_once "no check-in will come from n3: another plugin failed there"
    assert_no_harm
}

@test "another plugin fails in one task of a step on one node" {
    sabotage n1 task1.fail
    run srun -n3 --idr-torch "${TRACE[@]}"
    assert_once "n1: a task ended during the start-up"
    assert_no_harm
}

@test "the task that checks in dies" {
    start_waiting
    kill -KILL "$(waiting n2 | head -n 1)"
    assert_others_end
    assert_once "n2 dropped out during the start-up"
    assert_no_harm
}

@test "a waiting node's slurmstepd is killed" {
    start_waiting
    kill -KILL "$(ps -o ppid= -p "$(waiting n2 | head -n 1)" | xargs)"
    assert_others_end
    assert_once "n2: slurmstepd died during the start-up"
    assert_no_harm
}

@test "a late node's slurmstepd is killed" {
    HOOK=user_init start_waiting
    await test -s "$CLUSTER"/nodes/n3/user_init.held
    kill -KILL "$(cat "$CLUSTER"/nodes/n3/user_init.held)"
    assert_others_end
    assert_once "n3 dropped out during the start-up"
    assert_no_harm
}

@test "a late node is named after 30 s, and the step succeeds when it comes" {
    sabotage n3 init.hold
    began=$SECONDS
    start_srun -N3 --idr-torch "$PROBE"
    await grep -q "still waiting" log
    ((SECONDS - began >= 30))
    release
    finish_srun
    assert_once "still waiting for n3 after 30 s"
    assert_world "10.77.0.1 n1:0 n2:1 n3:2"
}

@test "a late node fails the step at timeout=" {
    start_waiting timeout=8
    finish_srun
    assert_once "n3 did not check in within timeout=8"
    assert_no_harm
}

@test "a late task fails a step on one node at timeout=" {
    sabotage n1 task1.hold
    start_srun -K -n3 --idr-torch=timeout=1 "${TRACE[@]}"
    finish_srun
    assert_once "n1: some tasks did not start within timeout=1"
    assert_no_harm
}

@test "Ctrl-C during the wait" {
    start_waiting on --quit-on-interrupt
    kill -INT "$srun_pid"
    assert_others_end
    assert_has "sending Ctrl-C"
    assert_no_harm
}

@test "srun is stopped during the wait" {
    start_waiting timeout=8 -e 'errors.%N'
    stop_processes "$srun_pid"
    await waiting_are 0
    output=$(cat errors.*)
    assert_once "n1: srun gave no answer within timeout=8; see that srun is not stopped"
    kill -CONT "$srun_pid"
    finish_srun
    assert_no_harm
}
