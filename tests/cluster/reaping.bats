# cluster:
# cluster: --proctrack linuxproc
# cluster: --proctrack cgroup
# Whatever ends a watched start-up, slurmstepd is left with no child that could get its node drained.
load reaping

@test "a command that cannot start leaves no zombie" { start_without_command; }

@test "a cancel or a kill at any moment of the start-up leaves no zombie" { end_at_seeded_moments; }
