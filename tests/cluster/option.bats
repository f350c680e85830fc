# cluster:
# shellcheck disable=SC2016
load helpers

@test "--help shows the option and its settings" {
    for command in srun sbatch salloc; do
        run user $command --help
        assert_success
        assert_has "--idr-torch"
        assert_has "interface=NAME"
    done
}

@test "a bad setting stops srun, sbatch and salloc before any allocation" {
    before=$(srun printenv SLURM_JOB_ID)
    for kind in required optional; do
        STACK=$kind plugstack
        for command in "srun true" "sbatch --wrap=true" "salloc true"; do
            run user "${command% *}" --idr-torch=verbose,port=80 "${command#* }"
            assert_failure
            assert_equal "$output" "idr-torch: 'port=80' is not valid; write port=N with N from 1024 to 65535"
        done
    done
    run srun --idr-torch=verbos true
    assert_once "'verbos' is not a setting; use on, off, help, verbose, quiet, addr=HOST"
    assert_equal "$(srun printenv SLURM_JOB_ID)" $((before + 1))
}

@test "without the flag, and with off, a task's environment is as without the plugin" {
    # Only what differs between any two steps is masked.
    cat >show <<-'EOF'
		env | sort | sed -E 's/^(SLURM_(STEP_?ID|TASK_PID|SRUN_COMM_PORT|STEP_LAUNCHER_PORT|STEP_RESV_PORTS))=.*/\1/' \
		    >$1.$SLURM_PROCID
		ls /proc/self/fd >>$1.$SLURM_PROCID
	EOF
    : >plugstack.none
    mv "$CLUSTER"/etc/plugstack.conf plugstack.ours
    chown user plugstack.*
    ln -s "$PWD/plugstack" "$CLUSTER"/etc/plugstack.conf
    cp plugstack.ours plugstack && chown user plugstack
    salloc -N2 sh -ec 'srun sh show with; srun --idr-torch=off sh show off
        cp plugstack.none plugstack; srun sh show without'
    rm "$CLUSTER"/etc/plugstack.conf
    for rank in 0 1; do
        grep -q SLURM_PROCID=$rank without.$rank
        diff with.$rank without.$rank
        # Slurm itself records the option.
        diff <(grep -v SPANK_OPTION off.$rank) without.$rank
    done
}

@test "the flag adds the documented variables and no others" {
    salloc -N2 sh -ec 'srun env >plain; srun --idr-torch env >flagged'
    output=$(comm -13 <(cut -d= -f1 plain | sort -u) <(cut -d= -f1 flagged | sort -u) |
        grep -v SPANK_OPTION | LC_ALL=C sort | xargs)
    assert_equal "$output" "GROUP_RANK GROUP_WORLD_SIZE IDR_TORCH_CPUS IDR_TORCH_DEVICE \
IDR_TORCH_GPU_IDS IDR_TORCH_HOSTNAME IDR_TORCH_IS_MASTER IDR_TORCH_MARKER IDR_TORCH_NODELIST \
LOCAL_RANK LOCAL_WORLD_SIZE MASTER_ADDR MASTER_PORT NODE_RANK PET_LOCAL_ADDR PET_MASTER_ADDR \
PET_MASTER_PORT PET_NNODES PET_NODE_RANK PET_RDZV_CONF RANK WORLD_SIZE"
}

@test "IDR_TORCH_CPUS is the task's share of what it may use" {
    show=(--idr-torch=quiet printenv IDR_TORCH_CPUS)
    run srun -N1 -n2 --gpus-per-task=1 --cpus-per-gpu=4 "${show[@]}"
    assert_lines 4 4
    batch -n2 -c4 <<<"srun ${show[*]}"
    assert_lines 4 4
    batch --exclusive -N1 -n2 <<<"srun ${show[*]}"
    assert_lines 8 8
    # On srun the option also means --exact, so Slurm gives the step one CPU for each task.
    run srun --exclusive -N1 -n2 "${show[@]}"
    assert_lines 1 1
    run srun -N1 -n20 -O "${show[@]}"
    assert_equal "$(sort -u <<<"$output")" 1
}

@test "IDR_TORCH_CPUS is the step's own, and a task without GPUs has cpu" {
    batch -n2 -c4 <<-'EOF'
		srun -n1 -c3 --idr-torch sh -c 'echo $IDR_TORCH_CPUS $IDR_TORCH_DEVICE "[$IDR_TORCH_GPU_IDS]"'
	EOF
    assert_has "3 cpu []"
}

