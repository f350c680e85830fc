# cluster:
# cluster: --proctrack linuxproc
# cluster: --proctrack cgroup
# What differs between the proctrack plugins: whom Slurm signals, and which processes it loses.
# shellcheck disable=SC2016,SC2154
load restarts

@test "each signal arrives once, under watch and in a run" {
    as-user salloc -Q --no-shell -N2
    for settings in watch restarts=1; do
        start_srun --jobid "$(squeue -h -o %i)" -N2 --idr-torch=$settings python3 -S "$HERE/signals.py"
        await has_lines 2 ^up
        user scancel --signal=USR1 "$(squeue -hs -o %i)"
        finish_srun
        assert_equal "$(grep -v ^idr-torch: <<<"$output" | sort | xargs)" "again: None again: None up up"
        if [[ $settings == watch ]]; then assert_silent; else assert_only "it was told to stop"; fi
        rm log
    done
}

@test "a signal to the task's pid reaches the program" {
    for signal in TERM HUP; do
        start_srun --idr-torch=watch sh -c "trap 'echo got; exit 0' $signal; echo up; while :; do sleep 0.1; done"
        await has_lines 1 ^up
        kill -$signal "$(pgrep -x idr-torch-watch)"
        finish_srun
        assert_lines up got
        rm log
    done
}

@test "two attempts never run at once, though a worker ignores SIGTERM and a finished rank leaves a child" {
    cat >locked <<-'EOF'
		exec 9>lock.$RANK
		flock -n 9 || echo overlap
		[ $IDR_TORCH_ATTEMPT = 1 ] && exit
		trap "" TERM
		[ $RANK = 2 ] || (env -i setsid sh -c "touch ready.$RANK; exec sleep 999" >/dev/null 2>&1 &)
		until [ -e ready.0 -a -e ready.1 ]; do sleep 0.1; done
		case $RANK in 0) exit 0 ;; 1) exec sleep 999 ;; 2) sleep 1; exit 1 ;; esac
	EOF
    # We must know even where Slurm lists no steps, as squeue does under stepmgr.
    in_path scontrol <<<'[[ $* == *"show step"* ]] || exec "$real" "$@"'
    batch -N3 --idr-torch=restarts=1,grace=0,report=records <<<'PATH=$PWD/bin:$PATH srun sh locked'
    assert_lacks overlap
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
    run pgrep -u user -r S,R,D
    assert_failure
}

@test "a process that runs under another group is swept too" {
    batch -N2 --idr-torch=restarts=1,grace=0 <<-'EOF'
		srun sh -c 'exec 9>lock.$RANK; flock -n 9 || echo overlap; [ $IDR_TORCH_ATTEMPT = 0 ] || exit 0
		    setsid sg user "touch ready.$RANK; exec sleep 999" >/dev/null 2>&1 &
		    until [ -e ready.0 -a -e ready.1 ]; do sleep 0.1; done; exit 1'
	EOF
    assert_lacks overlap
}

@test "a step on one node that kills itself whole is restarted" {
    batch "$RESTARTS" <<<'srun sh -c "[ \$IDR_TORCH_ATTEMPT = 1 ] || kill -9 0"'
    assert_once "rank 0 on n1 failed: Killed (signal 9)"
    assert_attempts "[0,failed,restart]" "[1,completed,null]"
}

@test "a script with no trap leaves a record when its job is cancelled or requeued" {
    for settings in watch restarts=1; do
        for order in cancel requeue; do
            submit -N2 --idr-torch=$settings,report=records <<<"srun sh -c 'echo up; exec sleep 999'; echo went on"
            await has_lines 2 ^up job.out
            if [[ $order == cancel ]]; then user scancel "$job"; else user scontrol requeue "$job"; fi
            await eval '[[ $(squeue -h -j "$job" -o %T) != @(RUNNING|COMPLETING) ]]'
            user scancel "$job"
        done
    done
    assert_records '[.outcome, .reason]' "[cancelled,"{cancelled,requeued,cancelled,requeued}"]"
}

@test "the exclusion of a bad node holds, though the requeue ends the script before it" {
    in_path scontrol <<<'[[ $1 != update ]] || sleep 0.5; exec "$real" "$@"'
    ERROR=$ECC submit -N2 -x n4,unlisted "$RESTARTS" <<<'PATH=$PWD/bin:$PATH; srun ./flaky; echo went on'
    await grep -qs "requeueing the job" job.out
    await eval '[[ $(squeue -h -j "$job" -o %T) == PENDING ]]'
    assert_equal "$(job_field ExcNodeList)" "n[2,4],unlisted"
    assert_attempts "[0,failed,requeue]"
    output=$(<job.out)
    assert_lacks "went on"
}

@test "we reap what we start" {
    # The watcher is the child of a process that waits for it, and not an orphan of PID 1.
    run srun --idr-torch=watch sh -c 'until pid=$(pgrep -x idr-torch-node); do sleep 0.1; done
        ps -o comm= -p $(ps -o ppid= -p $pid)'
    assert_lines slurmstepd
    run pgrep idr-torch
    assert_failure
}
