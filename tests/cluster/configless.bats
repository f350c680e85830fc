# cluster: --configless
load helpers

# The login node has no file at all, and only this variable, which names the test's own controller.
configless() { user env -u SLURM_CONF SLURM_CONF_SERVER=login "$@"; }

@test "a configless cluster forms a world, and the doctor passes it" {
    run configless srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0 n2:1 sum"
    run configless idr-torch doctor
    assert_success
    assert_has "login: ok: $PLUGIN is built for this Slurm"
    assert_has "its other lines were not checked"
    run configless idr-torch doctor --nodes 'n[1-2]'
    assert_success
    assert_has "n[1-2]: ok: $PLUGIN is built for this Slurm"
}
