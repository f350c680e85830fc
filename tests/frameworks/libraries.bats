# cluster:
# shellcheck disable=SC2016
load helpers

@test "Lightning" {
    run srun -N2 --ntasks-per-node=2 --idr-torch=watch python with_lightning.py
    assert_results_and_silence {0..3}"/4 3.0"
}

@test "Accelerate, in-process" {
    ACCELERATE_USE_CPU=true run srun -N2 --idr-torch=watch python with_accelerate.py
    assert_world_of 2
}

@test "accelerate launch" {
    run srun -N2 --idr-torch=watch accelerate launch --cpu with_accelerate.py
    assert_world_of 2
    export ACCELERATE_USE_CPU=true
    run srun -N2 --idr-torch=watch accelerate launch --multi_gpu --num_processes 2 with_accelerate.py
    assert_world_of 4
}

@test "submitit, with a task that uses the idr_torch module" {
    run user idr-torch run profile=idr_torch -- python with_submitit.py
    assert_world_of 2
}

@test "JAX" {
    run srun -N2 --idr-torch=watch,profile=jax python with_jax.py
    assert_world_of 2
}

@test "Hugging Face Trainer" {
    run srun -N2 --idr-torch=watch python with_trainer.py
    assert_results_and_silence "0/2 3" "1/2 3"
}

@test "FSDP" {
    run srun -N2 --idr-torch=watch python with_fsdp.py
    assert_results_and_silence "0 4" "1 4"
}

@test "Ray" {
    cp "$HERE"/../frameworks/with_ray.sh .
    PATH=$FRAMEWORKS/../ray-default/bin:$PATH
    export RAY_TMPDIR=$CLUSTER/here/scratch
    run srun -N2 --wait=1 --idr-torch sh with_ray.sh
    assert_has "result n1 n2"
    assert_lacks idr-torch:
}

@test "Apptainer with --cleanenv, for PyTorch and for JAX" {
    make_image
    run srun -N2 --idr-torch=watch,profile=apptainer apptainer exec --cleanenv image python worker.py
    assert_world_of 2
    run srun -N2 --idr-torch=watch,profile=jax apptainer exec --cleanenv image python with_jax.py
    assert_world_of 2
}

@test "status shows a rank in Apptainer, with its command" {
    make_image
    submit --idr-torch=watch,stall=1 <<<"srun apptainer exec --pid image python -uc 'import time; print(\"up\"); time.sleep(999)'"
    await has_lines 1 ^up job.out
    await eval 'run user idr-torch status "$job"; [[ $output == *"no progress for"*"rank 0 is in <module>"* ]]'
    assert_has "; python"
}
