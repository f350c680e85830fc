# cluster: --proctrack cgroup
# cluster: --proctrack pgid
# cluster: --proctrack linuxproc
# A job that requeues itself is being killed by the time that it may exclude its bad node.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

# in_path NAME: standard input is a script that the job runs in place of that command of Slurm's.
in_path() {
    mkdir -p bin
    { echo "#!/bin/bash" && echo "real=$(type -P "$1")" && cat; } >"bin/$1"
    chmod +x "bin/$1"
}

# The pause is what a crowded node does to scontrol now and then.
slow_scontrol() {
    in_path scontrol <<-'EOF'
		(($# == 0)) || exec "$real" "$@"
		while read -r line; do echo "$line"; sleep 0.5; done | "$real"
	EOF
}

# assert_requeued_without NODES [JOB]
assert_requeued_without() {
    await eval '[[ $(squeue -h -j "$job" -o %T | uniq) == PENDING ]]'
    assert_equal "$(job=${2:-$job} job_field ExcNodeList)" "$1"
    output=$(cat job.out)
    assert_once "restart 1 of 3: requeueing the job"
    assert_lacks "scontrol failed"
    assert_lacks "went on"
}

@test "the exclusion holds though the batch shell has long gone" {
    slow_scontrol
    ERROR=$ECC submit -N2 -x n3,n4,unlisted "$RESTARTS" <<<'PATH=$PWD/bin:$PATH; srun ./flaky; echo went on'
    await grep -qs "requeueing the job" job.out
    assert_requeued_without "n[2-4],unlisted"
}

@test "the same in a heterogeneous job" {
    slow_scontrol
    ERROR=$ECC submit -x n2,n3,n4,unlisted "$RESTARTS" : -x n1,n3,n4,unlisted "$RESTARTS" \
        <<<'PATH=$PWD/bin:$PATH; srun ./flaky : ./flaky'
    await grep -qs "requeueing the job" job.out
    assert_requeued_without "n[1-4],unlisted" "$job+1"
}

@test "a job that can start no further step is requeued all the same" {
    in_path srun <<-'EOF'
		[[ $* == *idr-torch-requeue* ]] || exec "$real" "$@"
		touch refused
		exit 1
	EOF
    ERROR=$ECC submit -N2 -x n3,n4,unlisted "$RESTARTS" <<-'EOF'
		trap 'exit 143' TERM
		PATH=$PWD/bin:$PATH
		srun ./flaky
	EOF
    await test -e refused
    assert_requeued_without "n[2-4],unlisted"
}
