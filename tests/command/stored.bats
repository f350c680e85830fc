# What users have stored with release 1.2.0. history.bats has its records.
load ../assertions

@test "a profile and a plugstack line give the values that they gave in 1.2.0" {
    cd "$BATS_TEST_DIRNAME/stored"
    run env -i "$IDR_TORCH_BUILD/idr-torch" explain --shell --plugstack plugstack.conf \
        --nodes 'b,a[08-10]' --tasks-per-node 2 --gpus-per-node=2 --rank 5 profile=./mine.profile
    assert_equal "$(grep -v MARKER <<<"$output")" "$(<values-of-1.2.0)"
}
