# cluster: --proctrack cgroup
# one release
# Healthy steps, which watch must leave as they are.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load helpers

STALLS=--idr-torch=watch,stall=5,stall-limit=5

@test "our SIGTERM reaches the program behind a script, and not its data loader's workers" {
    cat >job.py <<-'EOF'
		import os, signal, sys, time, torch
		loader = iter(torch.utils.data.DataLoader(range(999), num_workers=2))
		def save(*_):
		    time.sleep(0.5)
		    print("saved", [int(next(loader)) for _ in range(9)][-1], flush=True)
		    os._exit(0)
		signal.signal(signal.SIGTERM, save)
		open("ready", "w").close()
		time.sleep(999)
	EOF
    run srun -N2 --idr-torch=watch,grace=0 sh -c \
        '[ $RANK = 1 ] || { python3 job.py; exit; }; until [ -e ready ]; do sleep 0.1; done; exit 3'
    assert_has "saved 8"
    assert_equal "$status" 3
}

@test "a file for the output stays the program's own, also on a full disk" {
    mkdir full
    for node in login n1; do
        mounter=(on "$node")
        [[ $node != login ]] || mounter=()
        "${mounter[@]}" mount -t tmpfs -o size=64k,mode=777 none "$PWD/full"
        at_exit "${mounter[@]}" umount -l "$PWD/full"
    done
    run srun -o full/out.%t -e err.%t --idr-torch=watch python3 -Sc 'print("x" * 999999)'
    assert_failure
    assert_once "failed: OSError: .*No space left on device"
    run srun -o out.%t --idr-torch=watch python3 -Sc 'import os; os.fsync(1); print(os.readlink("/proc/self/fd/1"))'
    assert_silent
    assert_equal "$(<out.0)" "$PWD/out.0"
}

@test "a slow stack reader does not hold up the program's output" {
    mkdir bin
    printf '#!/bin/sh\ntouch reading\nsleep 2\nuntil [ -e written ]; do sleep 0.1; done\n' >bin/py-spy
    chmod +x bin/py-spy
    cat >job.py <<-'EOF'
		import os, time
		while not os.path.exists("reading"):
		    time.sleep(0.1)
		os.write(1, b"x" * 300000 + b"\n")
		print("reader still runs:", os.system("pgrep -x py-spy >/dev/null") == 0)
		open("written", "w").close()
	EOF
    PATH=$PWD/bin:$PATH run srun --idr-torch=watch,stall=4 python3 -S job.py
    assert_success
    assert_has "reader still runs: True"
}

@test "buffered prints, a slow checkpoint and a child that works are progress" {
    cat >job.py <<-'EOF'
		import subprocess, sys, threading, time
		def write():
		    with open(sys.argv[1], "wb", buffering=0) as file:
		        for _ in range(80):
		            file.write(bytes(200000))
		            time.sleep(0.1)
		if sys.argv[1] == "prints":
		    for step in range(10):
		        time.sleep(0.8)
		        print(step)
		elif sys.argv[1] == "thread":
		    threading.Thread(target=write).start()
		elif sys.argv[1] == "child":
		    subprocess.run([sys.executable, "-S", "job.py", "saves"])
		else:
		    write()
	EOF
    for way in prints saves thread child; do LOG=log start_srun $STALLS python3 -S job.py $way; done
    for srun_pid in "${started[@]}"; do
        finish_srun
        assert_silent
    done
}

@test "Ctrl-C gives 130" {
    start_srun -N2 --quit-on-interrupt --idr-torch=watch python3 -Suc 'import time; print("up\n", end=""); time.sleep(999)'
    await has_lines 2 ^up
    kill -INT "$srun_pid"
    finish_srun
    assert_lacks idr-torch:
    assert_equal "$status" 130
}
