# cluster:
# What watch says when one rank of a real PyTorch job goes wrong. tests/cases has many more.
# shellcheck disable=SC2016,SC2154
load helpers

# watch FAULT [SETTINGS]
watch() { run srun -N2 -n3 "--idr-torch=watch,grace=${GRACE:-200}${2:+,$2}" python "$HERE/faulty.py" "$1"; }
assert_blames() { assert_verdict "$1" "rank 2 on n2 $2; ranks 0-1 followed"; }

# py-spy is in the frameworks' folder, and nowhere else.
without_stack_reader() {
    mkdir bin
    printf '#!/bin/sh\nexec %s "$@"\n' "$FRAMEWORKS/bin/python" >bin/python
    chmod +x bin/python
    PATH=$PWD/bin:${PATH#*:}
}

@test "an exception that is printed 2 s after the group is destroyed" {
    watch finally
    assert_blames 1 "failed first: ValueError: bad shard 17 (exit 1)"
}

@test "an exit with 0 in the loop" {
    watch leave
    assert_blames 1 "left with exit 0 while the others still needed it"
}

@test "a thread keeps the rank alive, and there is no stack reader" {
    without_stack_reader
    watch thread stall-limit=6
    assert_once "stall-limit= ended the step; rank 2 on n2 .*ValueError: bad shard 17"
}

@test "a rank hangs, and the others time out" {
    GRACE=8 TIMEOUT=4 watch sleep
    assert_once "rank 2 on n2 kept the others waiting, in load_batch (faulty.py:[0-9]*).*; ranks 0-1 followed: .*Timed out"
}

@test "a rank sleeps in its data loader" {
    watch sleep stall=4,stall-limit=6
    groups="rank 2 on n2 is in load_batch (faulty.py:[0-9]*); ranks 0-1 are in all_reduce (.*) from <module> (faulty.py"
    assert_once "no progress for 4 s; $groups"
    assert_once "no progress for 6 s, so stall-limit= ended the step; $groups"
    assert_equal "$status" 143
}

@test "under torchrun the worker is named, even with --tee and --role" {
    worker="rank 2 (a worker of task 1) on n2 failed first: ValueError: bad shard 17 (exit 1); task 0 followed"
    run srun -N2 --idr-torch=watch torchrun --nproc-per-node 2 --tee 3 --role trainer "$HERE/faulty.py" raise
    assert_verdict 1 "$worker"
}

@test "a long silent loop is not stalled" {
    run srun -N2 --idr-torch=watch,stall=6,stall-limit=6 python silent.py
    assert_world_of 2
}

@test "stacks shows torchrun's workers in a step without watch, by py-spy and by pystack" {
    start_srun -N2 --idr-torch torchrun --nproc-per-node 2 "$HERE/faulty.py" sleep
    await eval '[[ $(squeue -hs) ]]'
    step=$(squeue -hs -o %i)
    # proctrack/pgid cannot kill torchrun's workers, which have sessions of their own.
    at_exit await cluster_is_idle
    at_exit scancel "${step%.*}"
    is_hung() { run user idr-torch stacks "$@" "$step" && [[ $output == *load_batch* ]]; }
    await is_hung
    for _ in 1 2; do
        await eval 'is_hung && ((${#lines[@]} == 2))'
        [[ ${lines[0]} == "rank 2 on n2 is in load_batch (faulty.py:"* ]] || fail
        [[ ${lines[1]} == "ranks 0-1,3 on n[1-2] are in all_reduce ("* ]] || fail
        is_hung --all --json
        assert_equal "$(python -c 'import json, sys
(step,) = json.load(sys.stdin)
print(step["step"], *[(group["ranks"], group["frames"][-1].split()[0]) for group in step["groups"]])' <<<"$output")" \
            "$step ([2], '<module>') ([0, 1, 3], '<module>')"
        [[ -d bin ]] || without_stack_reader
        PATH=$PATH:$FRAMEWORKS/../pystack/bin
    done
}

@test "stacks says so where ptrace is forbidden" {
    start_srun python -uc 'import ctypes, time; ctypes.CDLL(None).prctl(4, 0); print("up"); time.sleep(99)'
    await grep -q ^up log
    run user idr-torch stacks "$(squeue -h -o %i)"
    assert_lines "rank 0 on n1 is sleeping (python)"
    assert_only "ptrace is forbidden.*ptrace_scope"
}
