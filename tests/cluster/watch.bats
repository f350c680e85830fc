# cluster:
# The joints of watch. tests/cases has the verdicts and the timing, with no cluster.
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

FOUR=(-N2 --ntasks-per-node=2)

# only RANK PYTHON: that rank runs this, and the others sleep.
only() { printf 'import os, sys, time\nif os.environ["RANK"] != "%s": time.sleep(999)\n%s\n' "$@" >job.py; }

@test "one node, a heterogeneous step, labels, files and a terminal" {
    only 1 'raise KeyError("x")'
    line="failed first: KeyError: 'x' (exit 1); rank 0 followed"
    for options in -n2 "-n2 -l" "-n2 -o out.%t" "-n2 -u"; do
        # shellcheck disable=SC2086
        run srun $options --idr-torch=watch,grace=0 python3 job.py
        assert_verdict 1 "rank 1 on n1 $line"
    done
    grep -q "^KeyError" out.1
    run srun --idr-torch=watch,grace=0 -w n3 python3 job.py : -w n2 python3 job.py
    assert_verdict 1 "rank 1 on n2 $line"
    only 0 'assert all(map(os.isatty, (0, 1, 2))); raise KeyError("x")'
    await nothing_completes
    run user script -qec "srun -N2 --pty --idr-torch=watch,grace=0 python3 job.py" /dev/null </dev/null
    assert_verdict 1 "rank 0 on n1 failed first: KeyError: 'x' (exit 1); rank 1 followed"
}

@test "the others get their grace, and srun returns the culprit's code" {
    run srun -N2 --idr-torch=watch,grace=999 sh -c '[ $RANK = 1 ] || { echo $$ >pid; echo "no such file" >&2; exit 3; }
        until [ -s pid ] && ! [ -e /proc/$(cat pid) ]; do sleep 0.1; done; sleep 1; echo saved'
    assert_has saved
    assert_verdict 3 "rank 0 on n1 failed first: no such file (exit 3)"
    run srun --idr-torch=watch sh -c 'kill -SEGV $$'
    assert_verdict 139 "rank 0 on n1 failed: Segmentation fault (signal 11)"
}

@test "a rank that ignores SIGTERM is killed after KillWait" {
    run srun -N2 --idr-torch=watch,grace=0 sh -c \
        '[ $RANK = 1 ] || { trap "" TERM; touch ready; exec sleep 999; }; until [ -e ready ]; do sleep 0.1; done; exit 7'
    assert_verdict 7 "rank 1 on n2 failed first (exit 7); rank 0 followed"
}

@test "a stall is reported once, and stall-limit= ends the step" {
    run srun -n3 --idr-torch=watch,stall=2,stall-limit=5 sh -c '[ $RANK = 1 ] || exec sleep 999'
    groups="rank 1 on n1 has exited with 0; ranks 0,2 are sleeping (sleep)"
    assert_once "no progress for 2 s; $groups$"
    assert_verdict 1 "no progress for 5 s, so stall-limit= ended the step; $groups"
}

@test "a node whose slurmstepd dies is named" {
    start_srun "${FOUR[@]}" --idr-torch=watch,grace=2 python3 "$HERE/faulty.py" none
    await has_lines 4 ^up
    mapfile -t pids < <(pgrep --ns "$(cat "$CLUSTER"/nodes/n2/pid)" --nslist net -x 'slurmstepd|idr-torch-(watch|node)|python3')
    kill -KILL "${pids[@]}"
    finish_srun
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; ranks 0-1 followed"
}

