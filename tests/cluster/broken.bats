# cluster: --proctrack cgroup
# Broken steps, which watch must end and explain.
# shellcheck disable=SC2016,SC2154
load helpers

# Rank 1 raises. The others see it go, and fail as Gloo's do, in a moment or after $DELAY seconds.
populate() {
    cat >ring.py <<-'EOF'
		import os, socket, sys, time
		rank = int(os.environ["RANK"])
		port = int(os.environ["MASTER_PORT"])
		if rank == 1:
		    server = socket.create_server(("", port + 1000))
		    for link in [server.accept()[0] for _ in range(int(os.environ["WORLD_SIZE"]) - 1)]:
		        link.close()
		    raise ValueError("bad shard 17")
		while (link := socket.socket()).connect_ex(("n2", port + 1000)):
		    time.sleep(0.05)
		link.recv(1)
		time.sleep(float(os.environ.get("DELAY", 0)))
		raise RuntimeError("Connection closed by peer")
	EOF
}
BLAME="rank 1 on n2 failed first: ValueError: bad shard 17 (exit 1); ranks 0,2 followed"

@test "a rank that dies with its supervisor is named, and the step is ended" {
    run srun -N2 -n4 --idr-torch=watch,grace=1 sh -c \
        'touch up.$RANK; [ $RANK = 3 ] || exec sleep 99; until [ -e up.0 -a -e up.1 -a -e up.2 ]; do sleep 0.1; done; kill -9 0'
    assert_verdict 137 "rank 3 on n2 failed first: Killed (signal 9); ranks 0-2 followed"
}

@test "a rank that fails while it handles scancel's SIGTERM is named" {
    cat >job.py <<-'EOF'
		import os, signal, time
		def save(*_):
		    if os.environ["RANK"] == "1":
		        time.sleep(1)
		        raise OSError("disk quota exceeded")
		    os._exit(0)
		signal.signal(signal.SIGTERM, save)
		print("up\n", end="", flush=True)
		time.sleep(99)
	EOF
    start_srun -N2 --idr-torch=watch python3 -S job.py
    await has_lines 2 ^up
    user scancel --signal=TERM "$(squeue -hs -o %i)"
    finish_srun
    assert_verdict 1 "rank 1 on n2 failed first: OSError: disk quota exceeded (exit 1)"
}

@test "under -K a follower may exit before the culprit" {
    run srun -K -N3 --idr-torch=watch sh -c 'python3 -S ring.py; [ $RANK != 1 ] || sleep 9; exit 1'
    assert_once "rank 1 on n2 failed first: ValueError: bad shard 17"
    assert_equal "$status" 1
}

@test "a hang is ended though a thread spins, the main thread polls and a child logs" {
    cat >job.py <<-'EOF'
		import hashlib, subprocess, sys, threading, time
		def spin():
		    while True:
		        hashlib.pbkdf2_hmac("sha1", b"", b"", 10**8)
		def chatter():
		    while True:
		        print("temperature 61")
		        time.sleep(0.5)
		print("loss 1")
		if sys.argv[1] == "polls":
		    threading.Thread(target=spin).start()
		elif sys.argv[1] == "logs":
		    subprocess.Popen("while sleep 1; do echo 1 >>metrics; done", shell=True)
		else:
		    threading.Thread(target=chatter).start()
		while True:
		    time.sleep(0.001)
	EOF
    stalls=--idr-torch=watch,stall-limit=3
    LOG=polls start_srun $stalls nice python3 -S job.py polls
    LOG=logs start_srun $stalls python3 -S job.py logs
    LOG=chatters start_srun $stalls,progress=loss python3 -S job.py chatters
    LOG=files start_srun -N2 -o out.%t $stalls,progress=loss python3 -S job.py chatters
    for pid in "${started[@]}"; do await is_over "$pid"; done
    for name in polls logs chatters files; do
        output=$(<$name)
        assert_once "no progress for 3 s, so stall-limit= ended the step"
    done
}

