# cluster: --proctrack cgroup --conf AuthInfo=cred_expire=12 --conf PreemptType=preempt/partition_prio --conf PreemptMode=REQUEUE
# The job of docs/long-runs.md, as it stands there.
# shellcheck disable=SC2016,SC2154
load helpers

# trains_in_run N: the Nth run of the program has started, and has made some steps.
trains_in_run() {
    [[ -e train-$job.0.log ]] && awk -v n="$1" '/resumes/ { runs++; steps = 0 } /^step/ { steps++ }
        END { exit !(runs == n && steps > 21) }' "train-$job.0.log"
}

crash_on() { kill -KILL "$(pgrep -n --ns "$(cat "$CLUSTER/nodes/$1/pid")" --nslist net -x python)"; }

@test "the whole job survives a crash, a bad node, preemption and its time limit" {
    from_docs long-runs.md job.sh
    from_docs long-runs.md resumable.py
    scontrol create PartitionName=urgent Nodes=ALL PriorityTier=9
    job=$(sbatch --parsable job.sh)
    for run in 1 2; do
        LIMIT=120 await trains_in_run $run
        crash_on n2
    done
    LIMIT=120 await trains_in_run 3
    srun -p urgent -w n1 --exclusive true
    LIMIT=120 await trains_in_run 4
    # What Slurm sends ahead of the time limit.
    user scancel --signal=USR1 "$job"
    LIMIT=180 await job_is_over "$job"
    [[ -e finished && $(scontrol show job "$job") == *JobState=COMPLETED* ]]
    output=$(<"slurm-$job.out")
    assert_once "restart 1 of 5, on the same nodes"
    assert_once "restart 2 of 5, with the spare n3 in place of n2"
    # A crash goes back to a periodic checkpoint, and a warning loses no step.
    output=$(awk '/resumes/ { print ($5 == last ? "exact" : $5 % 20 ? "wrong" : "periodic") } /^step/ { last = $2 }' \
        "train-$job.0.log" | tail -n 4 | xargs)
    [[ $output == @(periodic|exact)" "@(periodic|exact)" exact exact" ]] || fail
}
