# cluster:
# one release
# The state folder holds records and journals. Its file system must never cost a step.
# shellcheck disable=SC2016,SC2154
load restarts

CRASHES_ONCE=(sh -c 'echo "attempt ${IDR_TORCH_ATTEMPT:-0}"; until [ -e go ]; do sleep 0.1; done
    [ "$IDR_TORCH_ATTEMPT" != 0 ]')

# mount_home OPTIONS. Only the login node sees the mount, so srun runs there.
mount_home() {
    mkdir -p state
    mount -t tmpfs -o "uid=$(id -u user),$1" none state
    at_exit umount -icl "$PWD/state"
    export XDG_STATE_HOME=$PWD/state
    as-user salloc -Q --no-shell
    job=$(squeue -h -o %i)
}

assert_costs_one_line() {
    touch go
    run srun --jobid "$job" --idr-torch=watch "${CRASHES_ONCE[@]}"
    assert_success
    assert_only "cannot be written ($1)"
    run srun --jobid "$job" --idr-torch=restarts=1 "${CRASHES_ONCE[@]}"
    assert_success
    assert_has "attempt 1"
    assert_once "cannot be written ($1)"
}

@test "a full home costs one line" {
    mount_home size=4k
    head -c 4096 /dev/zero >state/filler
    assert_costs_one_line "No space left on device"
}

@test "a read-only home costs one line" {
    mount_home ro
    assert_costs_one_line "Read-only file system"
}

@test "a home that does not answer costs a watched step one line" {
    mount_home rw
    start python3 -S "$HERE/hold_opens.py" state go
    await test -e go
    run srun --jobid "$job" --idr-torch=watch "${CRASHES_ONCE[@]}"
    assert_success
    assert_only "cannot be written (its file system does not answer)"
}

@test "a restart waits for no open in the home, and its record comes later" {
    mount_home rw
    start_srun --jobid "$job" --idr-torch=restarts=1 "${CRASHES_ONCE[@]}"
    await grep -qx "attempt 0" log
    start python3 -S "$HERE/hold_opens.py" state go
    await grep -qx "attempt 1" log
    kill "${started[1]}"
    finish_srun
    assert_success
    assert_equal "$(records state/idr-torch/records/* .outcome)" '"failed" "completed"'
}
