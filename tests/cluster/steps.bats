# cluster: --proctrack cgroup --conf MaxStepCount=12 --conf GpuFreqDef=low
# Our own steps must cost a job neither its last steps nor its GPUs' clocks.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

@test "status leaves a run the steps for its restart" {
    submit -N2 "$RESTARTS" <<<"srun sh -c 'echo up; until [ -e go ]; do sleep 0.1; done; exec ./flaky'"
    await has_lines 2 ^up job.out
    for _ in {1..14}; do run user idr-torch status; done
    assert_has "attempt 1"
    assert_has "near the site's MaxStepCount"
    touch go
    finish_job
    assert_ended COMPLETED 0 0
}

@test "a run that has no step left is requeued, or stops" {
    script='[[ $SLURM_RESTART_COUNT ]] || for i in {1..11}; do srun --idr-torch=off true; done; srun ./flaky'
    batch -N2 "$RESTARTS" <<<"$script"
    assert_once "requeueing the job, since this allocation allows no further step"
    submit -N2 --no-requeue "$RESTARTS" <<<"$script"
    finish_job
    assert_once "not restarting: this allocation allows no further step"
}

@test "under GpuFreqDef the step of status has no GPU, and a watched step still shows its own" {
    export LD_LIBRARY_PATH=$CLUSTER/usr/lib/stand-in NVML_USE=$CLUSTER/here/use.fail IDR_TORCH_LOOK_MS=400
    sabotage n1 use.fail "0 94 62464 1830 0"
    in_path srun <<<'echo "$*" >>calls; exec "$real" "$@"'
    submit --gpus=1 <<<"srun --idr-torch=watch sh -c 'sleep 2; echo up; exec sleep 999'"
    await grep -qs ^up job.out
    PATH=$PWD/bin:$PATH run user idr-torch status
    assert_has "1 GPU: 94% busy"
    assert_equal "$(grep -o -- '--gres [^ ]*' calls)" "--gres none"
}
