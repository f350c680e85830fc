# cluster: --proctrack cgroup
# Runs in the job scripts that people write. tests/jobs plays many more of them, with no cluster.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154
load restarts

CONTINUE=--idr-torch=continue=1,report=records

# ./saves COMMAND: runs that at a signal, and says so. After $ROUNDS requeues it just finishes.
write_saver() {
    cat >saves <<-'EOF'
		#!/bin/bash
		((${SLURM_RESTART_COUNT:-0} < ${ROUNDS:-1})) || exec echo finished
		trap "${1:-:}; echo saved; exit 0" USR1 TERM
		echo up
		sleep 999 & wait
	EOF
    chmod +x saves
}

@test "a changed line resets no count, and the run that is out of time fails the job" {
    write_saver
    ROUNDS=9 submit "$CONTINUE" <<-'EOF'
		srun hostname
		srun ./saves true --id $RANDOM
		echo published
	EOF
    for round in 1 2; do
        await hurried has_lines $round ^up job.out
        warn_job
    done
    finish_job
    assert_ended FAILED 124 1
    assert_lacks published
    assert_once "all that continue= allows; the run is unfinished, so srun exits with 124"
    assert_records '[.command, .exit_code, .next]' "[hostname,0,null] [saves,0,requeue] [hostname,0,null] [saves,124,null]"
    assert_equal "$(jq -r 'select(.command == "saves").run' records | uniq | wc -l)" 1
    assert_no_state
}

@test "two runs both save, the job is requeued once, and a redirected log is kept" {
    write_saver
    submit -N2 "$CONTINUE" <<-'EOF'
		srun -N1 -n1 -w n1 ./saves >quick.log &
		srun -N1 -n1 -w n2 ./saves 'until [ -e go ]; do sleep 0.1; done' &
		wait
	EOF
    await has_lines 1 ^up job.out
    await has_lines 1 ^up quick.log
    warn_job
    await grep -q "waiting for the job's other runs" job.out
    assert_equal "$(job_field Restarts)" 0
    touch go
    finish_job
    assert_ended COMPLETED 0 1
    assert_has saved
    assert_equal "$(xargs <quick.log.attempt-0) / $(<quick.log)" "up saved / finished"
    assert_records .next requeue requeue null null
    assert_no_state
}

@test "a warning for the script alone goes on, and a trap may pass Slurm's signals on" {
    write_saver
    # Early in an hour, that signal is a person's.
    submit --time=60 "$CONTINUE,report=early" <<<'srun ./saves'
    await has_lines 1 ^up job.out
    user scancel --batch --signal=USR1 "$job"
    finish_job
    assert_equal "$(job_field Restarts) $(records early .reason)" '0 "cancelled"'
    submit --time=3 "$CONTINUE" <<<'srun ./saves'
    await has_lines 1 ^up job.out
    user scancel --batch --signal=USR1 "$job"
    finish_job
    assert_ended COMPLETED 0 1
    assert_has saved
    submit --time=3 "$CONTINUE" <<-'EOF'
		srun ./saves &
		trap 'kill -USR1 $!' USR1
		trap 'kill -TERM $!' TERM
		wait $! || wait $!
	EOF
    await has_lines 1 ^up job.out
    user scancel --batch --signal=USR1 "$job"
    finish_job
    assert_ended COMPLETED 0 1
    assert_records '[.reason, .next]' "[time-limit,requeue] [null,null]"{,}
}

@test "a job that a requeued job has submitted starts afresh" {
    write_saver
    SLURM_RESTART_COUNT=5 ROUNDS=9 submit <<<"srun $CONTINUE sh -c 'SLURM_RESTART_COUNT=0 exec ./saves'"
    await has_lines 1 ^up job.out
    warn_job
    await eval '[[ $(job_field JobState) == PENDING ]]'
    assert_records '[.requeues, .next]' "[0,requeue]"
}

@test "a drain for maintenance costs no node" {
    write_saver
    at_exit scontrol update NodeName=n[1-2] State=RESUME
    submit -w n1,n2 "$CONTINUE" <<<'srun ./saves'
    await has_lines 2 ^up job.out
    scontrol update NodeName=n[1-2] State=DRAIN Reason=reboot
    warn_job
    await eval '[[ $(job_field JobState) == PENDING ]]'
    scontrol update NodeName=n[1-2] State=RESUME
    undo=()
    finish_job
    assert_ended COMPLETED 0 1
    assert_records .left_out "" ""
}