@test "stale variables are replaced, with one notice" {
    export RANK=9 WORLD_SIZE=99 MASTER_ADDR=elsewhere MASTER_PORT=29500
    run srun -N2 --ntasks-per-node=2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,1 n2:2,3"
    assert_once "replaced your MASTER_ADDR=elsewhere and MASTER_PORT=29500; .* addr= and port="
    run srun -n4 --idr-torch "$PROBE"
    assert_once "replaced your"
    run srun -N2 --idr-torch=quiet "$PROBE"
    assert_silent
}

@test "addr= and port= choose the master" {
    MASTER_ADDR=n1 MASTER_PORT=29500 run srun -K -N2 --idr-torch=addr=n1,port=29500 "${ALLREDUCE[@]}"
    assert_world "n1 n1:0 n2:1 sum"
    assert_equal "$(ports_seen)" 29500
    assert_silent
}

@test "verbose prints one summary" {
    run srun -N2 -n3 -m cyclic --idr-torch=verbose,ports=2000-2003 true
    assert_equal "$output" "idr-torch: release $(idr-torch --version | cut -d' ' -f2), settings: \
verbose (command line), ports=2000-2003 (command line)
idr-torch: network check: passed
idr-torch: 3 tasks on 2 nodes, master n1 (10.77.0.1), ports 2000-2003
idr-torch:   n1: ranks 0,2, no GPU
idr-torch:   n2: rank 1, no GPU"
}

@test "the user's value beats the site's, within the site's limits" {
    plugstack verbose ports=3000-3099 timeout=60 interface=ib0
    run srun -N2 --idr-torch true
    assert_once "master n1 (10.88.0.1), ports 30"
    run srun -N2 --idr-torch=quiet,interface=eth0,ports=3010-3013 "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3010
    assert_silent
    for setting in ports=2000-3099 port=4000 timeout=61; do
        run sbatch --idr-torch=$setting --wrap=true
        assert_failure
        assert_once "'$setting' is .* the site's"
    done
}

@test "a plugstack line with capitals, blanks and CRLF, or listed twice, works" {
    plugstack $'  PORTS = 3000-3003\tQuiet\r'
    echo "optional $PLUGIN ports=4000-4003" >>"$CLUSTER"/etc/plugstack.conf
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3000
}

@test "plugstack.conf.example works as it stands and with every setting in it" {
    example=$CLUSTER/usr/share/doc/spank-idr-torch/plugstack.conf.example
    sed "s|/usr/local/lib/slurm|${PLUGIN%/*}|" "$example" >"$CLUSTER"/etc/plugstack.conf
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    plugstack "$(sed -n 's/^#   \([a-z][^ ]*\)  .*/\1/p' "$example" | xargs)"
    run srun -N2 --idr-torch "$PROBE"
    assert_world "n1 n1:0 n2:1"
}

@test "sbatch's option reaches its steps, not its script, and off undoes it" {
    batch -N2 <<-EOF
		#SBATCH --idr-torch
		echo script "[\$RANK\$MASTER_ADDR]"
		srun $PROBE
		srun --idr-torch=off sh -c 'echo off "[\$RANK\$MASTER_ADDR]"'
	EOF
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(grep -v ^task <<<"$output")" $'script []\noff []\noff []'
}

@test "salloc's option reaches its steps, but not its interactive shell" {
    run salloc -N2 --idr-torch=ports=3000-3003 srun "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    assert_equal "$(ports_seen)" 3000
    run salloc -N2 --idr-torch srun --interactive --preserve-env sh -c 'echo "[$RANK]"'
    assert_lines "[]"
}

@test "a requeued job and steps in a row each get a fresh world" {
    cat >job.sh <<-EOF
		#!/bin/sh
		srun --idr-torch $PROBE
		srun -n3 -O --idr-torch $PROBE
		[ -n "\$SLURM_RESTART_COUNT" ] || scontrol requeue \$SLURM_JOB_ID
	EOF
    id=$(sbatch --parsable -N2 -o job.out --open-mode=append job.sh)
    requeued() { [[ $(scontrol show job "$id") == *PENDING*Restarts=1* ]]; }
    await requeued
    # slurmd refuses a credential from the second in which it revoked the last one.
    scontrol update JobId="$id" StartTime=now+2
    await job_is_over "$id"
    output=$(cat job.out)
    assert_world "10.77.0.1 n1:0 n2:1" "10.77.0.1 n1:0,1 n2:2" \
        "10.77.0.1 n1:0 n2:1" "10.77.0.1 n1:0,1 n2:2"
}

@test "no Slurm command in the task's PATH" {
    run srun -N2 --export=ALL,PATH=/nowhere --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}

@test "a forged ticket and a forged marker change nothing" {
    export SLURM_IDR_TORCH_TICKET=2000:0123456789abcdef0123456789abcdef IDR_TORCH_MARKER=';;=@^'
    run srun -n2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,1"
    run srun -N2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
}
