# cluster: --proctrack cgroup
# What we read about a job, and what we ask about one like it.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

export ERROR=$ECC

@test "a job's name, comment and paths are only text" {
    text='retry of ArrayJobId=7 ArrayTaskId=1 UserId=x JobState=CANCELLED Restarts=9 NodeList=n9'
    as-user mkdir "$text"
    batch -N2 -J "$text" --comment "$text"$'\nJobId=1' -e "$text/errors" "$RESTARTS" <<<"srun ./flaky"
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
    assert_equal "$(squeue -h -t all -j "$job" -o %x)" n2
}

@test "a job whose memory Slurm prints in half units stops if it needs the bad node" {
    submit -N5 --mem=1536M "$RESTARTS" <<<"srun ./flaky"
    finish_job
    assert_once "could never start without it"
}

@test "a refusal that we do not know is no yes" {
    in_path sbatch <<<'echo "sbatch: error: give a project"; exit 1'
    submit -N2 "$RESTARTS" <<<'PATH=$PWD/bin:$PATH srun ./flaky'
    finish_job
    assert_once "might never start without it, .* (sbatch: error: give a project); submit it again with --exclude=n2"
}

@test "the job that tests an exclusion cannot start, even if it is not cancelled" {
    in_path sbatch <<<'[[ $* == *--test-only* ]] || exec "$real" "$@"; echo "node configuration is not available"; exit 1'
    in_path scancel <<<'exit 1'
    submit -N2 "$RESTARTS" <<<'PATH=$PWD/bin:$PATH srun ./flaky'
    await grep -qs 'requeueing the job' job.out
    assert_equal "$(squeue -h -n idr-torch-test -o %E | sed 's/([a-z]*)//g')" "afterok:$job,afternotok:$job"
    finish_job
    await eval '[[ -z $(squeue -h) ]]'
    assert_equal "$(squeue -h -t all -j $((job + 1)) -o '%T %N')" "CANCELLED "
}
