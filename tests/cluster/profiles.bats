# cluster:
# one release
# shellcheck disable=SC2016
load helpers

@test "a user's profile, under --export=NONE and in a heterogeneous step" {
    profile mine 'MINE = {rank}/{world_size}@{node_name}'
    run srun -N2 --export=NONE --idr-torch=profile=mine /usr/bin/printenv MINE
    assert_lines 0/2@n1 1/2@n2
    run srun --idr-torch=profile=mine -w n3 printenv MINE : -w n1 printenv MINE
    assert_lines 0/2@n3 1/2@n1
    run srun --idr-torch=profile=mine env
    assert_has MINE=0/1@n1
    assert_lacks SLURM_IDR_TORCH_
}

@test "profile=threads gives each task its thread count" {
    unset OMP_NUM_THREADS
    run srun -N2 -c3 --idr-torch=profile=threads printenv OMP_NUM_THREADS
    assert_lines 3 3
}

@test "a profile beside the code, with the job's facts" {
    echo 'RUN = {user}/{array_job_id}_{array_task_id}/{restart_count}' >project.profile
    batch --array=7 --idr-torch=profile=./project.profile <<<'cd /; echo $SLURM_ARRAY_JOB_ID; srun printenv RUN'
    assert_equal "${output#*$'\n'}" "user/${output%%$'\n'*}_7/0"
    run srun --idr-torch=profile=./project.profile sh -c 'echo "[$RUN]"'
    assert_lines "[]"
    run srun --idr-torch=profile=project.profile true
    assert_only "write profile=./project.profile"
    run srun --idr-torch=profile=./none true
    assert_only "./none: cannot be read"
}

@test "a tilde is the home folder, and doubtful lines load with a warning" {
    profile mine 'SEARCH ^= ~/lib' 'A=`hostname`' 'B =? 1' "C = '~/x'"
    run srun -N2 --idr-torch=profile=mine printenv SEARCH A B C
    assert_lines "$CLUSTER/home/lib"{,} '`hostname`'{,} '? 1'{,} \~/x{,}
    assert_once 'mine.profile:2: `hostname` stays text.*{hostname}'
    assert_once "mine.profile:3: .*you may mean B ?= value"
    run srun --idr-torch=profile=mine,quiet true
    assert_silent
}

@test "a user's file goes on top of the site's profile of that name" {
    mkdir -p "$CLUSTER"/usr/etc/idr-torch/profiles
    printf '%s\n' 'A = site' 'B = site' 'C ?= site' >"$CLUSTER"/usr/etc/idr-torch/profiles/ours.profile
    profile ours 'B = user' 'C ?= user'
    profile debug 'D = user'
    plugstack profile=ours profile=debug
    run srun --idr-torch sh -c 'echo $A $B $C $D $NCCL_DEBUG'
    assert_lines "site user user user INFO"
}

@test "the user's folder beats the site's, which hides the shipped one" {
    mkdir -p "$CLUSTER"/usr/etc/idr-torch/profiles
    echo 'NCCL_DEBUG = site' >"$CLUSTER"/usr/etc/idr-torch/profiles/debug.profile
    plugstack profile=debug
    run srun --idr-torch printenv NCCL_DEBUG
    assert_lines site
    profile debug 'NCCL_DEBUG = user'
    run srun --idr-torch printenv NCCL_DEBUG
    assert_lines user
    XDG_CONFIG_HOME=/nowhere run srun --idr-torch printenv NCCL_DEBUG
    assert_lines site
}

@test "a nested step recomputes defaults and prepends, and keeps the user's own values" {
    profile mine 'FIRST ?= {node_name}' 'KEPT ?= ours' 'SEARCH ^= /{node_name}'
    show=(sh -c 'echo ${FIRST--} $KEPT $SEARCH')
    export KEPT=users SEARCH=/users
    run salloc -N2 srun -N1 -n1 -w n1 --idr-torch=profile=mine \
        srun --overlap -N1 -n1 -w n2 --idr-torch=profile=mine "${show[@]}"
    assert_lines "n2 users /n2:/users"
    assert_silent
    run salloc -N2 srun -N1 -n1 -w n1 --idr-torch=profile=mine \
        srun --overlap -N1 -n1 -w n2 --idr-torch "${show[@]}"
    assert_lines "- users /users"
}

@test "a bad profile stops srun and sbatch before the allocation" {
    before=$(srun printenv SLURM_JOB_ID)
    run srun --idr-torch=profile=jaxx true
    assert_failure
    assert_once "'profile=jaxx': no jaxx.profile in .*; the nearest is jax"
    profile mine '# fine' 'A = {wrold_size}'
    run srun --idr-torch=profile=mine true
    assert_failure
    assert_once "/mine.profile:2: '{wrold_size}' is not a fact; the nearest is {world_size}"
    profile mine 'A: 1'
    run sbatch --idr-torch=profile=mine --wrap=true
    assert_failure
    assert_once "/mine.profile:1: 'A: 1' is not a rule"
    assert_equal "$(srun printenv SLURM_JOB_ID)" $((before + 1))
}

@test "a profile as Windows saves it, whose text stays text" {
    profile mine $'\xef\xbb\xbfexport A="x  y"\r' $'\r' $'  B = \'$(touch ran.0)\'  # why\r'
    run srun -N2 --idr-torch=PROFILE=Mine sh -c 'echo "[$A][$B]"'
    assert_lines '[x  y][$(touch ran.0)]' '[x  y][$(touch ran.0)]'
    [[ ! -e ran.0 ]]
}

@test "a value too large on one node fails the whole step before any program runs" {
    profile mine 'BIG ^= /some/folder/of/ours'
    sabotage n2 setenv "BIG=$(printf %131060s x)"
    run srun -N2 --idr-torch=profile=mine "${TRACE[@]}"
    assert_once "n2: BIG passes the limit of 128 KiB"
    assert_no_harm
}

@test "jax, debug and apptainer" {
    run srun -N2 --idr-torch=profile=jax,ports=3000-3003 printenv JAX_COORDINATOR_ADDRESS
    assert_lines 10.77.0.1:3003 10.77.0.1:3003
    NCCL_DEBUG=WARN run srun --idr-torch=profile=debug \
        printenv NCCL_DEBUG PYTHONFAULTHANDLER PYTHONUNBUFFERED
    assert_lines WARN 1 1
    run srun -n2 --gpus-per-node=2 --idr-torch=profile=jax printenv JAX_LOCAL_DEVICE_IDS
    assert_lines 0 1
    run srun -N2 --idr-torch=profile=apptainer,profile=jax,ports=3000-3003 \
        sh -c 'echo $APPTAINERENV_RANK $APPTAINERENV_JAX_COORDINATOR_ADDRESS'
    assert_lines "0 10.77.0.1:3003" "1 10.77.0.1:3003"
}
