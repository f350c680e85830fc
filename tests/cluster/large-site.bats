# cluster: --large-site
# An ordinary user on a cluster that is set up as a large site is.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

@test "a crash is restarted, and a bad node gives way to the spare" {
    run user sinfo -h
    assert_equal "$(grep -c idle <<<"$output")" 0
    batch -N2 "$RESTARTS" <<<"srun ./flaky"
    ERROR=$ECC batch -N3 "$RESTARTS" <<<"srun -N2 -n2 ./flaky"
    assert_once "with the spare n3 in place of n2"
    assert_lacks "waiting for"
    assert_attempts {,}{"[0,failed,restart]","[1,completed,null]"}
}

@test "a warning and a preemption each continue the job, and status shows it" {
    submit -N2 --gpus-per-node=1 --exclusive --idr-torch=continue=1,report=records <<-'EOF'
		srun bash -c '((SLURM_RESTART_COUNT < 2)) || exit 0; trap "exit 0" USR1 TERM; echo up; sleep 999 & wait'
	EOF
    await has_lines 2 ^up job.out
    run user idr-torch status
    assert_success
    assert_has "job $job (job.sh), step 0: attempt 1"
    assert_lacks "answer"
    warn_job
    await hurried has_lines 4 ^up job.out
    preempt n1
    finish_job
    assert_ended COMPLETED 0 2
    assert_records .reason time-limit preempted null
}

@test "doctor names what PrivateData costs, and finds no error" {
    run user idr-torch doctor
    assert_success
    assert_has "warning: PrivateData hides the nodes"
    run user idr-torch doctor --quiet --nodes 'n[1-2]'
    assert_success
}

@test "a rank that fails behind a slow wrapper is no cancel, though PMIx kills the step" {
    [[ $(scontrol show config) == *MpiDefault*=\ pmix* ]] || skip "this Slurm has no PMIx plugin"
    cat >rank.py <<-'EOF'
		import ctypes, os, time
		assert ctypes.CDLL("libpmix.so.2").PMIx_Init(ctypes.create_string_buffer(512), None, 0) == 0
		if os.environ["IDR_TORCH_ATTEMPT"] == "1":
		    ctypes.CDLL("libpmix.so.2").PMIx_Finalize(None, 0)
		elif os.environ["RANK"] == "1":
		    raise ValueError("bad shard")
		else:
		    time.sleep(999)
	EOF
    batch -N2 "$RESTARTS" <<<"srun bash -c 'python3 -S rank.py || sleep 999'"
    assert_once "rank 1 on n2 failed first: ValueError: bad shard"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}
