# Shared by the tests of the recipes in docs/long-runs.md.
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

# submit_recipe NAME: the page's job, with a program that finds its checkpoint by itself.
submit_recipe() {
    from_docs long-runs.md job.sh
    from_docs long-runs.md "$1"
    mv "$1" train.py
    sed -i "s/,checkpoint=.*}'//" job.sh
    job=$(sbatch --parsable -o log job.sh)
}

# has_trained N: the Nth attempt is well past a checkpoint of its own.
has_trained() {
    [[ -e log ]] && awk -v n="$1" '/^resumes/ { runs++; steps = 0 } /^step/ { steps++ }
        END { exit !(runs == n && steps > 22) }' log
}

# The rank is the newest Python there, whatever has launched it.
crash_on() { kill -SEGV "$(pgrep -n --ns "$(cat "$CLUSTER/nodes/$1/pid")" --nslist net '^python')"; }

# reach_time_limit SIGNAL [SECONDS_LEFT]: warns the job, which is then given little to do.
reach_time_limit() {
    local total
    scontrol update JobId="$job" EndTime="now+${2:-179}"
    signal_as_slurm "$1"
    await eval 'output=$(grep -v ^step log); [[ $(job_field JobState) == PENDING ]]'
    scontrol update JobId="$job" TimeLimit=1440
    total=$(awk '/^step/ { last = $2 } END { print last + 3 }' log)
    sed -i "s/100_000/$total/" train.py
    echo "$total" >steps
}

# assert_finished STORY...: each attempt but the first has resumed, and these were their outcomes.
assert_finished() {
    await hurried job_is_over "$job"
    output=$(<log)
    assert_equal "$(records train.jsonl '[.reason // .outcome, .next]' | tr -d '"')" "$*"
    assert_equal "$(job_field JobState) $(grep '^step' log | tail -n 1)" "COMPLETED step $(<steps)"
    assert_equal "$(awk '/^resumes/ { print ($3 > last); last = $3 }' log | tail -n +2 | sort -u)" 1
}

survives_crash_and_time_limit() {
    await has_trained 1
    crash_on n2
    await has_trained 2
    reach_time_limit "$1" 45
    assert_finished "[failed,restart]" "[time-limit,requeue]" "[completed,null]"
    assert_equal "$(job_field Restarts)" 1
}
