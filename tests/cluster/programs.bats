# cluster:
# one release
# Notices about the command line. The programs themselves run in tests/frameworks.
# shellcheck disable=SC2016
load helpers

# Only the name matters here.
populate() { for name in torchrun accelerate deepspeed python; do ln -s /bin/true $name; done; }

@test "several launchers on a node get a notice, once, unless quiet" {
    layout=(-N2 --ntasks-per-node=2 --gpus-per-node=2)
    for launcher in "./torchrun --nproc-per-node 2" "./python -m torch.distributed.run --nproc_per_node=gpu" \
        "./accelerate launch --num_processes 2" "env A=1 ./deepspeed"; do
        # shellcheck disable=SC2086
        run srun "${layout[@]}" --idr-torch $launcher x.py
        assert_only "gets 4 workers for 2 GPUs; use --ntasks-per-node=1"
    done
    run srun "${layout[@]}" --idr-torch=quiet ./torchrun --nproc-per-node 2 x.py
    assert_silent
    run srun "${layout[@]}" idr-torch run -- ./torchrun --nproc-per-node 2 x.py
    assert_only "use --ntasks-per-node=1"
    run srun -N2 --ntasks-per-node=2 --idr-torch ./torchrun --nnodes 2 x.py
    assert_only "torchrun expects 2 nodes, and the step starts 4 copies"
    run srun -N2 --idr-torch ./deepspeed x.py
    assert_only "deepspeed ignores the other tasks"
}

@test "a node rank that the batch script has expanded gets a notice" {
    batch -N2 --idr-torch <<<'srun ./torchrun --nnodes=2 --node_rank=$SLURM_PROCID x.py'
    assert_only "every task got --node_rank=0"
    batch -N2 --idr-torch <<-'EOF'
		srun sh -c './torchrun --nnodes=2 --node_rank=$SLURM_PROCID x.py'
		srun ./torchrun --nnodes=2 --node_rank=0 --rdzv-backend c10d x.py
		srun -N1 -n1 ./torchrun --nnodes=2 --node_rank=0 x.py : -N1 -n1 ./torchrun --nnodes=2 --node_rank=1 x.py
	EOF
    assert_silent
}

@test "idle GPUs get a notice, unless there is a launcher or a task count" {
    run srun -N2 --gres=gpu:2 --idr-torch ./python x.py -n 3
    assert_only "has 2 GPUs and runs one task.*add --ntasks-per-node=2"
    batch -N2 --gres=gpu:2 --idr-torch <<<'srun ./python x.py'
    assert_only "add --ntasks-per-node=2"
    for words in "-n2 ./python" "-ln2 ./python" "--ntasks-per-node=1 ./python" "./torchrun --nproc-per-node 2" true; do
        # shellcheck disable=SC2086
        run srun -N2 --gres=gpu:2 --idr-torch $words x.py
        assert_silent
    done
    batch -N2 --ntasks-per-node=1 --gres=gpu:2 --idr-torch <<<'srun ./python x.py'
    assert_silent
}

@test "a flagged batch script that starts no step gets a notice" {
    batch -N2 --idr-torch <<<$'# srun comes later\n./python train.py'
    assert_only "only srun's tasks get the variables"
    echo 'srun true' >inner.sh
    batch -N2 --idr-torch <<<'sh inner.sh; env | grep IDR_TORCH_BATCH || echo unset'
    assert_equal "$output" unset
    batch -N2 --idr-torch=quiet <<<'./python train.py'
    assert_silent
    batch -N1 --idr-torch <<<'./torchrun --standalone train.py'
    assert_silent
    IDR_TORCH_OPTIONS=on batch -N2 <<<'./python train.py'
    assert_silent
}

@test "the batch script is the only file that we read" {
    as-user mkfifo data
    start as-user sh -c 'echo kept >data'
    batch --idr-torch <<<'timeout 20 cat ./data'
    assert_equal "$output" kept
    batch --idr-torch <<<$'./python prepare.py\n./python -m torch.distributed.run train.py'
    assert_silent
}

@test "a program's own arguments mean nothing to us" {
    printf '%s\n' '#!/bin/sh' 'echo "$RANK $PET_NNODES"' >train
    chmod +x train
    for words in "--launcher mpirun" "torchrun --standalone" "sh -c mpirun"; do
        # shellcheck disable=SC2086
        run srun -N2 --idr-torch timeout 60 ./train $words
        assert_lines "0 2" "1 2"
    done
}

@test "the daemons that mpirun starts with srun get no variable and no notice" {
    ln -s /bin/sh hydra_pmi_proxy
    run salloc -N2 --idr-torch=watch srun ./hydra_pmi_proxy -c 'echo "[$RANK$SLURM_IDR_TORCH_STEP]"'
    assert_lines "[]" "[]"
}
