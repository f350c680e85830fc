# cluster: --proctrack cgroup
# restarts= with launchers and frameworks that read Slurm's variables for themselves.
# shellcheck disable=SC2016,SC2154
load helpers

@test "torchrun's workers resume on a spare" {
    batch -N3 --idr-torch=restarts=1,grace=5 <<<"srun -N2 -n2 torchrun --nproc-per-node 1 $HERE/resume.py hardware"
    assert_has "result 1/2 on n3: attempt 1 from step 6, sum 30"
}

@test "Lightning forms its world without the node that was left out" {
    cat >task <<-'EOF'
		[ $IDR_TORCH_ATTEMPT = 1 ] && exec python with_lightning.py
		[ $SLURMD_NODENAME != n1 ] || { echo "GPU 0 has fallen off the bus" >&2; exit 1; }
	EOF
    batch -N3 --ntasks-per-node=2 --idr-torch=restarts=1 <<<"srun -N2 -n4 sh task"
    assert_once "with the spare n3 in place of n1"
    assert_results {0,1,2,3}"/4 3.0"
}
