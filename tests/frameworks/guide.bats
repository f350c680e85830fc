# cluster:
# Each block of docs/guide.md, as it stands there.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load helpers

@test "before and after" {
    cp worker.py train.py
    for name in snippet-before.sh snippet-after.sh torchrun-before.sh torchrun-after.sh; do
        from_guide $name
        batch -N2 --ntasks-per-node=1 <$name
        if [[ $name == snippet* ]]; then assert_world_of 2; else assert_world_of 4; fi
    done
    for name in import-before.py import-after.py; do
        from_guide $name
        run srun -K -N2 --idr-torch=profile=idr_torch python $name
        assert_lines "0 2 cpu" "1 2 cpu"
    done
}

@test "a shell in an allocation, and a breakpoint in one rank" {
    cp worker.py train.py
    from_guide shell.sh
    # salloc's shell reads the rest.
    SHELL=/bin/sh run user bash -c "$(head -n 1 shell.sh) --quiet" < <(tail -n +2 shell.sh)
    assert_world_of 2
    from_guide debug.py
    from_guide debug.sh
    run user sh debug.sh <<<$'p "seen", dist.get_rank()\nc'
    assert_success
    assert_has "('seen', 1)"
}

@test "Lightning spawns its own workers" {
    from_guide lightning.sh
    sed 's/num_nodes=2/num_nodes=1/' with_lightning.py >train.py
    IDR_TORCH_OPTIONS=on run user sh lightning.sh
    assert_success
    assert_has "result 0/2"
    assert_has "result 1/2"
}

@test "the commands for a step that hangs" {
    from_guide stacks.sh
    start_srun -N2 --idr-torch python hang.py
    await eval '[[ $(squeue -hs) ]]'
    export JOB
    JOB=$(squeue -h -o %i)
    await eval 'run user sh stacks.sh; [[ $output == *"rank 1 on n2 is in forget_the_barrier"* ]]'
}

nothing_is_left() { ! pgrep -u user -f 'ipyparallel|idr-torch-'; }

@test "a notebook gets the ranks of its allocation, and leaves nothing running" {
    from_guide cell.py
    export PYTHONPATH=$CLUSTER/usr/share/idr-torch/python
    expected="{'place': [(0, 'n1'), (1, 'n1'), (2, 'n2')], 'total': [9, 9, 9]}"
    run salloc -N2 -n3 python notebook.py cell.py 'idr_torch.notebook.cleanup()' \
        '!echo result steps: $(squeue -hs | wc -l)'
    assert_has "result $expected"
    assert_has "result steps: 0"
    await nothing_is_left
    # With no plugin, and a kernel that is killed.
    : >"$CLUSTER"/etc/plugstack.conf
    run salloc -N2 -n3 python -u notebook.py cell.py 'import os; os.kill(os.getpid(), 9)'
    assert_has "$expected"
    await nothing_is_left
}

@test "a notebook whose ranks cannot start says why" {
    export PYTHONPATH=$CLUSTER/usr/share/idr-torch/python
    run salloc -N1 python -c 'import idr_torch; idr_torch.notebook.launch(srun_args=["-N3"])'
    assert_failure
    assert_has "rank 0 did not start"
    assert_has "srun: error"
    await nothing_is_left
}

@test "the module installs with pip, from a checkout and from a git URL, and trains" {
    from_guide import-before.py
    user sh -ec 'cp -r "$0" checkout && cd checkout && git init -q && git add . &&
        git -c user.name=test -c user.email=test@example.org commit -qm test' "$CLUSTER"/usr/source
    for source in ./checkout "git+file://$PWD/checkout"; do
        user python -m pip install -q --no-index --no-build-isolation --upgrade --target site "$source"
        [[ -d site/spank_idr_torch-$(idr-torch --version | cut -d' ' -f2).dist-info ]]
    done
    rm -rf checkout
    PYTHONPATH=$PWD/site run srun -K -N2 python import-before.py
    assert_lines "0 2 cpu" "1 2 cpu"
}
