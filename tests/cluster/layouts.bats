# cluster:
load helpers

# PyTorch sees only the variables, so it runs in two layouts, and the others check those alone.

@test "an uneven layout, -N2 -n3" {
    run srun -K -N2 -n3 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0,1 n2:2 sum"
    assert_silent
}

@test "6,1,1 and 2(x3),1" {
    run salloc -N4 --ntasks-per-node=2 srun -K -n7 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,1 n2:2,3 n3:4,5 n4:6"
    hostfile n1 n1 n1 n1 n1 n1 n2 n3
    run srun -K -n8 -m arbitrary --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,1,2,3,4,5 n2:6 n3:7"
}

@test "-m cyclic" {
    run srun -K -N2 -n3 -m cyclic --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,2 n2:1"
}

@test "a step on the last two nodes of its job" {
    batch -N3 <<<"srun -N2 -n2 -r1 --idr-torch $PROBE; srun -N2 -n2 -x n2 --idr-torch $PROBE"
    assert_world "10.77.0.2 n2:0 n3:1" "10.77.0.1 n1:0 n3:1"
}

@test "a host file" {
    hostfile n3 n1 n2
    run srun -K -n3 -m arbitrary --idr-torch "$PROBE"
    assert_world "10.77.0.3 n3:0 n1:1 n2:2"
}

@test "a host file that returns to a node, in a batch job" {
    printf '%s\n' n2 n4 n2 n1 n4 >hosts
    batch -N4 -n16 --ntasks-per-node=4 \
        <<<"unset SLURM_NTASKS_PER_NODE SLURM_NNODES SLURM_JOB_NUM_NODES
            SLURM_HOSTFILE=hosts srun -n5 -m arbitrary --idr-torch $PROBE"
    assert_world "10.77.0.2 n2:0,2 n4:1,4 n1:3"
}

@test "a heterogeneous step" {
    run srun -K --idr-torch -w n3 -n2 "$PROBE" : -w n1 -n2 "$PROBE"
    assert_world "10.77.0.3 n3:0,1 n1:2,3"
}

@test "the flag on a later component, --export=NONE, and components of several nodes" {
    run srun --export=NONE -w n4 "$PROBE" : --idr-torch -w 'n[1-2]' -n3 "$PROBE" : -w n3 "$PROBE"
    assert_world "10.77.0.4 n4:0 n1:1,2 n2:3 n3:4"
}

@test "--het-group in a heterogeneous batch job" {
    batch <<-EOF
		#SBATCH -w n2 -n1
		#SBATCH hetjob
		#SBATCH -w n4 -n2
		#SBATCH hetjob
		#SBATCH -w n1,n3 -n2
		srun --idr-torch --het-group=0-2 $PROBE
		srun --idr-torch --het-group=1,2 $PROBE
		srun --idr-torch --het-group=2 $PROBE
		srun --idr-torch --het-group=1 $PROBE
		srun --idr-torch $PROBE
	EOF
    assert_world "10.77.0.2 n2:0 n4:1,2 n1:3 n3:4" "10.77.0.4 n4:0,1 n1:2 n3:3" \
        "10.77.0.1 n1:0 n3:1" "10.77.0.4 n4:0,1" "10.77.0.2 n2:0"
}

@test "a heterogeneous step inside a plain job" {
    batch -N3 --ntasks-per-node=2 <<<"srun --idr-torch -N1 -n1 -w n3 $PROBE : -N2 -n4 $PROBE"
    assert_world "10.77.0.3 n3:0 n1:1,2 n2:3,4"
}

@test "rank 0 on a node whose NodeName does not resolve" {
    run getent hosts unlisted
    assert_failure
    hostfile unlisted n1
    run srun -K -n2 -m arbitrary --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.5 unlisted:0 n1:1 sum"
}

@test "four steps of one job at once on the same nodes" {
    # Each step waits for all four, so that they do overlap.
    cat >step <<-EOF
		touch up.\$SLURM_STEP_ID
		until [ \$(ls up.* | wc -l) = 4 ]; do sleep 0.1; done
		exec $PROBE
	EOF
    batch -N2 <<<'for i in 1 2 3 4; do srun -K --overlap --idr-torch sh step & done; wait'
    world="10.77.0.1 n1:0 n2:1"
    assert_world "$world" "$world" "$world" "$world"
    assert_equal "$(ports_seen | awk '{ print int($1 / 4) }' | uniq | wc -l)" 4
}

@test "--export=NONE, and a list of names" {
    for export in NONE HOME; do
        run srun -N2 -n3 --export=$export --idr-torch "$PROBE"
        assert_world "10.77.0.1 n1:0,1 n2:2"
    done
}

@test "one node, and one task" {
    run srun -K -w n2 -n2 --idr-torch "$PROBE"
    assert_world "10.77.0.2 n2:0,1"
    run srun --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0"
}

@test "plane, Pack, overcommit, node ranges and node files" {
    run salloc -N2 -n32 srun -n6 -m plane=2 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0,1,4,5 n2:2,3"
    run salloc -N2 -n32 srun -n18 -m block,Pack --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:$(seq -s, 0 15) n2:16,17"
    run srun -N2 -n40 -O --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:$(seq -s, 0 19) n2:$(seq -s, 20 39)"
    run srun -N2-3 -n3 --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1 n3:2"
    printf '%s\n' n4 n2 >nodes
    run srun -w ./nodes -n2 --idr-torch "$PROBE"
    assert_world "10.77.0.2 n2:0 n4:1"
}

@test "--multi-prog, --bcast, --label, --mpi=pmi2, --resv-ports and task scripts" {
    echo "0-2 $PROBE" >programs
    run srun -N2 -n3 --idr-torch --multi-prog programs
    assert_world "10.77.0.1 n1:0,1 n2:2"
    for option in --label --mpi=pmi2 --unbuffered --exclusive --no-kill --task-prolog=/bin/true \
        --prolog=/bin/true --resv-ports "--bcast=$CLUSTER/here/scratch/copy"; do
        run srun -N2 -n2 "$option" --idr-torch "$PROBE"
        assert_world "10.77.0.1 n1:0 n2:1"
    done
}

@test "--preserve-env, whose SLURM_NTASKS is the job's" {
    batch -N3 -n6 <<<"srun -E -N2 -n3 --idr-torch $PROBE"
    assert_world "10.77.0.1 n1:0,1 n2:2"
}

@test "salloc, --jobid, a job array, and srun inside a task" {
    run salloc -N2 srun --idr-torch "$PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    run salloc -N2 sh -c "env -i PATH=$PATH SLURM_CONF=$SLURM_CONF srun --jobid=\$SLURM_JOB_ID -N2 --idr-torch $PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    batch -N2 --array=7 <<<"srun --idr-torch $PROBE"
    assert_world "10.77.0.1 n1:0 n2:1"
    run salloc -N3 srun -N1 -n1 --idr-torch srun --overlap -N2 -n2 -w n2,n3 --idr-torch "$PROBE"
    assert_world "10.77.0.2 n2:0 n3:1"
    assert_silent
}

@test "--pty" {
    await nothing_completes
    run user script -qec "srun -N2 --pty --idr-torch=verbose sh -c '$PROBE >>tasks'" /dev/null </dev/null
    assert_has $'idr-torch:   n1: rank 0, no GPU\r\n'
    await cluster_is_idle
    output=$(cat tasks)
    assert_world "10.77.0.1 n1:0 n2:1"
}
