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

# The home hangs from "kill -USR1 $hang" until "kill $hang".
mount_home_that_can_hang() {
    mount_home rw
    start python3 -S "$HERE/hang_mount.py" state
    hang=${started[-1]}
    await test -e watching
}

@test "a home that does not answer costs a watched step one line" {
    mount_home_that_can_hang
    kill -USR1 "$hang"
    await test -e go
    run srun --jobid "$job" --idr-torch=watch "${CRASHES_ONCE[@]}"
    assert_success
    assert_only "cannot be written (its file system does not answer)"
}

@test "a restart does not wait for a home that hangs, and its record comes later" {
    mount_home_that_can_hang
    start_srun --jobid "$job" --idr-torch=restarts=1 "${CRASHES_ONCE[@]}"
    await grep -qx "attempt 0" log
    kill -USR1 "$hang"
    await grep -qx "attempt 1" log
    kill "$hang"
    finish_srun
    assert_success
    assert_lacks "cannot be written"
    assert_equal "$(records state/idr-torch/records/* .outcome)" '"failed" "completed"'
    assert_equal "$(ls state/idr-torch/restarts)" ""
}

@test "a home that hangs for good in mid-run costs the run one line" {
    mount_home_that_can_hang
    start_srun --jobid "$job" --idr-torch=restarts=1,report=records "${CRASHES_ONCE[@]}"
    await grep -qx "attempt 0" log
    kill -USR1 "$hang"
    finish_srun
    assert_success
    assert_once "cannot be written (its file system does not answer)"
    assert_equal "$(records records .outcome)" '"failed" "completed"'
}