@test "a cancel at the start of a GraceTime stays a cancel" {
    write_saver
    at_exit scontrol update PartitionName=all GraceTime=0 PreemptMode=REQUEUE
    scontrol update PartitionName=all GraceTime=600 PreemptMode=CANCEL
    # The rank cancels its job at the preemption's signal, before we can have asked Slurm. It then
    # forks nothing, since the cancel's SIGTERM could reach a child that still has the shell's trap.
    in_path squeue <<<'[ ! -e signalled ] || until [ -e cancelled ]; do sleep 0.1; done; exec "$real" "$@"'
    submit --exclusive "$CONTINUE" <<<'PATH=$PWD/bin:$PATH srun ./saves "trap : TERM; scancel \$SLURM_JOB_ID; : >cancelled"'
    await has_lines 1 ^up job.out
    touch signalled
    preempt n1
    finish_job
    assert_equal "$(job_field Restarts)" 0
    assert_records '[.reason, .next]' "[cancelled,null]"
}

@test "a fault that follows its rank is the program's, and its first node is given back" {
    submit -N4 "$RESTARTS" <<<'srun -N2 -n2 sh -c "[ \$RANK = 0 ] || kill -SEGV \$\$"'
    finish_job
    assert_once "the same fault has come on another node, so it is the program's; n2 was not to blame"
    assert_records '[.suspects, .left_out]' "[n2,] [n2,n2] [,]"
    run idr-torch history --nodes records
    assert_equal "$output" "no fault counts against any node"
}

@test "a restart waits for a rank that writes, and not for one that only spins" {
    cat >task.py <<-'EOF'
		import os, signal, sys, time
		signal.signal(signal.SIGTERM, signal.SIG_IGN)
		if os.environ["IDR_TORCH_ATTEMPT"] == "1":
		    sys.exit()
		if os.environ["RANK"] == "1":
		    sys.exit("ValueError: bad shard")
		for _ in range(16):
		    open("checkpoint", "a").write("x")
		    time.sleep(0.5)
		while True:
		    pass
	EOF
    plugstack grace=999
    batch -N2 --idr-torch=restarts=1,report=records <<<"srun python3 -S task.py"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
    assert_equal "$(wc -c <checkpoint)" 16
}

@test "GPUs that are counted for the whole job: the spare is used, and a node that it needs is named" {
    ERROR=$ECC batch -w n[1-3] --gpus=12 "$RESTARTS" <<<"srun -N2 -n2 --gpus=8 ./flaky"
    assert_once "with the spare n3 in place of n2"
    ERROR=$ECC submit -N4 --gpus=16 "$RESTARTS" <<<"srun ./flaky"
    finish_job
    assert_once "could never start without it"
}

@test "other nodes that are drained just now do not keep the job from a requeue" {
    at_exit scontrol update NodeName=n[3-4],unlisted State=RESUME
    scontrol update NodeName=n[3-4],unlisted State=DRAIN Reason=reboot
    ERROR=$ECC submit -N2 "$RESTARTS" <<<"srun ./flaky"
    await eval '[[ $(job_field JobState)$(job_field ExcNodeList) == PENDINGn2 ]]'
    assert_equal "$(squeue -h -o %i)" "$job"
}

@test "the manual's stages: nothing is evaluated or published until the training has finished" {
    from_docs long-runs.md stages.sh
    from_docs long-runs.md publish-after.sh
    write_saver
    mkdir bin
    printf '#!/bin/sh\n[ "$1" = evaluate.py ] && echo evaluated || exec ./saves\n' >bin/python
    chmod +x bin/python
    printf '#!/bin/sh\necho published >>result\n' >publish.sh
    for rounds in 2 1; do
        rm -f train.log train.jsonl
        publisher=$(PATH=$PWD/bin:$PATH ROUNDS=$rounds user sh publish-after.sh | grep -o '[0-9]*$')
        job=$((publisher - 1))
        for round in $(seq $rounds); do
            await hurried has_lines "$round" ^up train.log
            warn_job
        done
        await hurried job_is_over "$job"
        await job_is_over "$publisher"
        output=$(cat "slurm-$job.out")
        if ((rounds == 2)); then
            assert_ended FAILED 124 1
            assert_lacks evaluated
            [[ ! -e result ]]
        fi
    done
    assert_ended COMPLETED 0 1
    assert_has evaluated
    assert_equal "$(grep -x 'up\|saved\|finished' train.log | xargs) $(<result)" "up saved finished published"
    assert_equal "$(records train.jsonl .command)" '"python train.py" "python train.py" "python evaluate.py"'
}
