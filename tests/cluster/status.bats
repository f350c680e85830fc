# cluster: --proctrack cgroup
# A step while it runs: idr-torch status, and what watch finds. tests/unit/findings.c has the decisions.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

export LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_USE=$CLUSTER/here/use.fail
BUSY="94 62464 1830 4"
TRAINS='i=0; until [ -e stop ]; do echo "step $((i += 1)) loss 2"; sleep 0.2; done'

use_gpus() { for node in n1 n2; do sabotage $node use.fail {0,1,2,3}" $BUSY"; done; }

# shows TEXT ARGUMENT...: for await.
shows() { run user idr-torch status "${@:2}" && [[ $output == *"$1"* ]]; }

@test "a run: its attempt, its progress, its GPUs and what it has been through" {
    use_gpus
    sabotage n2 use.fail {0,1,2}" $BUSY" "3 94 62464 345 0x40"
    submit -N2 -J "my run" --gpus-per-node=4 --time=600 "$RESTARTS,progress=loss" <<<"srun sh -c './flaky || exit; [ \$IDR_TORCH_ATTEMPT = 1 ] || exit 0; $TRAINS'"
    await grep -qs "step 3 loss" job.out
    run user idr-torch status "$job"
    assert_success
    assert_equal "$(sed -E 's/(for|in|,|step|ran +) [0-9]+( s| h [0-9]+ min| loss)/\1 N/g; s/[A-Z].. ..:..|[0-9]+ s lost/T/g' <<<"$output")" "\
job $job (my run), step 1: attempt 2, running for N; 2 of 3 restarts left; time limit in N; sh
  last progress, N ago: step N 2
  8 GPUs: 94% busy, with 61 of 80 GB in use
  n2: GPU 3 (0000:9b:00.0) is slowed by heat, to 345 MHz against 1830 in the others; tell an admin, and use --exclude until it is mended
  T  ran         N  rank 1 on n2 failed first: ValueError: bad shard (exit 3)  restarted"
    run user idr-torch status --json
    assert_equal "$(jq -c '.[].steps[] | [.step, .run.restarts_left, .gpus.count, .findings[].kind, .findings[].nodes]' <<<"$output")" \
        '[1,2,8,"gpu-slowed","n2"]'
    touch stop
    finish_job
    assert_records '[.first_progress, (.progress | type), (.usage.rank_peak_mb > 0)]' "[null,null,true]" "[step 1 loss 2,string,true]"
    assert_lacks slowed
}

@test "a step with no flag that has two of its job's GPUs, and one that stands still" {
    sabotage n1 use.fail "0 $BUSY" "1 0 3 210 1" {2,3}" 0 0 210 1"
    submit --gpus=4 <<-'EOF'
		srun --gpus=2 sh -c 'echo up; exec sleep 999' &
		until grep -q up job.out; do sleep 0.1; done
		srun --overlap --gres=none --idr-torch=stall=2 sleep 999
	EOF
    await shows "no progress for"
    assert_has "n1: GPU 1 (0000:99:00.0) is unused"
    assert_has "2 GPUs: 47% busy"
    assert_has " s; rank 0 is sleeping (sleep)"
    run user idr-torch status "$job.1"
    assert_lacks GPU
    run user idr-torch status "$job.77"
    assert_failure
    assert_only "runs no step 77"
    run user idr-torch status 99999
    assert_only "'99999' is no job of yours"
}

@test "an array's element, a job that waits after a requeue, and no job at all" {
    run user idr-torch status
    assert_lines "you have no job that runs or waits"
    submit --array=0-2%2 "$RESTARTS" <<<"srun sh -c 'touch up.\$SLURM_ARRAY_TASK_ID; exec sleep 999'"
    await test -e up.0 -a -e up.1
    run user idr-torch status "${job}_1"
    assert_has "job ${job}_1 (job.sh), step 0: attempt 1"
    assert_lacks "${job}_0"
    user scontrol requeuehold "${job}_0"
    await shows "waits in the queue after 1 requeue (" "${job}_0"
    assert_has "3 of 3 restarts left"
    assert_has "requeued by request"
    run idr-torch history --job "${job}_0" records
    assert_has "job ${job}_0 (job.sh): no record of its end after"
}

@test "watch tells each finding once, and a healthy step prints nothing" {
    export IDR_TORCH_LOOK_MS=400
    use_gpus
    sabotage n1 use.fail "0 $BUSY" {1,2,3}" 0 0 210 1"
    start_srun -w n1,n2 --gpus-per-node=4 --idr-torch='report=records,notify=echo $IDR_TORCH_EVENT >>events' sh -c "$TRAINS"
    await grep -q "n1: GPUs 1-3 are unused" log
    await test -s events
    touch stop
    finish_srun
    assert_success
    assert_only "n1: GPUs 1-3 are unused, with no work and next to no memory; start a rank"
    assert_equal "$(xargs <events)" "finding completed"
    assert_records '[.findings[].kind, .usage.gpu_peak_mb, .usage.gpu_joules > 0]' "[gpu-unused,62464,true]"
    use_gpus
    run srun -w n1,n2 --gpus-per-node=4 --idr-torch=watch sleep 7
    assert_silent
}

@test "ranks that crowd on one CPU lack CPUs" {
    # nproc would print OMP_NUM_THREADS.
    (($(OMP_NUM_THREADS='' nproc) > 1)) || skip "this machine has one CPU"
    # Other tests share the machine, and must not take that CPU from the ranks.
    start_srun taskset -c 0 sh -c 'for i in 1 2 3; do (until [ -e stop ]; do :; done) & done; echo up; wait'
    await has_lines 1 ^up
    for pid in $(pgrep -u user -x sh); do renice -20 "$pid" >/dev/null && echo -20 >"/proc/$pid/autogroup" || true; done 2>/dev/null
    await shows "n1: the ranks lack CPUs: they wait "
    touch stop
    assert_has "for the 1 that they are bound to; give srun a larger --cpus-per-task"
}

@test "heat that flickers is found by its counter, and one sample of a slowdown is nothing" {
    sabotage n1 use.fail "0 $BUSY 30" "1 $BUSY 0 0x8"
    submit --gpus=2 <<<"srun sh -c 'echo up; exec sleep 999'"
    await grep -qs ^up job.out
    run user idr-torch status
    assert_has "n1: GPU 0 (0000:98:00.0) is slowed by heat"
    assert_lacks "GPU 1"
}

@test "the variables that find the cluster reach Slurm's commands" {
    in_path squeue <<<'echo "$SLURM_CLUSTERS $SLURM_SACK_SOCKET" >seen; unset SLURM_CLUSTERS; exec "$real" "$@"'
    PATH=$PWD/bin:$PATH SLURM_CLUSTERS=test SLURM_SACK_SOCKET=/run/sack user idr-torch status
    assert_equal "$(<seen)" "test /run/sack"
}
