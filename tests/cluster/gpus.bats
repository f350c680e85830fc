# cluster:
# cluster: --constrain -- env CONSTRAINED=1
# shellcheck disable=SC2016
load helpers

SHOW=(sh -c 'echo $RANK $LOCAL_RANK $IDR_TORCH_DEVICE $IDR_TORCH_GPU_IDS')

# Device cgroups renumber what a task sees from 0.
ids() { if [[ -n ${CONSTRAINED-} ]]; then echo "$2"; else echo "$1"; fi; }

@test "the cluster hides other jobs' GPUs only when constrained" {
    run srun --gpus-per-node=1 cat "$CLUSTER"/dev/gpu3
    assert_has "$(ids "No such device" "Operation not permitted")"
}

@test "--gpus-per-node: each task takes its own" {
    run srun -N2 --ntasks-per-node=2 --gpus-per-node=2 --idr-torch=verbose "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:1 0,1" "2 0 cuda:0 0,1" "3 1 cuda:1 0,1"
    assert_once "n2: ranks 2-3, GPUs 0,1"
    assert_lacks "use IDR_TORCH_DEVICE"
}

@test "case 13: --gpus-per-task=1" {
    run srun -N2 --ntasks-per-node=2 --gpus-per-task=1 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0" "1 1 cuda:0 $(ids 1 0)" "2 0 cuda:0 0" "3 1 cuda:0 $(ids 1 0)"
    assert_once "a task sees 1 of the 2 GPUs.*--gpus-per-node or profile=bound-gpu"
    run srun -N1 -n2 --gpus-per-task=1 --idr-torch true
    assert_once "a task sees 1 of the 2 GPUs"
    run srun -N1 -n2 --gpus-per-task=1 --idr-torch=quiet true
    assert_silent
}

@test "profile=bound-gpu makes LOCAL_RANK the device index" {
    run srun -N1 -n2 --gpus-per-task=1 --idr-torch=profile=bound-gpu "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0" "1 0 cuda:0 $(ids 1 0)"
    assert_silent
    run srun -N1 -n2 --idr-torch=profile=bound-gpu printenv LOCAL_RANK
    assert_lines 0 1
}

@test "case 14: more tasks than GPUs" {
    run srun -N2 --ntasks-per-node=3 --gpus-per-node=2 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:1 0,1" "2 2 cuda:0 0,1" \
        "3 0 cuda:0 0,1" "4 1 cuda:1 0,1" "5 2 cuda:0 0,1"
    assert_once "GPUs are shared: n. has 2 for 3 tasks"
    assert_equal "$(grep -c idr-torch: <<<"$output")" 1
}

@test "several GPUs for each task" {
    run srun -N1 -n2 --gpus-per-task=2 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:0 $(ids 2,3 0,1)"
}

@test "--gpu-bind=none" {
    run srun -N1 -n2 --gpus-per-task=1 --gpu-bind=none --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:1 0,1"
    assert_silent
}

@test "AMD's and Intel's variables" {
    run srun -w n3,n4 --ntasks-per-node=2 --gpus-per-node=2 --idr-torch \
        sh -c 'echo $IDR_TORCH_DEVICE $IDR_TORCH_GPU_IDS ${ROCR_VISIBLE_DEVICES--} ${ZE_AFFINITY_MASK--}'
    assert_lines "cuda:0 0,1 0,1 -" "cuda:1 0,1 0,1 -" "xpu:0 0,1 - 0,1" "xpu:1 0,1 - 0,1"
}

@test "UUIDs" {
    # Slurm writes these only for real MIG devices, so another plugin stands in.
    sabotage n1 setenv CUDA_VISIBLE_DEVICES=GPU-8932f937-d72c,MIG-c6d4f1ef-42e4
    run srun -N1 -n2 --gpus-per-node=2 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 GPU-8932f937-d72c,MIG-c6d4f1ef-42e4" \
        "1 1 cuda:1 GPU-8932f937-d72c,MIG-c6d4f1ef-42e4"
}

@test "the flag does not change which GPUs a task sees" {
    show=(sh -c 'echo $SLURM_PROCID $CUDA_VISIBLE_DEVICES')
    mapfile -t plain < <(srun -N1 -n3 --gpus-per-task=1 "${show[@]}")
    run srun -N1 -n3 --gpus-per-task=1 --idr-torch "${show[@]}"
    assert_lines "${plain[@]}"
}

@test "idr-torch run picks the same devices under a plain srun" {
    run srun -N1 -n2 --gpus-per-node=2 idr-torch run -- "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:1 0,1"
    run srun -N1 -n2 --gpus-per-task=1 idr-torch run -- "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0" "1 1 cuda:0 $(ids 1 0)"
}
