# cluster: --proctrack cgroup --conf AuthInfo=cred_expire=12
# What restarts= does after each kind of failure. Slurm holds a requeued job back for cred_expire.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

@test "PyTorch resumes after an exception, and the first traceback stays in its file" {
    batch -N2 "$RESTARTS" <<<"srun -o out.%t $RESUME raise"
    assert_once "rank 1 on n2 failed first: ValueError: bad shard 17"
    assert_once "restart 1 of 3, on the same nodes$"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
    output=$(cat out.*)
    assert_resumed n1 n2
    assert_has "ValueError: bad shard 17"
}

@test "PyTorch resumes after a stall" {
    # On a crowded machine, Python's start and exit can be silent for longer than this limit. The
    # noise counts as progress until the program prints "hanging", which only the first attempt does.
    cat >noisy <<-'EOF'
		while sleep 0.3; do echo noise; done &
		trap 'kill $!' EXIT
		"$@"
	EOF
    batch -N2 "$RESTARTS,progress=hanging,stall-limit=3" <<<"srun sh noisy $RESUME hang"
    assert_resumed n1 n2
    assert_attempts "[0,stalled,restart]" "[1,completed,null]"
}

@test "a spare takes the place of a node whose hardware fails" {
    batch -N3 "$RESTARTS" <<<"srun -N2 -n2 $RESUME hardware"
    assert_once "restart 1 of 3, with the spare n3 in place of n2, where the hardware failed$"
    assert_resumed n1 n3
    assert_equal "$(records records '[.kind, .nodes]')" '["hardware","n2"] ["unknown",""]'
}

@test "with no spare the job is requeued, and keeps its comment, its exclusions and its output" {
    submit -N2 -x n3,unlisted --comment mine "$RESTARTS" <<<"srun $RESUME hardware; echo went on"
    finish_job
    assert_resumed n1 n4
    assert_equal "$(job_field ExcNodeList) $(job_field Comment) $(job_field JobState)" "n[2-3],unlisted mine COMPLETED"
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
    output=$(cat job.out.attempt-0)
    assert_once "restart 1 of 3: requeueing the job, since no spare node can take the place of n2"
    assert_has "uncorrectable ECC"
    assert_lacks "went on"
}

@test "a job that has lost its exclusion is requeued once more, at no cost to the count" {
    export ERROR=$ECC ATTEMPTS='*'
    submit -N2 -x n4,unlisted --open-mode=append --idr-torch=restarts=1,report=records <<-'EOF'
		trap 'exit 143' TERM
		srun ./flaky
	EOF
    # This leaves the job as it is when Slurm kills scontrol between its two commands.
    await eval '[[ $(job_field ExcNodeList) == "n[2,4],unlisted" ]]'
    scontrol update JobId="$job" ExcNodeList=n4,unlisted
    finish_job
    assert_once "requeueing the job once more, since Slurm gave it n2 again$"
    assert_has "attempt 1 rank 1/2 on n3"
    assert_equal "$(job_field ExcNodeList)" "n[2,4],unlisted"
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
}

@test "a node on which another step runs is no spare" {
    submit -N3 -x unlisted "$RESTARTS" <<-EOF
		if [[ -z \$SLURM_RESTART_COUNT ]]; then
		    srun --idr-torch=off -N1 -n1 -w n3 sh -c 'touch busy; exec sleep 99' &
		    until [[ -e busy ]]; do sleep 0.1; done
		fi
		srun -N2 -n2 $RESUME hardware
	EOF
    finish_job
    assert_resumed n1 n3
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
}

@test "where the user has named the nodes, the job is requeued or stops with the node's name" {
    export ERROR=$ECC
    submit -N3 --no-requeue "$RESTARTS" <<<"srun -N2 -n2 -w n1,n2 ./flaky"
    finish_job
    assert_once "not restarting: no spare node can take the place of n2, .* may not be requeued; .*--exclude=n2$"
    assert_equal "$(job_field ExitCode)" 3:0
    assert_attempts "[0,failed,null]"
}

@test "a node that is blamed twice in a row is left out, and the next attempt is a correct launch" {
    export ATTEMPTS='*' ERROR='ValueError: bad shard $IDR_TORCH_ATTEMPT'
    cat >task <<-EOF
		./flaky || exit
		[ \$IDR_TORCH_ATTEMPT = 2 ] || exit 0
		$PROBE
		python3 -Bc 'import idr_torch as i; print("nodes", i.nodelist, i.num_nodes)'
	EOF
    batch -N3 --ntasks-per-node=2 "$RESTARTS,profile=idr_torch" <<<"srun -N2 -n4 sh task"
    assert_once "restart 2 of 3, with the spare n3 in place of n2, which was blamed twice in a row$"
    assert_world "10.77.0.1 n1:0,1 n3:2,3"
    assert_equal "$(grep ^nodes <<<"$output" | uniq)" "nodes ['n1', 'n3'] 2"
}

