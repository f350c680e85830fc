# cluster: --proctrack cgroup
# A node is dead, and Slurm does not know it yet, or sets it down.
# shellcheck disable=SC2016,SC2154
load helpers

@test "stacks shows the other nodes and names the dead one, as does the verdict when Slurm ends the step" {
    start_srun -N2 --idr-torch=watch sh -c 'echo up; exec sleep 999'
    await has_lines 2 ^up
    power_off n2
    run user idr-torch stacks "$(squeue -h -o %i)"
    assert_has "rank 0 on n1 is sleeping (sleep)"
    assert_once "n2 gives no answer"
    scontrol update NodeName=n2 State=DOWN Reason="Not responding"
    undo+=("scontrol update NodeName=n2 State=RESUME")
    finish_srun
    assert_verdict 1 "n2 was lost: it died, or was cut off from srun; rank 0 followed"
}
