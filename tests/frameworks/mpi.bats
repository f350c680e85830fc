# cluster:
# shellcheck disable=SC2016
load helpers

# The test's nodes have pretend CPUs.
export PRTE_MCA_hwloc_default_binding_policy=none
# The programs sleep, since Open MPI may complain or hang if they end before its launch does.

gives_no_rank() {
    PATH=$FRAMEWORKS/../$1/bin:$PATH
    run salloc -N2 --ntasks-per-node=2 --idr-torch=watch mpirun sh -c 'echo "[$RANK$MASTER_ADDR]"; sleep 1'
    assert_lines "[]"{,,,}
    assert_silent
    run salloc -n2 --idr-torch srun -n1 --overlap mpirun -n 1 sh -c 'echo "[$RANK]"; sleep 1'
    assert_lines "[]"
}

takes_ranks() {
    PATH=$FRAMEWORKS/../$1/bin:$PATH
    batch -N2 --ntasks-per-node=2 --idr-torch <<<'mpirun idr-torch run -- python worker.py'
    assert_world_of 4
    run salloc -n2 mpirun idr-torch run -- sh -c 'echo $RANK $LOCAL_RANK $NODE_RANK $MASTER_ADDR; sleep 1'
    assert_lines "0 0 0 127.0.0.1" "1 1 0 127.0.0.1"
    if [[ $1 == mpich ]]; then
        # Its daemons come from srun, which keeps Slurm's order whatever -host says.
        run salloc -N2 mpirun -n 2 -host n2,n1 idr-torch run -- sh -c 'echo $RANK $(hostname) $MASTER_ADDR; sleep 1'
        assert_lines "0 n1 n1" "1 n2 n1"
        return
    fi
    printf '%s\n' n2 n1 >hostfile
    run salloc -N2 mpirun -n 2 --map-by seq --hostfile hostfile idr-torch run -- true
    assert_failure
    assert_once "the job's first node, n1, is taken as the master, but rank 0 runs on n2; use addr=n2"
}

@test "Open MPI in a flagged job gives no process a rank of ours" { gives_no_rank openmpi; }
@test "nor does MPICH" { gives_no_rank mpich; }
@test "idr-torch run takes Open MPI's ranks, and checks its guess of the master" { takes_ranks openmpi; }
@test "and MPICH's" { takes_ranks mpich; }
