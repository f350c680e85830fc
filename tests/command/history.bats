# idr-torch history, on records as they lie about. IDR_TORCH_BUILD is the folder that holds the command.
# shellcheck disable=SC2016
load ../assertions

setup() {
    export PATH=$IDR_TORCH_BUILD:$PATH TZ=UTC
    cp "$BATS_TEST_DIRNAME"/records/* "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a run's story, with the time that each fault has cost" {
    run idr-torch history week.jsonl
    assert_equal "$output" "\
job 4711 (llama-ft): completed after 1 d 6 h; 4 attempts; began on 2026-12-25
  Fri 18:02  ran  9 h 10 min  n7 has a hardware fault: GPU 3 needs a reset               left n7 out, 41 s lost
  Sat 03:12  ran 14 h 47 min  time limit                                                 requeued, waited 2 h 3 min
  Sat 20:03  ran   1 h 0 min  rank 2 on n1 failed first: ValueError: bad shard (exit 1)  restarted, 18 min 0 s lost
  Sat 21:21  ran   3 h 0 min  completed"
    run idr-torch history --json week.jsonl
    assert_equal "$(jq -c '.[] | [.job, .state, .seconds_lost, (.attempts | map(.left_out))]' <<<"$output")" \
        '[4711,"completed",1121,["n7","","",""]]'
}

@test "records of release 1.2.0 are told too, as one run across a requeue" {
    run idr-torch history release-1.2.0.jsonl
    assert_has "job 12: completed after 2 h 0 min; 3 attempts"
    assert_has "rank 1 on n2 failed first: RuntimeError: CUDA error: uncorrectable ECC error encountered (exit 1)  requeued, waited 3 min 0 s"
    assert_has "job 13: node-lost after 5 min 0 s; 1 attempt;"
}

@test "--nodes ranks the nodes, and a program's error counts against none" {
    sed 's/4711/4712/; s/"user-1"/"user-2"/; s/0123/4567/' week.jsonl >other.jsonl
    run idr-torch history --nodes week.jsonl other.jsonl release-1.2.0.jsonl
    assert_equal "$output" "\
NODE  FAULTS  LAST         JOBS  USERS     HOURS  KINDS
n7         2  2026-12-26      2      2      18.4  2 hardware; last: n7 has a hardware fault: GPU 3 needs a reset
n2         1  2026-12-01      1      ?         ?  1 hardware; last: rank 1 on n2 failed first: RuntimeError: CUDA error: uncorrectable ECC error encountered (exit 1)
n3         1  2026-12-02      1      ?         ?  1 lost; last: n3 was lost: it died, or was cut off from srun"
    run idr-torch history --nodes --json --job 4712 other.jsonl week.jsonl
    assert_equal "$(jq -c '.[] | [.node, .faults, .kinds.hardware, .jobs, .hours]' <<<"$output")" '["n7",1,1,1,9.2]'
}

@test "order, repeats, CRLF, a BOM, blank lines and standard input change nothing" {
    expected=$(idr-torch history week.jsonl release-1.2.0.jsonl)
    for file in release-1.2.0.jsonl week.jsonl; do
        printf '\xef\xbb\xbf'
        tac $file | sed 's/$/\r\n \r/'
    done >untidy
    assert_equal "$(idr-torch history untidy week.jsonl 2>&1)" "$expected"
    assert_equal "$(idr-torch history - <untidy 2>&1)" "$expected"
    assert_equal "$(cat week.jsonl release-1.2.0.jsonl | head -c -1 | idr-torch history 2>&1)" "$expected"
}

@test "lines that a crash cut short are counted in one notice, and the record after one is kept" {
    { head -c 90 week.jsonl && cat week.jsonl && echo '[1]' && head -c 300 /dev/zero && echo && head -c 9 week.jsonl; } >torn
    run idr-torch history torn
    assert_success
    assert_only "skipped 4 lines that are cut short or no record, from line 1 of torn"
    assert_has "4 attempts"
}

@test "control characters never reach the terminal" {
    sed 's/llama-ft/a\\u001b[2J\\n\\u009bb/; s/bad shard/\\u0007\\r/; s/n7/\\u001bc/g' week.jsonl >hostile
    for options in --job=4711 --nodes --json; do
        run idr-torch history $options hostile
        assert_success
        [[ $(tr -d '\n' <<<"$output" | LC_ALL=C tr -d ' -~') == "" ]] || fail "in $options"
    done
    run idr-torch history hostile
    assert_has "(a?[2J??b)"
}

@test "bad input gets one line" {
    run idr-torch history missing.jsonl
    assert_failure
    assert_only "missing.jsonl cannot be read (No such file or directory)"
    run idr-torch history .
    assert_only "Is a directory"
    run idr-torch history --job 12.0 week.jsonl
    assert_only "'--job 12.0' is not valid"
    run idr-torch history --job 99 week.jsonl
    assert_failure
    assert_only "no record of job 99"
    run idr-torch history /dev/zero
    assert_only "longer than 256 MiB"
    run idr-torch history --json /dev/null
    assert_equal "$(grep -v idr-torch: <<<"$output" | jq -c)" "[]"
}

# record START END MEMBERS: an attempt of element 1 of array 7, between those minutes of one hour.
record() {
    jq -nc --arg day 2026-12-25T10: "{job: 11, array: \"7_1\", command: \"python train.py\", run: \"a\", step: $1,
        start: \"\(\$day)$1:00Z\", end: \"\(\$day)$2:00Z\", outcome: \"failed\", failed_at: \"\(\$day)$2:00Z\"} + {$3}"
}

@test "an array's element, its command, a stall's place, and the time between two lines of progress=" {
    {
        record 10 30 'outcome: "stalled", next: "restart", first_progress: "step 1", progress: "step 90",
            first_progress_at: "\($day)12:00Z", progress_at: "\($day)25:00Z",
            verdict: "no progress for 300 s, so stall-limit= ended the step; rank 2 on n2 is in load (a.py:3); ranks 0-1 are in x"'
        record 31 50 'outcome: "completed", failed_at: null, first_progress: "step 1", progress: "step 99",
            first_progress_at: "\($day)33:00Z", progress_at: "\($day)50:00Z"'
    } >records
    run idr-torch history --job 7_1 records
    assert_equal "$output" "\
job 7_1: completed after 40 min 0 s; 2 attempts; running 41.0% of the time that it had nodes; began on 2026-12-25; python train.py
  Fri 10:10  ran  15 min 0 s  no progress for 300 s; rank 2 on n2 is in load (a.py:3)  restarted, 8 min 0 s lost
             from \"step 1\" to \"step 90\"
  Fri 10:31  ran  1 min 23 s  completed                                                repeated 90 steps, 15 min 37 s lost
             from \"step 1\" to \"step 99\""
    assert_equal "$(idr-torch history --job 7 records)" "$output"
    run idr-torch history --job 7_2 records
    assert_only "no record of job 7_2"
}

@test "no share for attempts that may never have trained, and no claim that a job still waits" {
    { record 10 11 'next: "restart"' && record 11 12 'next: "requeue"'; } >records
    run idr-torch history records
    assert_has "job 7_1: no record of its end after 2 min 0 s; 2 attempts; began"
    assert_equal "$(idr-torch history --json records | jq '.[].running_percent')" null
}

@test "--nodes counts a record's suspects, since a date" {
    record 10 30 'nodes: "n[1-2]", suspects: "n2", kind: "unknown", cause: "Segmentation fault"' >records
    for date in 2026-12-25T10:29 "2026-12-25 10:29" "2026-12-25 10:29:00"; do
        run idr-torch history --nodes --json --since "$date" records release-1.2.0.jsonl
        assert_equal "$(jq -c '.[] | [.node, .kinds.unknown, .last_cause]' <<<"$output")" '["n2",1,"Segmentation fault"]'
    done
    for date in yesterday 2026-02-31 26-12-30; do
        run idr-torch history --since $date records
        assert_only "'--since $date' is not valid; write 2026-12-01"
    done
    run idr-torch history --job 7 --since 2026-12-26 records
    assert_only "job 7 ended before the date of --since"
}

@test "records in another form are named as that" {
    jq -s . week.jsonl >array && jq . week.jsonl >pretty && gzip -k week.jsonl
    for case in "array:is a JSON array" "pretty:has each record on many lines" "week.jsonl.gz:is compressed"; do
        run idr-torch history "${case%%:*}"
        assert_failure
        assert_only "${case#*:}; write "
    done
}

@test "a log is not taken for a JSON array, and an error keeps its semicolon" {
    printf '%s\n' '[rank0]: step 1' 'done' >job.out
    run idr-torch history job.out
    assert_only "no line is a record, so job.out may be a log"
    record 10 30 'cause: "ValueError: shape mismatch; all inputs need 3 dims",
        verdict: "rank 0 on n1 failed first: ValueError: shape mismatch; all inputs need 3 dims (exit 1); rank 1 followed"' >records
    assert_equal "$(idr-torch history --json records | jq -r '.[].attempts[].headline')" \
        "rank 0 on n1 failed first: ValueError: shape mismatch; all inputs need 3 dims (exit 1)"
}

@test "repeated work counts as lost, by the steps or else by the last save" {
    {
        record 10 30 'next: "restart", steps: {counter: 1, first: 1, last: 260, seconds: 1200}'
        record 30 50 'outcome: "completed", failed_at: null, steps: {counter: 1, first: 201, last: 441, seconds: 1200}'
        record 10 30 'run: "b", next: "restart", saved_at: "\($day)26:00Z"'
        record 30 50 'run: "b", outcome: "completed", failed_at: null, checkpoint: "/c"'
    } >records
    run idr-torch history --json records
    assert_equal "$(jq -c '.[] | [.running_percent, (.attempts[1] | .steps_repeated, .seconds_repeated)]' <<<"$output" | xargs)" \
        "[87.5,60,300] [90,null,240]"
}

@test "a job's number needs no file, and with no input the recent runs are listed" {
    export XDG_STATE_HOME=$PWD/state
    run idr-torch history 4711
    assert_only "you have no record of job 4711"
    mkdir -p state/idr-torch/records
    cp week.jsonl release-1.2.0.jsonl state/idr-torch/records
    assert_equal "$(idr-torch history 4711)" "$(idr-torch history week.jsonl)"
    assert_equal "$(idr-torch history </dev/null | cut -d: -f1 | xargs)" "job 12 job 13 job 4711 (llama-ft)"
}

@test "--users ranks by the GPU hours that were idle or lost, and says what it could not measure" {
    finished='outcome: "completed", failed_at: null'
    {
        record 10 40 "$finished"', run: "a", user: "user-1", gpus: 8, usage: {gpu_busy_percent: 90}'
        record 10 40 "$finished"', run: "b", user: "user-2", gpus: 4, usage: {gpu_busy_percent: 25},
            findings: [{kind: "few-cpus"}, {kind: "gpu-unused"}, {kind: "few-cpus"}]'
        record 10 40 'run: "c", user: "user-2", gpus: 4, failed_at: "\($day)25:00Z", findings: [{kind: "gpu-unused"}]'
    } >records
    run idr-torch history --users records
    assert_equal "$output" "\
USER    GPU-HOURS       IDLE       LOST   STEPS  UNMEASURED  COMMONEST FINDING
user-2        4.0        1.5        1.0       2           1  gpu-unused, in 2 steps
user-1        4.0        0.4        0.0       1           0
IDLE leaves out 1 step whose use of GPUs was not measured, as with a short step, MIG or AMD GPUs"
    run idr-torch history --users --json --since 2026-12-02 records release-1.2.0.jsonl
    assert_equal "$(jq -c '.[] | [.user, .idle_gpu_hours, .unmeasured_steps]' <<<"$output" | xargs)" \
        "[user-2,1.5,1] [user-1,0.4,0] [null,0,1]"
}
