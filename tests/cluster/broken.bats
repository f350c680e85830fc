# cluster: --proctrack cgroup
# Broken steps, which watch must end and explain.
# shellcheck disable=SC2016,SC2154
load helpers

# Rank 1 raises. The others see it go, and fail as Gloo's do.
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
		raise RuntimeError("Connection closed by peer")
	EOF
}
BLAME="rank 1 on n2 failed first: ValueError: bad shard 17 (exit 1); ranks 0,2 followed"

@test "a rank that dies with its supervisor is named, and the step is ended" {
    run srun -N2 -n4 --idr-torch=watch,grace=1 sh -c \
        'touch up.$RANK; [ $RANK = 3 ] || exec sleep 999; until [ -e up.0 -a -e up.1 -a -e up.2 ]; do sleep 0.1; done; kill -9 0'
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
		time.sleep(999)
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
		print("loss 1\nloss 2")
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

@test "a single match of progress= does not arm the limit, also in files" {
    run srun -N2 -o out.%t --idr-torch=progress=step,stall-limit=5 sh -c \
        'echo max_steps=1000; [ $RANK = 1 ] || exit 0; for i in $(seq 35); do echo loading; sleep 0.2; done'
    assert_silent
}

@test "100 silent tasks on one node are reported" {
    run srun -O -n100 -N1 --idr-torch=watch,stall-limit=2 sleep 999
    assert_verdict 143 "no progress for 2 s, so stall-limit= ended the step; ranks 0-99 are sleeping (sleep)"
}

@test "the error is read on either stream, and its absence is said" {
    run srun -N3 --idr-torch=watch sh -c 'exec python3 -S ring.py 2>&1'
    assert_verdict 1 "$BLAME"
    run srun -N3 --idr-torch=watch sh -c 'exec python3 -S ring.py >log.$RANK 2>&1'
    assert_once "use srun -o log.%t"
    run srun -N3 --idr-torch=watch -o out.%t python3 -S ring.py
    assert_verdict 1 "$BLAME"
    assert_once '  | File .*ring.py", line 8'
    assert_once "  ranks 0,2 on n\[1,3\]: exit 1 at [0-9:]*: RuntimeError: Connection closed by peer$"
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
    assert_equal "$(records site.user '[.user, .job_name, .partition, .requeues, .left_out]' | tr -d '"')" \
        "[user,python3,all,0,] [user,true,all,0,]"
    run user idr-torch history site.user
    assert_has "(python3): failed after"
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

@test "stall-limit= needs no other setting" {
    run srun --idr-torch=stall-limit=2 sleep 999
    assert_equal "$status" 143
    assert_has "stall-limit= ended the step"
}
