# cluster: --proctrack cgroup
# What restarts= does in one allocation. tests/unit/policy.c has the whole table of decisions.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

@test "PyTorch resumes after an exception, and each log keeps the first attempt and marks the second" {
    batch -N2 -J mine -e job.err "$RESTARTS" <<<"srun --open-mode=t -o out.%t $RESUME raise"
    assert_only "a new attempt begins at .*, as step $job.1, after 1 restart and 0 requeues$"
    output=$(<job.err)
    assert_once "rank 1 on n2 failed first: ValueError: bad shard 17"
    assert_once "restart 1 of 3, on the same nodes$"
    assert_once "job $job (mine): completed after .*; 2 attempts; "
    assert_row "rank 1 on n2 failed first: ValueError: bad shard 17 (exit 1) *restarted, [0-9]* s lost$"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
    assert_records '[.user, .job_name, .partition, .step_nodes, .tasks, .rule, .reason]' \
        "[user,mine,all,n[1-2],2,"{first-error,completed}",null]"
    assert_equal "$(jq -r .run records | uniq | wc -c)" 17
    for file in out.0 out.1; do has_lines 1 "a new attempt begins" $file; done
    output=$(cat out.*)
    assert_resumed n1 n2
    assert_has "ValueError: bad shard 17"
    assert_no_state
}

@test "a run of one attempt prints nothing, and a stall is restarted" {
    batch -N2 "$RESTARTS" <<<"srun true"
    assert_equal "$output" ""
    rm records
    batch -N2 "$RESTARTS,progress=step,stall-limit=2" <<-'EOF'
		srun -o both.log sh -c '[ $IDR_TORCH_ATTEMPT = 1 ] || { seq -f "step %g" 3; exec sleep 999; }'
	EOF
    assert_attempts "[0,stalled,restart]" "[1,completed,null]"
    has_lines 1 "a new attempt begins" both.log
}

@test "a spare takes the place of a bad node, whatever srun's command line looks like" {
    export ERROR=$ECC ATTEMPTS='*'
    echo n3 >excluded
    cat >task <<-EOF
		./flaky || exit
		[ \$IDR_TORCH_ATTEMPT = 1 ] || exit 0
		$PROBE
		python3 -Bc 'import idr_torch as i; print("nodes", i.nodelist, i.num_nodes)'
	EOF
    submit -N4 --ntasks-per-node=2 "$RESTARTS,profile=idr_torch" <<<"srun --nodes 2 -n4 --exclud ./excluded -- sh task"
    finish_job
    assert_once "restart 1 of 3, with the spare n4 in place of n2, where the hardware failed$"
    assert_world "10.77.0.1 n1:0,1 n4:2,3"
    assert_equal "$(grep ^nodes <<<"$output" | uniq)" "nodes ['n1', 'n4'] 2"
    assert_records '[.kind, .nodes, .left_out]' "[hardware,n2,n2]" "[unknown,,n2]"
    has_lines 1 "step=$job.0 .* found this node bad: $ECC" "$CLUSTER"/log/n2.slurmd
}

@test "a node that crashes twice in a row is left out" {
    batch -N3 "$RESTARTS" <<<'srun -N2 -n2 sh -c "[ \$SLURMD_NODENAME != n2 ] || kill -SEGV \$\$"'
    assert_once "restart 2 of 3, with the spare n3 in place of n2, which was blamed twice in a row$"
}

@test "an error that one node alone has twice gets a try without it, and one of all nodes stops the run" {
    ATTEMPTS='*' ERROR="FileNotFoundError: /data" batch -N3 "$RESTARTS" <<<"srun -N2 -n2 ./flaky"
    assert_once "restart 2 of 3, with the spare n3 in place of n2, which alone had this error twice$"
    rm records
    run salloc -N3 srun -N2 -n2 "$RESTARTS" python3 -Sc 'import no_such_module'
    assert_once "not restarting: the program has failed twice in a row with the same error"
    assert_equal "$status" 1
    assert_attempts "[0,failed,restart]" "[1,failed,null]"
}

@test "a node that Slurm has drained is left out" {
    at_exit scontrol update NodeName=n2 State=RESUME
    submit -N3 "$RESTARTS" <<<'srun -N2 -n2 sh -c "echo up; until [ -e drained ]; do sleep 0.1; done; exec ./flaky"'
    await has_lines 2 ^up job.out
    scontrol update NodeName=n2 State=DRAIN Reason=test
    touch drained
    finish_job
    assert_once "restart 1 of 3, with the spare n3 in place of n2, which Slurm has drained$"
}

@test "a start-up that fails counts, and the node that did not come is left out" {
    cat >task <<-EOF
		[ \$IDR_TORCH_ATTEMPT\$RANK = 01 ] || exit 0
		touch $CLUSTER/here/scratch/sabotage
		until [ -e $CLUSTER/here/task_init.fail ]; do sleep 0.1; done
		exit 1
	EOF
    at_exit rm -f "$CLUSTER"/nodes/n2/scratch/sabotage
    submit -N3 "$RESTARTS" <<<"srun -N2 -n2 sh task"
    await test -e "$CLUSTER"/nodes/n2/scratch/sabotage
    sabotage n2 task_init.fail
    finish_job
    assert_once "restart 2 of 3, with the spare n3 in place of n2, which did not come to the start-up$"
    assert_records '[.outcome, .rule]' "[failed,first-exit]" "[failed,start-up]" "[completed,completed]"
}

