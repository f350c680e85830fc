# cluster: --proctrack cgroup
# since: 24.05
# From this release on, Slurm marks a job that is in its GraceTime, and scontrol's requeue leaves the mark.
# shellcheck disable=SC2016,SC2154
load restarts

@test "a job that is preempted with a GraceTime ends COMPLETED, once" {
    at_exit scontrol update PartitionName=all GraceTime=0
    scontrol update PartitionName=all GraceTime=600
    submit --exclusive --idr-torch=continue=1,report=records <<-'EOF'
		srun bash -c '[[ $SLURM_RESTART_COUNT ]] && exit; trap "exit 0" TERM; echo up; sleep 999 & wait'
	EOF
    await has_lines 1 ^up job.out
    preempt n1
    finish_job
    assert_ended COMPLETED 0 1
    assert_records '[.reason, .next]' "[preempted,requeue]" "[null,null]"
}
