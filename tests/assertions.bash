# Assertions on $output and $status, as bats's "run" leaves them.
# shellcheck disable=SC2154

fail() {
    # The last line is often our verdict, and a summary of failures shows only their first lines.
    printf '%s\n--- last line: %s\n--- output:\n%s\n' "$*" "$(tail -n 1 <<<"${output-}")" \
        "$(grep -v '^$' <<<"${output-}" | tail -n 40)" >&2
    [[ ! -f log ]] || sed 's/^/log: /; 40q' log >&2
    [[ ! -f job.out ]] || tail -n 20 job.out | sed 's/^/job.out: /' >&2
    return 1
}

assert_equal() { [[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"expected:"$'\n'"$2"; }
assert_success() { ((status == 0)) || fail "exit code $status"; }
assert_failure() { ((status != 0)) || fail "exit code 0"; }
assert_has() { [[ $output == *"$1"* ]] || fail "missing: $1"; }
assert_lacks() { [[ $output != *"$1"* ]] || fail "unexpected: $1"; }
assert_silent() { assert_success && assert_lacks idr-torch:; }
assert_only() { assert_once "$1" && assert_equal "$(grep -c idr-torch: <<<"$output")" 1; }

# A run's summary repeats its verdicts, so its rows count only for assert_row.
SUMMARY_ROW='^idr-torch:   [A-Z].. ..:..  ran '
assert_once() { [[ $(grep -v "$SUMMARY_ROW" <<<"$output" | grep -c "^idr-torch: .*$1") == 1 ]] || fail "not once: $1"; }
assert_row() { grep -q "$SUMMARY_ROW.*$1" <<<"$output" || fail "no row: $1"; }

# assert_verdict CODE LINE: srun's exit code, and its last line.
assert_verdict() { assert_equal "$status $(tail -n 1 <<<"$output" | tr -d '\r')" "$1 idr-torch: $2"; }

# The output's lines in any order, apart from messages.
assert_lines() {
    assert_success
    assert_equal "$(grep -v '^idr-torch: \|^srun: \|^\[Gloo\]' <<<"$output" | sort)" "$(printf '%s\n' "$@" | sort)"
}

# json NAME: the value and the origin of a variable in $output.
json() {
    python3 -c 'import json, sys
row = json.load(sys.stdin)["variables"][sys.argv[1]]
print(ascii(row["value"]), row["origin"])' "$1" <<<"$output"
}

# records FILE FILTER: what jq makes of each line of a report= file, on one line.
records() { jq -c "$2" "$1" | paste -sd ' '; }
