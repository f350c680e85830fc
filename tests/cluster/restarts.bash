# Shared by the tests of restarts= and continue=.
# shellcheck disable=SC2016,SC2034,SC2154
load /run/cluster/tests/cluster/helpers

RESUME="python3 $HERE/resume.py"
LOOP="python3 -S $HERE/loop.py"
RESTARTS=--idr-torch=restarts=3,grace=1,report=records
RESUMES="--idr-torch=restarts=3,grace=0,report=records,checkpoint=ckpt-*,resume=--resume {checkpoint}"
STATE=$CLUSTER/home/.local/state/idr-torch/restarts
ECC="RuntimeError: CUDA error: uncorrectable ECC error encountered"

# ./flaky fails on n2 with the words of $ERROR, in the attempts that $ATTEMPTS matches.
populate() {
    cat >flaky <<-'EOF'
		#!/bin/bash
		echo "attempt $IDR_TORCH_ATTEMPT rank $RANK/$WORLD_SIZE on $SLURMD_NODENAME"
		if [[ $SLURMD_NODENAME == n2 && $IDR_TORCH_ATTEMPT == ${ATTEMPTS:-0} ]]; then
		    eval "echo \"${ERROR:-ValueError: bad shard}\"" >&2
		    exit 3
		fi
	EOF
    chmod +x flaky
    rm -rf "$STATE"
}

# assert_resumed NODE...: one rank on each has trained to the end, from the checkpoint.
assert_resumed() {
    local expected=() rank=0
    for node; do
        expected+=("result $((rank++))/$# on $node: attempt 1 from step 6, sum $((5 * $# * ($# + 1)))")
    done
    assert_equal "$(grep -o 'result .*' <<<"$output" | sort)" "$(printf '%s\n' "${expected[@]}")"
}

# beginnings: after which step each attempt of $LOOP has begun.
beginnings() { sed -n 's/^attempt \(.*\) begins after /\1:/p' job.out | uniq | xargs; }

# assert_records FILTER VALUE...: one value for each attempt.
assert_records() { assert_equal "$(records records "$1" | tr -d '"')" "${*:2}"; }
assert_attempts() { assert_records '[.attempt, .outcome, .next]' "$@"; }
assert_no_state() { assert_equal "$(find "$STATE" -type f 2>/dev/null)" ""; }

# in_path NAME: standard input is a script that the job runs in place of that command of Slurm's.
in_path() {
    mkdir -p bin
    { echo "#!/bin/bash" && echo "real=$(type -P "$1")" && cat; } >"bin/$1"
    chmod +x "bin/$1"
}

# assert_ended STATE EXIT_CODE REQUEUES
assert_ended() { assert_equal "$(job_field JobState) $(job_field ExitCode) $(job_field Restarts)" "$1 $2:0 $3"; }
