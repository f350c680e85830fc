# cluster:
# shellcheck disable=SC2016
load helpers

idr() { user idr-torch "$@"; }

# json NAME: the value and the origin of a variable in $output.
json() {
    python3 -c 'import json, sys
row = json.load(sys.stdin)["variables"][sys.argv[1]]
print(ascii(row["value"]), row["origin"])' "$1" <<<"$output"
}

@test "help, version and exit codes" {
    run idr --help
    assert_success
    assert_has "interface=NAME"
    run idr --version
    [[ $output =~ ^idr-torch\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    touch plain-file
    while read -r code words; do
        # shellcheck disable=SC2086
        run sh -c 'idr-torch "$@"; echo "exit $?"' - $words
        assert_equal "${lines[-1]}" "exit $code"
    done <<-EOF
		2
		2 docter
		2 run true
		2 run port=1 -- true
		2 explain --rank
		2 explain --nodes n[1-2] --rank 2
		2 profiles check
		2 doctor extra
		1 run interface=ib9 -- true
		1 run -- false
		0 run -- printf --help
		126 run -- ./plain-file
		127 run -- no-such-program
	EOF
    run sh -c 'idr-torch explain >/dev/full'
    assert_failure
}

@test "the command and the plugin link libc alone, and the plugin exports only SPANK's names" {
    for file in "$(command -v idr-torch)" "$PLUGIN"; do
        assert_equal "$(readelf -d "$file" | grep NEEDED | grep -v 'ld-linux\|libpthread' |
            grep -o '\[lib.*so')" "[libc.so"
    done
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
    run srun -K -w n3 idr-torch run -- sleep 60 : -w n1 idr-torch run -- sleep 60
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

@test "explain for a pretend step" {
    NCCL_DEBUG=WARN run idr explain --nodes 'b,a[08-10]' --tasks-per-node=4 --gpus-per-node 4 \
        --rank 6 port=3000 profile=debug
    output=$(tr -s ' ' <<<"$output")
    assert_has $'\nLOCAL_RANK 2 built-in {local_rank}\n'
    assert_has $'\nNODE_RANK 1 '
    assert_has $'\nIDR_TORCH_NODELIST b,a08,a09,a10 '
    assert_has $'\nIDR_TORCH_DEVICE cuda:2 '
    assert_has $'\nNCCL_DEBUG WARN profile debug:4, but your value stays\n'
    run idr explain --nodes 'n[0-99999999999]'
    assert_once "past the limit"
    run idr explain --json --nodes 'n[1-250000]' --tasks-per-node 64 --rank 15999999
    assert_equal "$(json NODE_RANK)" "'249999' built-in {node_rank}"
    assert_equal "$(json IDR_TORCH_NODELIST)" "None built-in {nodelist}, which has no value here"
}

@test "explain keeps hostile text as text in all three forms" {
    hostile=$'it\'s $(touch ran.0) `x` "q" \\ \n\e[2J \xc3\xa9\xff'
    export NCCL_DEBUG=$hostile
    idr explain --shell profile=debug >script
    assert_equal "$(env -i sh -c '. ./script; printf %s "$NCCL_DEBUG"')" "$hostile"
    [[ ! -e ran.0 ]]
    run idr explain --json profile=debug
    assert_equal "$(json NCCL_DEBUG)" \
        "'it\\'s \$(touch ran.0) \`x\` \"q\" \\\\ \\n\\x1b[2J \\xe9\\ufffd' profile debug:4, but your value stays"
    run idr explain profile=debug
    assert_lacks $'\e'
}

@test "profiles lists profiles and facts, and checks files" {
    profile jax '# my own' 'export A="x" # c' 'B?={rank}' 'C ^= /c' 'D_* = *'
    run idr profiles
    output=$(tr -s ' ' <<<"$output")
    assert_has " jax user my own"
    assert_has " jax shipped (hidden"
    assert_has " {spare_port} the last reserved port"
    run idr profiles check "$CLUSTER"/home/.config/idr-torch/profiles/jax.profile
    assert_equal "$output" $'A = x\nB ?= {rank}\nC ^= /c\nD_* = *'
    echo 'A = {rnak}' >bad
    run idr profiles check bad "$CLUSTER"/usr/share/idr-torch/profiles/*
    assert_equal "$status" 1
    assert_equal "$(grep idr-torch: <<<"$output")" \
        "idr-torch: bad:1: '{rnak}' is not a fact; the nearest is {rank}, and {{ is a literal brace"
}

completions() {
    # shellcheck source=/dev/null
    source "$CLUSTER"/usr/share/bash-completion/completions/idr-torch
    COMP_WORDS=(idr-torch "$@") COMP_CWORD=$# COMP_LINE="idr-torch $*"
    COMP_LINE=${COMP_LINE/ = /=}
    COMP_POINT=${#COMP_LINE}
    _idr_torch
    echo "${COMPREPLY[*]}"
}

@test "bash completes commands, settings and profiles" {
    assert_equal "$(completions d)" doctor
    assert_equal "$(completions run p)" "port= ports= profile="
    assert_equal "$(completions explain r)" rendezvous=off
    assert_equal "$(completions run profile = b)" bound-gpu
}
