# cluster: --proctrack cgroup
# A run that needs another allocation, since a node is bad.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

export ERROR=$ECC

@test "with no spare the job is requeued, and keeps its comment, its exclusions and its output" {
    submit -N2 -x n3,unlisted --open-mode=truncate --comment mine "$RESTARTS" <<-'EOF'
		srun sh -c 'echo "first has $IDR_TORCH_ATTEMPT"'
		srun ./flaky
		echo went on
	EOF
    finish_job
    assert_has "first has 1"
    assert_has "attempt 1 rank 1/2 on n4"
    assert_once "completed after .*; 2 attempts"
    assert_row "left n2 out, requeued, .*waited"
    assert_equal "$(job_field ExcNodeList) $(job_field Comment) $(job_field JobState)" "n[2-3],unlisted mine COMPLETED"
    assert_records '[.attempt, .requeues, .next]' "[0,0,null]" "[0,0,requeue]" "[0,1,null]" "[1,1,null]"
    output=$(cat job.out.attempt-0)
    assert_once "restart 1 of 3: requeueing the job, since no spare node can take the place of n2"
    assert_has "uncorrectable ECC"
    assert_lacks "went on"
    assert_no_state
}

@test "a bad node stays out when the script requeues the job, also where the job needs that node" {
    ATTEMPTS='*' submit -N3 -x n4,unlisted --open-mode=append "$RESTARTS" <<-'EOF'
		srun -N2 -n2 ./flaky | cat
		[[ $SLURM_RESTART_COUNT ]] || scontrol requeue "$SLURM_JOB_ID"
	EOF
    finish_job
    assert_records '[.requeues, .step_nodes]' "[0,n[1-2]]" "[0,n[1,3]]" "[1,n[1,3]]"
    assert_no_state
}

@test "a node on which another step runs is no spare" {
    submit -N3 -x unlisted "$RESTARTS" <<-'EOF'
		if [[ -z $SLURM_RESTART_COUNT ]]; then
		    srun --idr-torch=off -N1 -n1 -w n3 sh -c 'touch busy; exec sleep 999' &
		    until [[ -e busy ]]; do sleep 0.1; done
		fi
		srun -N2 -n2 ./flaky
	EOF
    finish_job
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
}

@test "a job that may not be requeued, or could never start again, stops and names the node" {
    submit -N3 --no-requeue "$RESTARTS" <<<"srun -N2 -n2 -w n1,n2 ./flaky"
    finish_job
    assert_once "not restarting: no spare node can take the place of n2, .* may not be requeued; .*--exclude=n2$"
    assert_equal "$(job_field ExitCode)" 3:0
    submit -N5 "$RESTARTS" <<<"srun ./flaky"
    finish_job
    assert_once "not restarting: no spare node can take the place of n2, .* could never start without it"
    assert_attempts "[0,failed,null]" "[0,failed,null]"
    assert_no_state
}

@test "a task of an array is requeued alone, and a heterogeneous job whole" {
    submit --array 0-1 -N2 -x n4,unlisted --open-mode=append "$RESTARTS" <<<'[[ $SLURM_ARRAY_TASK_ID == 0 ]] || exit 0
        srun ./flaky'
    array=$job job=${job}_0
    await grep -qs requeueing job.out
    finish_job
    assert_has "attempt 1 rank 1/2 on n3"
    job=${array}_1
    assert_equal "$(job_field Restarts) $(job_field ExcNodeList)" "0 n4,unlisted"
    submit -x n2,n3,n4,unlisted "$RESTARTS" : -x n1,n4,unlisted "$RESTARTS" <<<'srun ./flaky : ./flaky'
    await eval '[[ $(job=$job+1 job_field ExcNodeList) == "n[1-2,4],unlisted" ]]'
    await eval '[[ $(squeue -h -j "$job" -o %T | uniq) == PENDING ]]'
}

@test "a changed line does not bring a second requeue for a bad node" {
    submit --idr-torch=restarts=1,report=records <<<"srun hostname; srun sh -c 'echo \"$ECC \$SLURMD_NODENAME\" >&2; exit \$0' \$((RANDOM % 99 + 1))"
    finish_job
    assert_once "not restarting: the step has had all"
    assert_equal "$(job_field Restarts)" 1
    assert_no_state
}
