# cluster: --proctrack pgid
# cluster: --proctrack linuxproc
# cluster: --proctrack cgroup
# Each proctrack plugin signals other processes.
# shellcheck disable=SC2016,SC2154
load helpers

@test "each signal arrives once" {
    start_srun -N2 --idr-torch=watch python3 -S "$HERE/signals.py"
    await has_lines 2 ^up
    user scancel --signal=USR1 "$(squeue -hs -o %i)"
    finish_srun
    assert_lines up up "again: None" "again: None"
    assert_silent
}

@test "a signal to the task's pid reaches the program" {
    for signal in TERM USR2 HUP; do
        start_srun --idr-torch=watch sh -c "trap 'echo got; exit 0' $signal; echo up; while :; do sleep 0.1; done"
        await has_lines 1 ^up
        kill -$signal "$(pgrep -x idr-torch-watch)"
        finish_srun
        assert_lines up got
        rm log
    done
}