@test "an import error costs two attempts" {
    run salloc -N2 srun "$RESTARTS" python3 -Sc 'import no_such_module'
    assert_verdict 1 "not restarting: the program has failed twice in a row with the same error, soon after its start, so a restart will not mend it"
    assert_attempts "[0,failed,restart]" "[1,failed,null]"
}

@test "the count holds, and srun returns the last attempt's code" {
    run salloc srun "$RESTARTS" sh -c 'echo "KeyError: $IDR_TORCH_ATTEMPT" >&2; exit $((10 + IDR_TORCH_ATTEMPT))'
    assert_verdict 13 "not restarting: the step has had all that restarts= allows"
    assert_attempts "["{0,1,2}",failed,restart]" "[3,failed,null]"
}

@test "the count holds across our own requeue, and another's requeue does not use it" {
    submit --idr-torch=restarts=1,report=records <<-EOF
		[[ \$SLURM_RESTART_COUNT ]] || { scontrol requeue \$SLURM_JOB_ID; sleep 99; }
		srun sh -c 'echo "$ECC" >&2; exit 1'
	EOF
    finish_job
    assert_once "not restarting: the step has had all"
    assert_attempts "[0,failed,requeue]" "[1,failed,null]"
}

@test "the old processes have gone before the next attempt starts" {
    cat >locked <<-'EOF'
		exec 9>lock.$RANK
		flock -n 9 || echo overlap
		[ $IDR_TORCH_ATTEMPT = 1 ] && exit
		if [ $RANK = 0 ]; then trap "" TERM; setsid sleep 99 & touch ready; wait; fi
		until [ -e ready ]; do sleep 0.1; done
		exit 1
	EOF
    batch -N2 "$RESTARTS" <<<"srun sh locked"
    assert_lacks overlap
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}

@test "in the background, with PMI, in a heterogeneous step and in an array" {
    profile counted 'TRY = {attempt}'
    batch -N2 "$RESTARTS" <<-'EOF'
		srun --mpi=pmi2 --idr-torch=profile=counted sh -c './flaky && echo "try $TRY $PMI_RANK"' &
		wait $!
	EOF
    assert_has "try 1 1"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
    run salloc -w n1 : -w n2 srun "$RESTARTS" ./flaky : ./flaky
    assert_success
    assert_equal "$(grep '^attempt 1' <<<"$output" | sort | paste -sd,)" "attempt 1 rank 0/2 on n1,attempt 1 rank 1/2 on n2"
    submit --array 0-1 -w n2 --open-mode=append '--idr-torch=restarts=1,report=array.{job_id}' <<<"srun ./flaky"
    finish_job
    assert_equal "$(cat array.* | records - .outcome | tr -d '"')" "failed completed failed completed"
}

@test "a task of an array is requeued alone" {
    export ERROR=$ECC
    submit --array 0-1 -N2 -x n4,unlisted --open-mode=append "$RESTARTS" <<<'[[ $SLURM_ARRAY_TASK_ID == 0 ]] || exit 0
        srun ./flaky'
    array=$job job=${job}_0
    await grep -qs requeueing job.out
    finish_job
    assert_has "attempt 1 rank 1/2 on n3"
    job=${array}_1
    assert_equal "$(job_field Restarts) $(job_field ExcNodeList)" "0 n4,unlisted"
}

@test "a later attempt reads the same input, from the place where the first began" {
    printf '%s\n' header "shard 17" >input
    batch -N2 "$RESTARTS" <<-'EOF'
		{
		    read -r header
		    srun sh -c 'echo "$IDR_TORCH_ATTEMPT $RANK read $(cat)" && ./flaky'
		} <input
	EOF
    assert_equal "$(grep ' read ' <<<"$output" | sort)" "$(printf '%s read shard 17\n' "0 0" "0 1" "1 0" "1 1")"
}

@test "it is refused outside a job, with a terminal, and with input that a pipe gives only once" {
    run srun --idr-torch=restarts=1 "${TRACE[@]}"
    assert_only "'restarts=' needs a job that outlives the step"
    run salloc srun --pty --idr-torch=restarts=1 "${TRACE[@]}"
    assert_only "drop --pty"
    # Python would run an empty script in the second attempt, and the step would pass for a success.
    run salloc bash -c 'srun "$0" python3 - <<<"exit(3)"' "$RESTARTS"
    assert_only "cannot give piped input to a later attempt"
    assert_no_harm
    run salloc sh -c 'echo unused | srun --input=none "$0" echo ran' "$RESTARTS"
    assert_equal "$output" ran
}
