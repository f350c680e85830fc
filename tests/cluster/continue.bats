# cluster: --proctrack cgroup
# continue=, and the reason in a record. Slurm looks at time limits only every 30 s.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

# ./train [COMMAND] runs until a signal, and then COMMAND. After $ROUNDS requeues it just finishes.
setup_file() {
    cat >"$CLUSTER"/bin/train <<-'EOF'
		#!/bin/bash
		echo "round ${SLURM_RESTART_COUNT:-0}"
		((${SLURM_RESTART_COUNT:-0} < ${ROUNDS:-1})) || exit 0
		trap "${1:-sleep 0.5; echo saved; exit 0}" USR1 TERM
		echo up
		sleep 999 & wait
	EOF
    chmod +x "$CLUSTER"/bin/train
}

# submit_named NAME SETTINGS SBATCH_OPTION...: the script is on standard input, and NAME.job has the id.
submit_named() {
    { echo '#!/bin/bash' && cat && echo 'echo went on'; } >"$1.sh"
    sbatch --parsable -o "$1.out" "--idr-torch=$2,report=$1.jsonl" "${@:3}" "$1.sh" >"$1.job"
}

# assert_story NAME VALUE...: the outcome, reason and next of each attempt.
assert_story() {
    job=$(<"$1.job")
    await hurried job_is_over "$job"
    output=$(cat "$1".out*)
    assert_equal "$1 $(records "$1.jsonl" '[.outcome, .reason, .next]' | tr -d '"')" "$*"
}

FINISHED="[completed,null,null]"

@test "Slurm's warning and its time limit, with saves that work, fail and hang" {
    warned=(-N2 --time=600 --signal=USR1@3599)
    submit_named saves continue=2 "${warned[@]}" <<<"srun train"
    submit_named fails continue=2,restarts=1 "${warned[@]}" <<<"srun train 'echo OSError: full >&2; exit 1'"
    submit_named itself continue=2 "${warned[@]}" <<<"srun train '[ \$RANK = 1 ] || scontrol requeue \$SLURM_JOB_ID; exit 0'"
    submit_named hangs continue=2 "${warned[@]}" <<<"srun train 'trap \"\" TERM; echo saving; sleep 999'"
    submit_named plain watch "${warned[@]}" <<<"srun train"
    submit_named cut watch -N2 <<<"srun train 'trap \"\" TERM; sleep 999'"
    # Slurm warns only once, so the warning must not be due before the ranks have set their traps.
    for name in saves fails itself hangs plain cut; do await has_lines 2 ^up $name.out; done
    for name in saves fails itself hangs plain; do scontrol update JobId="$(<$name.job)" TimeLimit=60; done
    scontrol update JobId="$(<cut.job)" EndTime=now+1
    await has_lines 2 ^saving hangs.out
    scontrol update JobId="$(<hangs.job)" EndTime=now+1
    # A requeued job keeps its short limit, and could be warned again before it has finished.
    for name in saves fails itself hangs; do
        job=$(<$name.job)
        await eval '[[ $(job_field JobState) == PENDING ]]'
        scontrol update JobId="$job" TimeLimit=600
    done
    assert_story saves "[completed,time-limit,requeue]" "$FINISHED"
    assert_once "continuation 1 of 2: requeueing the job"
    assert_equal "$(grep -c '^saved' <<<"$output") $(grep -c 'went on' <<<"$output")" "2 1"
    assert_row "time limit *requeued, waited"
    assert_story fails "[failed,time-limit,requeue]" "$FINISHED"
    assert_equal "$(records fails.jsonl .attempt)" "0 0"
    assert_story itself "[completed,time-limit,requeue]" "$FINISHED" ||
        assert_story itself "[cancelled,time-limit,requeue]" "$FINISHED"
    assert_equal "$(job_field Restarts)" 1
    assert_story hangs "[cancelled,time-limit,requeue]" "$FINISHED"
    assert_story plain "[completed,time-limit,null]"
    assert_story cut "[cancelled,time-limit,null]"
    assert_no_state
}

# The job's time runs out so soon after srun's start that we requeue it almost at once.
NEARLY_UP='scontrol update JobId=$SLURM_JOB_ID EndTime=now+18'

@test "with no warning the job is requeued before its limit, and its log is kept" {
    submit_named quiet continue=1 -N2 --open-mode=truncate <<<"[[ \$SLURM_RESTART_COUNT ]] || $NEARLY_UP
        srun -o rank.%t train"
    assert_story quiet "[cancelled,time-limit,requeue]" "$FINISHED"
    assert_equal "$(grep -c 'went on' <<<"$output")" 1
    grep -q "continuation 1 of 1" quiet.out.attempt-0
    assert_equal "$(grep -o '^round .\|a new attempt' rank.1 | xargs)" "round 0 a new attempt round 1"
}

@test "a journal that is damaged or cannot be written gets a line, and the requeues still end" {
    # A signal near the limit is its warning, whoever sends it.
    warn='scontrol update JobId=$SLURM_JOB_ID EndTime=now+179; srun sh -c "scancel --signal=USR1 \$SLURM_JOB_ID; sleep 999"'
    submit_named damaged continue=2 --open-mode=append <<<"for file in $STATE/*; do echo x >>\$file; done 2>/dev/null
        $warn"
    XDG_STATE_HOME=/proc/none submit_named unwritable continue=2 --open-mode=append <<<"$warn"
    for name in damaged unwritable; do
        assert_story $name "[cancelled,time-limit,"{requeue,requeue,null}"]"
        assert_once "not restarting: the job's time is up, and it has had all that continue= allows"
    done
    assert_equal "$(grep -c "is damaged" damaged.out) $(grep -c "cannot be written" unwritable.out)" "2 3"
}

@test "preemption in each mode needs no trap, and uses none of continue=" {
    at_exit scontrol update PartitionName=all GraceTime=0 PreemptMode=REQUEUE
    for way in "REQUEUE GraceTime=0" "CANCEL GraceTime=0" "CANCEL GraceTime=600"; do
        rm -f preempted.*
        # shellcheck disable=SC2086
        scontrol update PartitionName=all PreemptMode=$way
        submit_named preempted continue=1 -N2 --exclusive --open-mode=append <<<"srun train"
        await has_lines 2 ^up preempted.out
        preempt n1
        assert_story preempted "[cancelled,preempted,requeue]" "$FINISHED"
        assert_equal "$way $(grep -c '^saved' <<<"$output") $(grep -c 'went on' <<<"$output")" "$way 2 1"
    done
}