@test "a healthy program cannot tell: bytes, input, terminals, descriptors, signals and PMI" {
    head -c 3000000 /dev/urandom >bytes
    cat >show.py <<-'EOF'
		import os, signal, socket
		print([os.isatty(fd) for fd in range(3)], len(os.listdir("/proc/self/fd")),
		      os.getpid() == int(os.environ["SLURM_TASK_PID"]), sorted(os.environ),
		      [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn"))])
		if "PMI_FD" in os.environ:
		    pmi = socket.socket(fileno=int(os.environ["PMI_FD"]))
		    pmi.send(b"cmd=init pmi_version=1 pmi_subversion=1\n")
		    print(pmi.recv(99))
		    pmi.send(b"cmd=finalize\n")
		    print(pmi.recv(99))
	EOF
    chmod 777 .
    mkfifo open
    for way in watch=off watch; do
        step=(srun "--idr-torch=$way")
        {
            "${step[@]}" sh -c 'cat; cat bytes >&2' <bytes 2>"err.$way" | cksum
            cksum <"err.$way"
            "${step[@]}" -o "both.$way.%t" sh -c 'for i in $(seq 500); do echo $i; echo e$i >&2; done'
            cksum <"both.$way.0"
            for option in --mpi=pmi2 --unbuffered; do "${step[@]}" $option python3 -S show.py; done
            # A pipe that never ends, since the terminal would echo an end of input at some moment.
            user script -qec "srun --pty --idr-torch=$way python3 -S show.py" /dev/null <>open
            "${step[@]}" -n2 sh -c '[ $RANK = 0 ] || { sleep 1; echo last; }'
            for code in 0 5; do "${step[@]}" sh -c "exit $code" 2>/dev/null && echo 0 || echo $?; done
        } >"$way" </dev/null
    done
    grep -q response_to_init watch
    assert_equal "$(head -n 2 watch | uniq)" "$(cksum <bytes)"
    diff watch=off watch
}

@test "a cancelled step blames no rank" {
    for cancel in 'scancel $job' 'scancel $job.0' 'scancel --signal=USR1 $job.0' 'kill $srun_pid'; do
        start_srun "${FOUR[@]}" --idr-torch=watch sh -c 'trap "exit 3" TERM; echo up; sleep 999 & wait'
        await has_lines 4 ^up
        job=$(squeue -h -o %i)
        eval "$cancel"
        finish_srun
        assert_lacks idr-torch:
        rm log
        await cluster_is_idle
    done
}

@test "a cut link to srun ends nothing" {
    for verdict in drop "reject with tcp reset"; do
        start_srun -N2 --idr-torch=watch,stall=0,stall-limit=3 sh -c \
            'echo up; until [ -e stop ]; do [ $RANK = 0 ] || echo; sleep 0.2; done'
        await has_lines 2 ^up
        nft "table inet t { chain c { type filter hook input priority 0;
            ip saddr 10.77.0.2 tcp dport $(our_port) $verdict; }; }"
        await eval '(($(wc -l <log) > 25))'
        touch stop
        finish_srun
        assert_silent
        calm
        rm log stop
    done
}

@test "memory is bounded whatever the program prints, and without watch nothing of ours stays" {
    run srun -o /dev/null --idr-torch=watch sh -c \
        'head -c 30000000 /dev/zero | tr "\0" x >&2; yes Traceback | head -n 200000 >&2
         ps -o user=,comm=,rss= -p $PPID >ours'
    assert_silent
    read -r owner name kib <ours
    assert_equal "$owner $name" "user idr-torch-watch"
    ((kib < 16000))
    run srun --idr-torch sh -c 'ps -o comm= -p $PPID; pgrep idr-torch || echo none'
    assert_lines slurmstepd none
}

@test "stacks shows each process's state where there is no reader, and leaves the step running" {
    start_srun -w n2 sh -c 'echo up; exec sleep 999' : -w n1 -n2 sh -c 'echo up; [ $SLURM_PROCID = 2 ] || exec sleep 999'
    await has_lines 3 ^up
    job=$(squeue -h -o %A | sort -n | head -n 1)
    run user idr-torch stacks "$job.0"
    assert_lines "rank 2 has exited" "ranks 0-1 on n[1-2] are sleeping (sleep)"
    assert_only "install py-spy or pystack"
    run user idr-torch stacks "$((job + 1))"
    assert_lines "rank 2 has exited" "ranks 0-1 on n[1-2] are sleeping (sleep)"
    run user idr-torch stacks "$job.7"
    assert_failure
    assert_only "runs no step 7"
    run user idr-torch stacks 99999
    assert_only "'99999' is not a running job of yours"
    kill -0 "$srun_pid"
}

@test "stacks finds a watched step where /proc hides other users' processes" {
    on n1 mount -t proc -o hidepid=2 proc /proc
    at_exit on n1 umount -l /proc
    start_srun --idr-torch=watch sh -c 'echo up; exec sleep 999'
    await has_lines 1 ^up
    run user idr-torch stacks "$(squeue -h -o %i)"
    assert_lines "rank 0 on n1 is sleeping (sleep)"
}

@test "stall-limit= alone ends a stall, but not a step whose output waits for its reader" {
    run srun --idr-torch=stall-limit=1 sleep 999
    assert_once "no progress for 1 s, so stall-limit= ended the step"
    run user bash -o pipefail -c 'srun --idr-torch=stall-limit=2 seq 9000000 | { sleep 8; tail -n 1; }'
    assert_lines 9000000
    assert_silent
}
