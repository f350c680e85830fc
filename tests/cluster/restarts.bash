# Shared by the tests of restarts=.
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

RESUME="python3 $HERE/resume.py"
RESTARTS=--idr-torch=restarts=3,grace=1,report=records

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
}

ECC="RuntimeError: CUDA error: uncorrectable ECC error encountered"

# assert_resumed NODE...: one rank on each has trained to the end, from the checkpoint.
assert_resumed() {
    local expected=() rank=0
    for node; do
        expected+=("result $((rank++))/$# on $node: attempt 1 from step 6, sum $((5 * $# * ($# + 1)))")
    done
    assert_equal "$(grep -o 'result .*' <<<"$output" | sort)" "$(printf '%s\n' "${expected[@]}")"
}

assert_attempts() { assert_equal "$(records records '[.attempt, .outcome, .next]' | tr -d '"')" "$*"; }
job_field() { scontrol -o show job "$job" | grep -o " $1=[^ ]*" | cut -d= -f2-; }
