# cluster: --conf SlurmdParameters=config_overrides,contain_spank --conf PrologFlags=Alloc
# since: 24.05
# shellcheck disable=SC2016
load reaping

@test "contain_spank: one world, and the ports stay held" {
    [[ $(scontrol show config) == *contain_spank* ]]
    run srun -K -N2 -n3 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0,1 n2:2 sum"
    run srun --idr-torch python3 -c \
        'import os, socket; socket.socket().bind(("", int(os.environ["MASTER_PORT"])))'
    assert_has "Address already in use"
}

@test "contain_spank: a command that cannot start leaves no zombie" { start_without_command; }

@test "contain_spank: no moment of a cancel or a kill leaves a zombie" { end_at_seeded_moments; }
