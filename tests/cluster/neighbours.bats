# cluster:
# What a job's user, or another user of the node, can do to us and to root.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

other() { setpriv --reuid 64078 --regid 64078 --clear-groups "$@"; }

@test "a lingering link does not keep the node" {
    start_srun --idr-torch=watch sh -c 'echo up; until [ -e go ]; do sleep 0.1; done'
    await has_lines 1 ^up
    port=$(our_port)
    # The watcher's user could do this. Nothing more is acknowledged, so a close() would wait in full.
    python3 -Sc '
import ctypes, os, socket, struct, sys
pid = int(sys.argv[1])
for fd in os.listdir(f"/proc/{pid}/fd"):
    if os.readlink(f"/proc/{pid}/fd/{fd}").startswith("socket:"):
        link = socket.socket(fileno=ctypes.CDLL(None).syscall(438, os.pidfd_open(pid), int(fd), 0))
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 9999))' "$(pgrep -x idr-torch-node)"
    block n1 "tcp sport $port drop"
    touch go
    await cluster_is_idle
    await eval '! pgrep -x slurmstepd >/dev/null'
}

@test "another user's hold and tag have no effect" {
    submit -N2 "$RESTARTS" <<-'EOF'
		until [ -e bound ]; do sleep 0.1; done
		srun bash -c '[ $IDR_TORCH_ATTEMPT = 0 ] || { echo again; exec sleep 999; }
		    ulimit -Sx >tag.$RANK; until [ -e tagged ]; do sleep 0.1; done; exit 1'
	EOF
    LOG=names start on n1 setpriv --reuid 64078 python3 -Suc '
import signal, socket, sys
held = [socket.socket(socket.AF_UNIX) for _ in range(300)]
for number, one in enumerate(held):
    one.bind("\0idr-torch-hold.%s.%s%d" % (sys.argv[1], ["", "l", "k"][number % 3], number // 3))
    one.listen()
print("ready")
signal.pause()' "$job"
    await grep -qs ready names
    touch bound
    await test -s tag.0
    LOG=tagged start setpriv --reuid 64078 prlimit --locks="$(<tag.0):" sleep 999
    await has_lines 2 ^again job.out
    user scancel "$job"
    finish_job
    assert_lacks "does not die"
    assert_records '[.outcome, .left_out]' "[failed,]" "[cancelled,]"
}

@test "the site's record is the user's own file, closed to others, and follows no link of theirs" {
    mkdir -m 1777 site
    plugstack "watch report=$PWD/site/{user}.jsonl"
    as-user touch precious
    other ln -s "$PWD/precious" site/user.jsonl
    for trap in link file; do
        run srun --idr-torch true
        assert_success
        assert_only "site/user.jsonl belongs to another user"
        [[ ! -s site/user.jsonl ]]
        rm site/user.jsonl
        [[ $trap == file ]] || other sh -c 'umask 0; : >site/user.jsonl'
    done
    for mode in new 644; do
        [[ $mode == new ]] || chmod $mode site/user.jsonl
        run srun --idr-torch true
        assert_silent
        assert_equal "$(stat -c '%U %a' site/user.jsonl)" "user 600"
    done
}

@test "a step in the background ends with its script, and has a record" {
    batch <<-'EOF'
		srun --idr-torch=watch,report=records sh -c 'touch up; exec sleep 999' &
		until [ -e up ]; do sleep 0.1; done
	EOF
    assert_records '[.outcome, .rule]' "[cancelled,cancelled]"
}

@test "a requeue before the script's first srun uses up no continuation" {
    submit --idr-torch=continue=1 <<-'EOF'
		[[ $SLURM_RESTART_COUNT ]] || { scontrol requeue "$SLURM_JOB_ID"; sleep 999; }
		srun bash -c '((SLURM_RESTART_COUNT < 2)) || exit 0; trap "exit 0" USR1; echo up; sleep 999 & wait'
	EOF
    await hurried grep -qs ^up job.out
    warn_job
    finish_job
    assert_ended COMPLETED 0 2
}
