# cluster:
# one release
# Jobs that are sound must stay so.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154
load helpers

@test "of two copies of the plugin the first one acts" {
    cp "$PLUGIN" copy.so
    plugstack ports=3000-3003
    echo "optional $PWD/copy.so ports=4000-4003" >>"$CLUSTER"/etc/plugstack.conf
    run srun -N2 --idr-torch sh -c "$PROBE; sleep 4"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3000
    assert_equal "$(grep -vc ^task <<<"$output")" 0
}

@test "only the nodes' line says rendezvous=off" {
    plugstack rendezvous=off
    host_line login "required $PLUGIN"
    run srun -N2 --idr-torch sh -c "$PROBE; sleep 6"
    assert_world "n1 n1:0 n2:1"
    assert_silent
}

@test "a node's packets to srun are lost for a while" {
    sabotage n2 init.hold
    start_srun -N2 --idr-torch "$PROBE"
    await connections_are 1
    # The connection opens, and its first bytes are lost five times, for about 6 s.
    nft "table inet t { chain c { type filter hook input priority 0;
        ip saddr 10.77.0.2 tcp dport $(our_port) tcp flags psh counter drop; }; }"
    release
    await eval '[[ $(nft list ruleset) =~ packets\ ([5-9]|[1-9][0-9]) ]]'
    nft flush ruleset
    finish_srun
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_silent
}

start_waiting() {
    sabotage n2 task_init.hold
    start_srun -N2 --ntasks-per-node=2 "--idr-torch=$1" "$PROBE"
    await waiting_are 2
    await eval '[[ $(wc -l <"$CLUSTER"/nodes/n2/task_init.held) == 2 ]]'
}

@test "the job is suspended during the wait, for longer than timeout=" {
    start_waiting timeout=8
    job=$(squeue -h -o %i)
    scontrol suspend "$job"
    await waiting_are 0
    began=$SECONDS
    await eval '((SECONDS > began + 11))'
    release
    scontrol resume "$job"
    finish_srun
    assert_world "10.77.0.1 n1:0,1 n2:2,3"
    assert_silent
}

@test "a warning signal during the wait is dropped, and the program still gets later ones" {
    sabotage n2 task_init.hold
    start_srun -v -N2 --idr-torch sh -c "$PROBE; grep SigIgn /proc/self/status"
    await waiting_are 1
    await eval '[[ $(grep -c "1 tasks started" log) == 2 ]]'
    kill -USR2 "$(waiting)"
    # Both tasks must wait in the plugin when Slurm's signal comes.
    stop_processes "$srun_pid"
    release
    await waiting_are 2
    user scancel --signal=USR1 "$(squeue -hs -o %i)"
    kill -CONT "$srun_pid"
    finish_srun
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(grep SigIgn <<<"$output" | uniq)" "$(srun grep SigIgn /proc/self/status)"
}

@test "with a late task here and a later node there, the node is named, by its NodeName" {
    sabotage n1 task1.hold
    sabotage unlisted task_init.hold
    start_srun -w n1,unlisted --ntasks-per-node=2 --idr-torch=timeout=10 "${TRACE[@]}"
    await waiting_are 1
    began=$SECONDS
    await eval '((SECONDS > began + 3))'
    rm "$CLUSTER"/nodes/n1/task1.hold
    finish_srun
    assert_only "unlisted did not check in within timeout=10"
    assert_no_harm
    rm log
    sabotage unlisted user_init.fail
    run srun -w n1,unlisted --idr-torch true
    assert_only "unlisted dropped out"
}

@test "a heterogeneous step holds its ports on the master alone" {
    for settings in port=29500 rendezvous=off,ports=29500-29503; do
        wait=(sh -c 'echo up; exec sleep 999')
        start_srun --idr-torch=$settings -w n1 "${wait[@]}" : -w n2 "${wait[@]}"
        await eval '[[ $(grep -c up log) == 2 ]]'
        bind=(python3 -Sc 'import socket; socket.socket().bind(("", 29500))')
        on n2 "${bind[@]}"
        run on n1 "${bind[@]}"
        assert_has "Address already in use"
        user scancel --me
        await cluster_is_idle
        rm log
    done
}

@test "ports that NCCL and PyTorch take by number are skipped, unless there are no others" {
    batch -N2 <<-EOF
		for i in 1 2; do srun --idr-torch=ports=28028-28035 printenv MASTER_PORT; done
		for i in 1 2; do srun idr-torch run ports=25996-26003 -- printenv MASTER_PORT; done
		srun --idr-torch=ports=28028-28031 printenv MASTER_PORT
	EOF
    assert_lines 28032{,,,} 26000{,,,} 28028{,}
}

@test "a huge stack limit, a closed standard error, and --no-allocate" {
    # Slurm's own threads set their stack size.
    run user bash -c 'ulimit -s 4194304 -v 4000000 && srun --propagate=NONE -N2 --idr-torch "$0"' "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    start as-user sh -c 'exec srun -N4 --idr-torch=verbose "$0" 2>&-' "$PROBE"
    srun_pid=$!
    finish_srun
    assert_world "10.77.0.1 n1:0 n2:1 n3:2 n4:3"
    run command srun -Q --no-allocate -w n1,n2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}

slurmd_lines() { grep -h "idr-torch: .*step=$job\.0 " "$CLUSTER/log/$1.slurmd" | sed 's/.*idr-torch: //'; }

@test "slurmd's log has one line for a step, and one more for a failure" {
    release=$(idr-torch --version | cut -d' ' -f2)
    run srun -N2 --ntasks-per-node=2 --idr-torch=port=3000 printenv SLURM_JOB_ID
    assert_silent
    job=${lines[0]} who="step=${lines[0]}.0 user=user uid=$(id -u user)"
    for node in n1 n2; do
        assert_equal "$(slurmd_lines $node)" "release=$release $who master=10.77.0.1 port=3000"
    done
    sabotage n2 setenv $'SLURM_STEP_NODELIST=x\e[1m'
    run srun -N2 --ntasks-per-node=2 --idr-torch true
    assert_only "n2: the node list"
    job=$((job + 1))
    await cluster_is_idle
    for node in n1 n2; do
        output=$(slurmd_lines $node)
        assert_equal "$(wc -l <<<"$output")" 2
        assert_has "master=none"
        assert_has "the node list 'x?[1m' is malformed"
    done
    calm
    run srun -v --idr-torch true
    assert_has "idr-torch: release $release"
}

@test "a master that another plugin has set, as enroot's hook does, is replaced with no notice" {
    sabotage n1 setenv MASTER_PORT=29500 MASTER_ADDR=n1-ib
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_silent
}
