# cluster: --conf PlugStackConfig=plugstack.conf
load helpers

@test "the doctor fails a relative PlugStackConfig, as Slurm does" {
    run srun --idr-torch true
    assert_has "unrecognized option"
    run user idr-torch doctor
    assert_failure
    assert_has "error: PlugStackConfig=plugstack.conf is relative"
}