@test "Slurm's own kill after a failure is no cancel: -K, --wait and MPI_Abort" {
    for option in --kill-on-bad --wait=1; do
        rm -f records
        batch -N2 --idr-torch=restarts=1,grace=999,report=records <<<"srun $option sh -c './flaky || exit; [ \$IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999'"
        assert_once "rank 1 on n2 failed first: ValueError: bad shard"
        assert_attempts "[0,failed,restart]" "[1,completed,null]"
    done
    cat >abort.py <<-'EOF'
		import os, sys, time
		if os.environ["IDR_TORCH_ATTEMPT"] == "0":
		    if os.environ["RANK"] == "1":
		        pmi = int(os.environ["PMI_FD"])
		        os.write(pmi, b"cmd=init pmi_version=1 pmi_subversion=1\n")
		        os.read(pmi, 99)
		        print("Abort(3) on node 1: application called MPI_Abort(MPI_COMM_WORLD, 3)", file=sys.stderr)
		        while "MPI_Abort" not in open("job.out").read():
		            time.sleep(0.01)
		        os.write(pmi, b"cmd=abort exitcode=3\n")
		    time.sleep(999)
	EOF
    batch -N2 "$RESTARTS" <<<"srun --mpi=pmi2 python3 -S abort.py"
    assert_once "rank 1 on n2 failed first: Abort(3) on node 1: application called MPI_Abort"
}

@test "a harmless signal does not stop a run at a later failure" {
    submit -N2 "$RESTARTS" <<-'EOF'
		srun bash -c 'trap "echo got" USR2; echo up; until [ -e go ]; do sleep 0.1; done; ./flaky || exit
		    [ $IDR_TORCH_ATTEMPT = 1 ] || exec sleep 999'
	EOF
    await has_lines 2 ^up job.out
    user scancel --signal=USR2 "$job"
    await has_lines 2 ^got job.out
    touch go
    finish_job
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}

@test "the count holds, srun returns the last code, and a warning in the wait reaches the next program" {
    cat >task.py <<-'EOF'
		import os, signal, sys, time
		attempt = int(os.environ["IDR_TORCH_ATTEMPT"])
		if attempt == 2:
		    signal.signal(signal.SIGUSR1, lambda *_: print("warned") or sys.exit(12))
		    time.sleep(999)
		sys.exit(f"Error {attempt}: HTTP Error 429")
	EOF
    submit --idr-torch=restarts=2,report=records <<<"srun python3 -S task.py"
    await grep -qs "restart 2 of 2, on the same nodes, after a wait of 10 s" job.out
    await waiting_are 1
    user scancel --signal=USR1 "$job"
    finish_job
    assert_has warned
    assert_equal "$(job_field ExitCode)" 12:0
    assert_records .attempt 0 1 2
}

@test "in the background, in a heterogeneous step and in an array" {
    profile counted 'TRY = {attempt}'
    batch -N2 "$RESTARTS" <<-'EOF'
		srun --mpi=pmi2 --idr-torch=profile=counted sh -c './flaky && echo "try $TRY $PMI_RANK"' &
		wait $!
	EOF
    assert_has "try 1 1"
    run salloc -w n1 : -w n2 srun "$RESTARTS" ./flaky : ./flaky
    assert_success
    assert_equal "$(grep '^attempt 1' <<<"$output" | sort | paste -sd,)" "attempt 1 rank 0/2 on n1,attempt 1 rank 1/2 on n2"
    submit --array 0-1 -w n2 --open-mode=append '--idr-torch=restarts=1,report=array.{job_id}' <<<"srun ./flaky"
    finish_job
    assert_equal "$(cat array.* | records - .outcome | tr -d '"')" "failed completed failed completed"
}

@test "every attempt reads the same input, from a file or from a pipe" {
    printf '%s\n' header 1 2 3 >input
    batch -N2 "$RESTARTS" <<-'EOF'
		show=(sh -c 'read=$(xargs); echo "$0 $IDR_TORCH_ATTEMPT $RANK read $read" && ./flaky')
		{ read -r header && srun "${show[@]}" file; } <input
		(sleep 1; seq 3) | srun "${show[@]}" pipe
		seq 3 | srun -i 0 "${show[@]}" first
		seq 3 | { srun --input=none true && echo "left $(xargs)"; }
	EOF
    assert_equal "$(grep ' read 1' <<<"$output" | sort | cut -d' ' -f1-3,5- | xargs)" \
        "$(echo {file\ {0,1}\ {0,1},first\ {0,1}\ 0,pipe\ {0,1}\ {0,1}}" 1 2 3")"
    assert_has "left 1 2 3"
}

@test "what cannot work is refused before any step is made" {
    run srun --idr-torch=restarts=1 "${TRACE[@]}"
    assert_only "'restarts=' needs a job that outlives the step"
    run salloc sh -c 'srun --pty --idr-torch=restarts=1 true; srun printenv SLURM_STEP_ID'
    assert_only "drop --pty"
    assert_equal "${lines[-1]}" 0
    run salloc srun --idr-torch=continue=1 "${TRACE[@]}"
    assert_only "'continue=' needs a batch job"
    submit --no-requeue <<<"srun --idr-torch=continue=1 touch ran.0"
    finish_job
    assert_only "'continue=' needs a job that may be requeued"
    run salloc srun --idr-torch=restarts=1 -N3 "${TRACE[@]}"
    assert_lacks idr-torch:
    assert_no_harm
}
