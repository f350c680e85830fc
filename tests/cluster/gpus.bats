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

@test "--gpus-per-task=1" {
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

@test "more tasks than GPUs" {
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
    assert_equal ${#plain[@]} 3
    run srun -N1 -n3 --gpus-per-task=1 --idr-torch "${show[@]}"
    assert_lines "${plain[@]}"
}

@test "masks: tasks share a GPU only when they must, and never silently" {
    run srun -n2 --gpus-per-node=4 --gpu-bind=mask_gpu:0x3,0x3 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:1 0,1"
    assert_silent
    run srun -n4 --gpus-per-node=4 --gpu-bind=mask_gpu:0x3,0xc --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0,1" "1 1 cuda:0 $(ids 2,3 0,1)" "2 2 cuda:1 0,1" "3 3 cuda:1 $(ids 2,3 0,1)"
    assert_lacks "GPUs are shared"
    for binding in map_gpu:1,1 single:2; do
        run srun -n2 --gpus-per-node=4 --gpu-bind=$binding --idr-torch true
        assert_once "GPUs are shared: n1 has 1 for 2 tasks"
    done
}

@test "a profile that narrows the GPUs also moves the device" {
    profile mine 'CUDA_VISIBLE_DEVICES = {local_rank}'
    run srun -n2 --gpus-per-node=2 --idr-torch=profile=mine "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0" "1 1 cuda:0 1"
    run srun -n2 --gpus-per-node=2 --idr-torch idr-torch run profile=mine -- "${SHOW[@]}"
    assert_lines "0 0 cuda:0 0" "1 1 cuda:0 1"
}

@test "AMD with an exported HIP list, which indexes into Slurm's" {
    HIP_VISIBLE_DEVICES=0,1,2,3 run srun -w n3 -n3 --gpus-per-node=2 --idr-torch printenv IDR_TORCH_DEVICE
    assert_lines cuda:0 cuda:1 cuda:0
    HIP_VISIBLE_DEVICES=1 run srun -w n3 --gpus-per-node=2 --idr-torch "${SHOW[@]}"
    assert_lines "0 0 cuda:0 1"
}

@test "the plugin and idr-torch run give the same variables" {
    cat >show <<-'EOF'
		echo $SLURM_PROCID $(env | grep -E '^(IDR_TORCH_[^M]|(LOCAL_|GROUP_|NODE_)?(RANK|WORLD)|MASTER|PET|GLOO)' | sort)
	EOF
    while read -ra layout; do
        run srun "${layout[@]}" --idr-torch=rendezvous=off,ports=3000-3003 sh show </dev/null
        assert_has IDR_TORCH_DEVICE=
        mapfile -t expected < <(grep -v ^idr-torch: <<<"$output")
        notices=$(grep ^idr-torch: <<<"$output" || true)
        run srun "${layout[@]}" idr-torch run ports=3000-3003 -- sh show </dev/null
        assert_lines "${expected[@]}"
        assert_equal "$(grep ^idr-torch: <<<"$output" || true)" "$notices"
    done <<-EOF
		-N1 -n1
		-N2 -n3 -m cyclic -c2
		-N2 --ntasks-per-node=3 --gpus-per-node=2
		-N1 -n2 --gpus-per-task=1
		-N1 -n2 --gpus-per-task=2 --cpus-per-gpu=2
		-N1 -n2 --gpus-per-task=1 --gpu-bind=none
		-N1 -n2 --gpus-per-node=4 --gpu-bind=mask_gpu:0x3,0x3
		-N1 -n4 --gpus-per-node=4 --gpu-bind=mask_gpu:0x3,0xc
		-N1 -n3 --gpus-per-node=4 --gpu-bind=single:2
		-w n3,n4 --ntasks-per-node=2 --gpus-per-node=2
	EOF
}
