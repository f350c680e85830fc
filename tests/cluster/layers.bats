# cluster:
# one release
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

MASTER=(printenv MASTER_ADDR)

@test "a step's flag adds to the job's" {
    batch -N2 <<-EOF
		#SBATCH --idr-torch=interface=ib0
		srun --idr-torch ${MASTER[*]}
		srun --idr-torch=verbose --export=NONE /usr/bin/${MASTER[*]}
		srun --idr-torch=off,on ${MASTER[*]}
		srun --idr-torch=interface=auto ${MASTER[*]}
	EOF
    assert_lines 10.88.0.1{,,,} 10.77.0.1{,,,}
    assert_once "settings: interface=ib0 (sbatch or salloc), verbose (command line)$"
}

@test "sbatch's command line adds to the script's, and several flags add up" {
    batch --idr-torch=ports=3000-3003 <<<$'#SBATCH --idr-torch=interface=ib0\nsrun printenv MASTER_ADDR MASTER_PORT'
    assert_lines 10.88.0.1 3000
    run srun --idr-torch=interface=ib0 -w n1 "$PROBE" : --idr-torch=ports=3000-3003 -w n2 "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3000
}

@test "off holds over a heterogeneous step in a flagged job" {
    batch -N2 --idr-torch <<-'EOF'
		srun --idr-torch=off -N1 -n1 sh -c 'echo "[$RANK]"' : -N1 -n1 sh -c 'echo "[$RANK]"'
	EOF
    assert_lines "[]" "[]"
}

@test "the flag on a later component: salloc takes it, and sbatch says where it goes" {
    run salloc -w n1 : --idr-torch -w n2 srun --het-group=0,1 "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    printf '%s\n' '#!/bin/sh' '#SBATCH -n1' '#SBATCH hetjob' '#SBATCH -n1 --idr-torch' 'srun true' >job.sh
    run sbatch job.sh
    assert_only "put it before the first 'hetjob' line"
    sed -i 's/ --idr-torch//' job.sh
    run sbatch --idr-torch job.sh
    assert_silent
}

@test "IDR_TORCH_OPTIONS stands for the flag" {
    export IDR_TORCH_OPTIONS=interface=ib0
    run srun -N2 --export=NONE "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    run srun -w n2 "$PROBE" : -w n1 "$PROBE"
    assert_world "10.88.0.2 n2:0 n1:1"
    run srun --idr-torch=verbose true
    assert_once "settings: interface=ib0 (IDR_TORCH_OPTIONS), verbose (command line)$"
    batch --export=PATH,SLURM_CONF <<<"srun ${MASTER[*]}; IDR_TORCH_OPTIONS=off srun sh -c 'echo [\$RANK]'"
    assert_lines 10.88.0.1 "[]"
    run salloc --idr-torch=off,on srun "${MASTER[@]}"
    assert_lines 10.77.0.1
    IDR_TORCH_OPTIONS='' run srun sh -c 'echo "[$RANK]"'
    assert_lines "[]"
    IDR_TORCH_OPTIONS=port=1 run srun true
    assert_failure
    assert_only "IDR_TORCH_OPTIONS: 'port=1' is not valid"
}

@test "help shows the settings and the site's, and allocates nothing" {
    plugstack ports=3000-3999
    before=$(srun printenv SLURM_JOB_ID)
    for command in srun sbatch salloc; do
        run user $command --idr-torch=help </dev/null
        assert_success
        assert_has "stall-limit=SECONDS"
        assert_has "This site's settings: ports=3000-3999"
    done
    assert_equal "$(srun printenv SLURM_JOB_ID)" $((before + 1))
}

@test "likely slips are refused with the fix" {
    run srun --idr-torch=jax true
    assert_failure
    assert_only "'jax' is not a setting; write profile=jax$"
    run srun '--idr-torch=addr= verbose' true
    assert_only "'addr=' is not valid"
    run srun --idr-torch=rendezvous=off,watch true
    assert_only "'watch' needs a connection to srun, which rendezvous=off (command line) forbids"
    for settings in addr=0.0.0.0 addr=:: addr=0,rendezvous=off; do
        run srun -K -N2 --idr-torch=$settings sleep 999
        assert_failure
        assert_once "only the loopback address"
    done
}

@test "explain shows where each setting came from, and can apply the site's line" {
    plugstack interface=ib0 ports=3000-3999
    export IDR_TORCH_OPTIONS=timeout=9
    run salloc --idr-torch=quiet srun --idr-torch=profile=debug idr-torch explain
    assert_has "# settings: ports=3000-3999 (plugstack.conf), interface=ib0 (plugstack.conf), timeout=9 \
(IDR_TORCH_OPTIONS), quiet (sbatch or salloc), profile=debug (command line)"
    run user idr-torch explain --site --nodes 'n[1-2]' --json
    assert_has '{"setting":"timeout=9","origin":"IDR_TORCH_OPTIONS"}'
    assert_has '"NCCL_SOCKET_IFNAME":{"value":"ib0"'
    run user idr-torch explain --site port=2000
    assert_only "'port=2000' is outside the site's"
}

@test "srun's line is handed on, and a node's own line still wins and limits" {
    host_line login "required $PLUGIN interface=ib0"
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    host_line n1 "required $PLUGIN interface=eth0 ports=3000-3003"
    run srun --idr-torch "${MASTER[@]}"
    assert_lines 10.77.0.1
    run srun --idr-torch=port=4000 true
    assert_once "n1: 'port=4000' is outside the site's"
    host_line login "required $PLUGIN rendezvous=off"
    run srun -w n2,n3 --idr-torch "$PROBE"
    assert_world "n2 n2:0 n3:1"
}

@test "an exported MASTER_ADDR chooses the master's network, if it is rank 0's" {
    for name in n1-ib 10.88.0.1; do
        MASTER_ADDR=$name run srun -N2 --idr-torch "$PROBE"
        assert_world "10.88.0.1 n1:0 n2:1"
        assert_silent
    done
    MASTER_ADDR=n2-ib run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_only "replaced your MASTER_ADDR=n2-ib"
    edit_hosts n1 's/.* n1$/127.0.1.1 n1/'
    MASTER_ADDR=n1 run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_silent
}

@test "control characters never reach the terminal" {
    MASTER_ADDR=$'a\e[2J\xc2\x9b2J\x9b\xc3\xa9' run srun -N2 --idr-torch true
    assert_only $'MASTER_ADDR=a?.2J?2J?\xc3\xa9; '
}

@test "a module file turns the plugin on" {
    sed -n '/^#%Module/,/^```/p' "$CLUSTER"/usr/share/doc/spank-idr-torch/docs/admin.md | sed '$d' >idr-torch
    run user bash -c 'eval "$(modulecmd bash load ./idr-torch)" && srun -N2 "$0"' "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}
