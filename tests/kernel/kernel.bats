# cluster: --cgroup2
# What most sites have, and our other clusters lack: cgroup v2, Yama at 1, and a real RDMA port.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load ../cluster/restarts

PY_SPY=/var/cache/spank-idr-torch-tests/py-spy/bin

set_port() { nsenter --net=/guest/netns ip link set rdma "$1"; }

@test "a kill for memory is called so, and the step's other task is not" {
    run srun -n2 --mem=100 --idr-torch=watch,grace=0 sh -c '[ $RANK = 1 ] || exec sleep 999
        exec dd if=/dev/zero of=/dev/null bs=300M count=1'
    assert_equal "$status" 137
    assert_once "rank 1 on n1 failed first: out of memory (signal 9); rank 0 followed"
}

@test "each task opens only its own GPU, and a fault of a bound GPU is found" {
    sabotage n1 nvml.fail "230 1 1"
    export LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_FAULT=$CLUSTER/here/nvml.fail NVML_DEVICES=$CLUSTER/dev/gpu
    run srun -w n1 -n2 --gpus-per-task=1 --idr-torch=watch sh -c '
        echo "$RANK $IDR_TORCH_DEVICE $(cat $NVML_DEVICES* 2>&1 | grep -vc "not permitted")"
        echo "RuntimeError: Socket Timeout" >&2; exit 1'
    assert_equal "$(grep cuda: <<<"$output" | sort | xargs)" "0 cuda:0 1 1 cuda:0 1"
    assert_once "n1 has a hardware fault: GPU 1 (0000:99:00.0) needs a reset"
}

@test "Yama lets watch read a task's own stack, and stacks says why it may not" {
    [[ -d $PY_SPY || ${CI-} == true ]] || skip "micromamba is not installed"
    printf '%s\n' 'import time' 'def load_batch():' '    print("up")' '    time.sleep(999)' 'load_batch()' >job.py
    PATH=$PY_SPY:$PATH
    start_srun --mem=500 --idr-torch=watch,stall=4 python3 -Su job.py
    await grep -q "no progress for 4 s; rank 0 .*is in load_batch (job.py:4)" log
    run user idr-torch stacks "$(squeue -h -o %i)"
    assert_has "rank 0 on n1 is sleeping (python3)"
    assert_once ptrace_scope
}

@test "a port that goes down costs its node, and no process of the attempt is left" {
    for node in n1 n3; do
        on $node mount -t tmpfs none /sys/class/infiniband
        at_exit on $node umount /sys/class/infiniband
    done
    at_exit set_port up
    submit -N3 "$RESTARTS" <<-'EOF'
		srun -N2 -n2 sh -c '[ $IDR_TORCH_ATTEMPT = 0 ] || exec sh -c "! pgrep -u user -x sleep"
		    setsid sleep 999 & echo up; until [ -e down ]; do /bin/sleep 0.2; done
		    echo "RuntimeError: Socket Timeout" >&2; exit 1'
	EOF
    await has_lines 2 ^up job.out
    set_port down
    await grep -q DOWN /sys/class/infiniband/rxe0/ports/1/state
    touch down
    finish_job
    assert_once "n2 has a hardware fault: InfiniBand port rxe0:1 is down"
    assert_once "with the spare n3 in place of n2"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}

# shows TEXT: for await.
shows() { run user idr-torch status && [[ $output == *"$1"* ]]; }

@test "memory that grows is found, and a page cache that fills is not" {
    export IDR_TORCH_LOOK_MS=1000
    LOG=cache.log start_srun -w n2 --mem=300 --idr-torch=watch sh -c \
        'find /usr/lib /usr/share -type f -size +1M | while read -r file; do cat "$file" >/dev/null; sleep 0.3; done'
    # The stand-in for pyxis hides the task's cgroup, as the real one does.
    mkdir -p image/{usr,proc,dev,etc} && cp -P /bin /lib /lib64 image
    WITH_PYXIS=1 plugstack
    start_srun -w n1 --mem=900 --container-image="$PWD/image" --idr-torch=watch python3 -Sc '
import time
kept, began = [], time.time()
while True:
    kept += [b"x" * 2**18 for _ in range(int(16 * (time.time() - began)) - len(kept))]
    time.sleep(0.05)'
    await grep -q "n1: memory will run out: it grows by .* meets its limit of 0.9 GB" log
    assert_equal "$(grep -c idr-torch: cache.log)" 0
}

@test "status sees the GPUs that tasks are bound to, and whether a rank has the RDMA device open" {
    export LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_USE=$CLUSTER/here/use.fail NVML_DEVICES=$CLUSTER/dev/gpu
    export IDR_TORCH_LOOK_MS=1000
    await grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
    for node in n1 n2; do sabotage $node use.fail {0,2,3}" 90 50000 1830 0" "1 0 0 210 1"; done
    # The first task of each node has the name of a thread of NCCL's, and moves much data by TCP.
    cat >rank.py <<-'EOF'
		import os, socket, time
		if os.environ["LOCAL_RANK"] == "0":
		    open("/proc/self/comm", "w").write("pt_nccl_watchdg")
		    server = socket.create_server(("", 0))
		    sender, receiver = socket.create_connection(server.getsockname()), server.accept()[0]
		    for _ in range(2200):
		        sender.sendall(bytes(2**16))
		        receiver.recv(2**16, socket.MSG_WAITALL)
		while not os.path.exists("open"):
		    time.sleep(1)
		device = open("/dev/infiniband/uverbs0")
		print("opened", flush=True)
		time.sleep(999)
	EOF
    start_srun -w n1,n2 -n4 --ntasks-per-node=2 --gpus-per-task=1 --idr-torch=watch python3 -S rank.py
    await shows "n[1-2]: the fabric is unused"
    assert_has "4 GPUs: 45% busy"
    assert_has "n[1-2]: GPU 1 (0000:99:00.0) is unused"
    await grep -q "n.1-2.: GPU 1 (0000:99:00.0) is unused" log
    touch open
    await has_lines 4 ^opened
    shows "GPU 1 (0000:99:00.0) is unused"
    assert_lacks fabric
}
