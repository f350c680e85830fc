# The command with no Slurm. IDR_TORCH_BUILD is the folder that holds it.
# shellcheck disable=SC2016
load ../assertions

SOURCE=$BATS_TEST_DIRNAME/../../src

setup() {
    unset "${!SLURM_@}" "${!IDR_TORCH_O@}" NCCL_DEBUG PYTHONUNBUFFERED
    export PATH=$IDR_TORCH_BUILD:$PATH XDG_CONFIG_HOME=$BATS_TEST_TMPDIR SLURM_CONF=/dev/null
    PROFILES=$XDG_CONFIG_HOME/idr-torch/profiles
    mkdir -p "$PROFILES"
    # Nothing is installed yet.
    install -m 644 "$SOURCE"/profiles/* "$PROFILES"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "help, version and exit codes" {
    run idr-torch --help
    assert_success
    assert_has "interface=NAME"
    run idr-torch --version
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
		2 doctor --plugstack
		2 explain -x
		2 explain --json=1
		2 run watch -- true
		2 stacks
		2 stacks 1.x
		0 explain help
		1 run interface=ib9 -- true
		1 run -- false
		0 run -- printf --help
		126 run -- ./plain-file
		127 run -- no-such-program
	EOF
    run sh -c 'idr-torch explain >/dev/full'
    assert_failure
}

@test "explain for a pretend step" {
    NCCL_DEBUG=WARN run idr-torch explain --nodes 'b,a[08-10]' --tasks-per-node=4 --gpus-per-node 4 \
        --rank 6 port=3000 profile=debug
    output=$(tr -s ' ' <<<"$output")
    assert_has $'\nLOCAL_RANK 2 built-in {local_rank}\n'
    assert_has $'\nNODE_RANK 1 '
    assert_has $'\nIDR_TORCH_NODELIST b,a08,a09,a10 '
    assert_has $'\nIDR_TORCH_DEVICE cuda:2 '
    assert_has $'\nNCCL_DEBUG WARN profile debug:4, but your value stays'
    run idr-torch explain --nodes 'n[0-99999999999]'
    assert_once "past the limit"
    run idr-torch explain --json --nodes 'n[1-250000]' --tasks-per-node 64 --rank 15999999
    assert_equal "$(json NODE_RANK)" "'249999' built-in {node_rank}"
    assert_equal "$(json IDR_TORCH_NODELIST)" "None built-in {nodelist}, which has no value here"
}

@test "explain keeps hostile text as text in all three forms" {
    hostile=$'it\'s $(touch ran.0) `x` "q" \\ \n\e[2J \xc3\xa9\xff\xc2\x9b'
    export NCCL_DEBUG=$hostile
    idr-torch explain --shell profile=debug >script
    assert_equal "$(env -i sh -c '. ./script; printf %s "$NCCL_DEBUG"')" "$hostile"
    [[ ! -e ran.0 && $(cat script) != *$'\e'* ]]
    run idr-torch explain --json profile=debug
    assert_equal "$(json NCCL_DEBUG)" \
        "'it\\'s \$(touch ran.0) \`x\` \"q\" \\\\ \\n\\x1b[2J \\xe9\\ufffd\\x9b' profile debug:4, but your value stays"
    run idr-torch explain profile=debug
    assert_has '?[2J'
    assert_lacks $'\x9b'
}

@test "profiles lists profiles and facts, and checks files" {
    printf '%s\n' '# my own' 'export A="x" # c' 'B?={rank}' 'C ^= /c' 'D_* = *' >"$PROFILES"/jax.profile
    run idr-torch profiles
    output=$(tr -s ' ' <<<"$output")
    assert_has " jax user my own"
    assert_has " {spare_port} the last reserved port"
    run idr-torch profiles check "$PROFILES"/jax.profile
    assert_equal "$output" $'A = x\nB ?= {rank}\nC ^= /c\nD_* = *'
    echo 'A = {rnak}' >bad
    run idr-torch profiles check bad "$SOURCE"/profiles/*
    assert_equal "$status" 1
    assert_equal "$(grep idr-torch: <<<"$output")" \
        "idr-torch: bad:1: '{rnak}' is not a fact; the nearest is {rank}, and {{ is a literal brace"
}

completions() {
    # shellcheck source=/dev/null
    source "$SOURCE"/command/cli/completion/idr-torch
    COMP_WORDS=(idr-torch "$@") COMP_CWORD=$# COMP_LINE="idr-torch $*"
    COMP_LINE=${COMP_LINE/ = /=}
    COMP_POINT=${#COMP_LINE}
    _idr_torch
    echo "${COMPREPLY[*]}"
}

@test "bash completes commands, settings and profiles" {
    assert_equal "$(completions d)" doctor
    assert_equal "$(completions h) $(completions history --j)" "history --job --json"
    assert_equal "$(completions run p)" "port= ports= profile= progress="
    assert_equal "$(completions explain r)" "rendezvous=off report= restarts= resume="
    [[ $(completions run profile = b) == bound-gpu* ]]
    assert_equal "$(completions run stall)" "stall= stall-limit="
}

@test "run with no launcher is a world of one, and a nested one takes other ports" {
    RANK=5 run idr-torch run -- sh -c 'echo $RANK $WORLD_SIZE $MASTER_ADDR; idr-torch run -- test $MASTER_PORT -gt 0 &&
        test $MASTER_PORT != "$(idr-torch run -- printenv MASTER_PORT)"'
    assert_lines "0 1 127.0.0.1"
    run idr-torch run jax -- true
    assert_only "write profile=jax"
}

@test "explain applies a site's line from a file, and doctor folds the findings of 2,000 nodes" {
    echo "optional /x/spank_idr_torch.so interface=ib0 profile=threads" >stack
    run idr-torch explain --plugstack stack --json
    assert_equal "$(json GLOO_SOCKET_IFNAME)" "'ib0' built-in {gloo_interface}"
    assert_has '{"setting":"profile=threads","origin":"plugstack.conf"}'
    { seq -f 'n%04g: ok: fine' 2000 && seq -f 'n%04g: error: broken' 7 1500; } >findings
    run idr-torch doctor --fold <findings
    assert_equal "$status $output" $'1 n[0001-2000]: ok: fine\nn[0007-1500]: error: broken\nn[0001-2000]: 1 error, 0 warnings'
}
