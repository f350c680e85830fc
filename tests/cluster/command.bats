# cluster:
# one release
# shellcheck disable=SC2016
load helpers

idr() { user idr-torch "$@"; }

@test "the plugin links libc alone, and exports only SPANK's names" {
    assert_equal "$(readelf -d "$PLUGIN" | grep NEEDED | grep -v 'ld-linux\|libpthread' | grep -o '\[lib.*so')" "[libc.so"
    output=$(nm -D --defined-only "$PLUGIN" | awk '{ print $3 }')
    assert_has slurm_spank_task_init
    assert_equal "$(grep -v '^slurm_spank_\|^plugin_\(name\|type\|version\)$\|^spank_plugin_version$' <<<"$output")" ""
}

@test "run off a cluster: a world of one on a free port" {
    run user env -i USE_LIBUV=0 RANK=5 "$(command -v idr-torch)" run -- "$CLUSTER/bin/python3" "$HERE/allreduce.py"
    assert_lines 1
    run idr run -- sh -c 'echo $MASTER_ADDR:$MASTER_PORT; idr-torch run -- printenv MASTER_PORT'
    assert_lines 127.0.0.1:25000 25004
    assert_silent
    run idr run off -- sh -c 'echo "[$RANK]"'
    assert_lines "[]"
}

@test "run in a batch script is a world of one, and its srun starts afresh" {
    batch -N2 <<<"idr-torch run -- sh -c 'printenv WORLD_SIZE; srun --idr-torch $PROBE'"
    assert_equal "${output%%$'\n'*}" 1
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_silent
}

@test "run in a batch script that was submitted from inside another step" {
    export SLURM_STEP_ID=0 SLURM_STEP_NODELIST='n[1-2]' SLURM_STEP_NUM_TASKS=2
    batch <<<"idr-torch run -- printenv WORLD_SIZE"
    assert_equal "$output" 1
    batch -N3 <<<"srun idr-torch run -- $PROBE"
    assert_world "n1 n1:0 n2:1 n3:2"
}

@test "run under a plain srun, with no plugin on the site" {
    : >"$CLUSTER"/etc/plugstack.conf
    run srun -K -N2 -n3 -m cyclic idr-torch run -- "${ALLREDUCE[@]}"
    assert_world "n1 n1:0,2 n2:1 sum"
    run srun -n2 idr-torch run verbose -- "$PROBE"
    assert_world "10.77.0.1 n1:0,1"
    assert_once "2 tasks on 1 node"
    run srun -K -w n3 idr-torch run -- sleep 999 : -w n1 idr-torch run -- sleep 999
    assert_failure
    assert_once "rank 0 runs on n3"
}

@test "run under the flag keeps its values, and adds profiles" {
    hostfile n3 n1
    run srun -n2 -m arbitrary --idr-torch idr-torch run -- "$PROBE"
    assert_world "10.77.0.3 n3:0 n1:1"
    run srun -n2 -m arbitrary --idr-torch=ports=3000-3003 \
        idr-torch run profile=jax -- printenv JAX_COORDINATOR_ADDRESS
    assert_lines 10.77.0.3:3003 10.77.0.3:3003
}

@test "explain shows what the plugin set, and what changed since" {
    run srun --idr-torch=profile=debug env WORLD_SIZE=7 idr-torch explain --json
    assert_equal "$(json MASTER_ADDR)" "'10.77.0.1' built-in {master_addr}"
    assert_equal "$(json NCCL_DEBUG)" "'INFO' profile debug:4"
    assert_equal "$(json WORLD_SIZE)" "'7' built-in {world_size}, and changed since"
}

@test "profiles shows which folder's file counts" {
    profile jax '# my own'
    run idr profiles
    output=$(tr -s ' ' <<<"$output")
    assert_has " jax user my own"
    assert_has " jax shipped (hidden"
}