@test "progress= counts from its first line on, also in files" {
    run srun -N2 -o out.%t --idr-torch=progress=loss,stall-limit=3 sh -c \
        '[ $RANK = 1 ] || exec sleep 9; for word in $(seq 16) $(seq -f loss%g 16); do echo $word; sleep 0.3; done'
    assert_silent
}

@test "a rank that raised and cannot exit is a stall, whose report quotes its exception" {
    run srun -N2 --idr-torch=stall-limit=3,watch python3 -Sc 'import os, threading, time
threading.Thread(target=time.sleep, args=[99]).start()
assert os.environ["RANK"] == "0", "stuck"'
    assert_once "stall-limit= ended the step; rank 1 on n2 .*AssertionError: stuck"
    assert_once "install py-spy or pystack"
}

@test "200 silent tasks on one node are reported" {
    run srun -O -n200 -N1 --idr-torch=watch,stall-limit=2 sleep 140
    assert_verdict 143 "no progress for 2 s, so stall-limit= ended the step; ranks 0-199 are sleeping (sleep)"
}

@test "the error is read on either stream, and its absence is said" {
    run srun -N3 --idr-torch=watch sh -c 'exec python3 -S ring.py 2>&1'
    assert_verdict 1 "$BLAME"
    DELAY=2 run srun -N3 --idr-torch=watch sh -c 'exec python3 -S ring.py >log.$RANK 2>&1'
    assert_once "use srun -o log.%t"
    assert_once "rank 1 on n2 failed first (exit 1), [0-9.]* s before the others"
    run srun -N3 --idr-torch=watch -o out.%t python3 -S ring.py
    assert_verdict 1 "$BLAME"
    assert_once '  | File .*ring.py", line 8'
    assert_once "  ranks 0,2 on n\[1,3\]: exit 1 at [0-9:]*: RuntimeError: Connection closed by peer$"
}

@test "ordinary output is no cause, a shell's error is, and time stamps do not tell errors apart" {
    run srun -N2 --idr-torch=watch sh -c '[ $RANK = 0 ] || exit 7; echo INFO loading data >&2; sleep 2; exit 1'
    assert_once "rank 1 on n2 failed first (exit 7)"
    assert_equal "$status" 7
    run srun -N2 --idr-torch=watch sh -c '[ $RANK = 0 ] || { echo "curl: Connection refused" >&2; exit 7; }'
    assert_verdict 7 "rank 1 on n2 failed first: curl: Connection refused (exit 7)"
    run srun -N4 --idr-torch=watch sh -c 'date "+%F %T,%3N ERROR no such dataset" >&2; exit 2'
    assert_verdict 2 "all 4 ranks failed alike: no such dataset (exit 2)"
}

@test "report= gets a line for each step, in the user's file and the site's" {
    chmod 777 .
    plugstack "report=$PWD/site.{user}"
    run srun -N3 '--idr-torch=report=mine.{job_id}' python3 -S ring.py
    assert_verdict 1 "$BLAME"
    assert_equal "$(records mine.* '[.outcome, .exit_code, .ranks, .nodes, .cause, .kind, .next, (.groups | length)]')" \
        '["failed",1,[1],"n2","ValueError: bad shard 17","program",null,2]'
    assert_equal "$(jq -r .verdict mine.*) $(stat -c %U mine.*)" "$BLAME user"
    jq -r '.start, .end' mine.* | date -f - >/dev/null
    run srun --idr-torch=watch true
    assert_silent
    assert_equal "$(records site.user .outcome)" '"failed" "completed"'
    from_docs watch.md blamed.sh
    assert_equal "$(sh blamed.sh site.user | xargs)" "1 n2"
}

@test "a report= that cannot be written stops a user's step at once, and never the site's" {
    run srun --idr-torch=report=/proc/none/x "${TRACE[@]}"
    assert_only "/proc/none/x"
    assert_no_harm
    plugstack report=/proc/none/x
    run srun --idr-torch=watch true
    assert_success
    assert_only "/proc/none/x"
}

@test "stall-limit= without watch gets a notice" {
    run srun --idr-torch=stall-limit=5 true
    assert_success
    assert_only "stall-limit="
}
