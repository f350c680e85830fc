# cluster: --proctrack cgroup
# notify=, with the manual's two scripts.
# one release
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

NOTES='printf "%s %s|%s\n" "$IDR_TORCH_EVENT" "$(jq -r .outcome)" "$IDR_TORCH_TEXT" >>events'

@test "each event is told once, and a cause stays text" {
    printf '#!/bin/sh\n%s\n' "$NOTES" >tell && chmod +x tell
    cat >task <<-'EOF'
		case $IDR_TORCH_ATTEMPT${SLURM_RESTART_COUNT-} in
		0) printf 'ValueError: "a" $(touch ran.0) `touch ran.1` \a\n' >&2 && exit 1 ;;
		11) exec sleep 999 ;;
		esac
	EOF
    submit --idr-torch=restarts=1,continue=1,stall=2,notify=./tell <<<"srun sh task"
    await grep -qs ^stall events
    warn_job
    finish_job
    assert_equal "$(cut -d'|' -f1 events | paste -sd,)" "restart failed,stall ,requeue cancelled,completed completed"
    output=$(<events)
    assert_has 'ValueError: "a" $(touch ran.0) `touch ran.1` ? (exit 1); restart 1 of 1'
    assert_has "continuation 1 of 1"
    assert_equal "$(echo ran.*)" 'ran.*'
    rm events
    run srun --idr-torch=notify=./tell false
    submit --idr-torch=restarts=1,notify=./tell <<<"srun sh -c 'echo up; exec sleep 999'"
    await has_lines 1 ^up job.out
    user scancel "$job"
    finish_job
    assert_equal "$(cut -d' ' -f1 events | xargs)" "failed cancelled"
    submit --array=4 --idr-torch=notify=./tell <<<"srun true"
    finish_job
    assert_equal "$(tail -n 1 events)" "completed completed|job ${job}_4 (job.sh): completed"
}

@test "a command that fails, is missing or hangs costs one line, and delays no attempt" {
    run srun --idr-torch='notify=echo no route >&2; exit 7' true
    assert_success
    assert_only "notify= exited with 7 for the event completed: no route"
    run srun --idr-torch=notify=./absent true
    assert_success
    assert_only "notify= exited with 127 .*not found"
    submit -N2 --idr-torch='restarts=1,notify=[ $IDR_TORCH_EVENT != restart ] || sleep 999' <<<"srun ./flaky"
    finish_job
    assert_ended COMPLETED 0 0
    assert_once "notify= did not finish in 30 s for the event restart"
    [[ $output == *"attempt 1 rank"*"did not finish"* ]]
}

@test "the manual's scripts send a mail, and call a web hook" {
    from_docs watch.md tell-me.sh
    from_docs watch.md post.sh
    chmod +x tell-me.sh post.sh
    # A real mail program that needs no mail server, with a sendmail that delivers to a file.
    mkdir bin && ln -s "$(type -P s-nail)" bin/mail
    printf '#!/bin/sh\ncat >>%s/mbox\n' "$PWD" >sendmail && chmod +x sendmail
    echo "set mta=$PWD/sendmail" >mailrc
    PATH=$PWD/bin:$PATH MAILRC=$PWD/mailrc run srun --idr-torch=notify=./tell-me.sh sh -c 'echo "ValueError: bad shard" >&2; exit 1'
    assert_lacks notify=
    await grep -qs "^Subject: job [0-9]*: failed" mbox
    grep -q "ValueError: bad shard" mbox
    LOG=server start python3 -Su -c '
import http.server
class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        open("posted", "wb").write(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()
server = http.server.HTTPServer(("127.0.0.1", 8080), Hook)
print("ready")
server.handle_request()'
    await grep -qs ready server
    WEB_HOOK=http://127.0.0.1:8080 run srun --idr-torch=notify=./post.sh sh -c 'echo "KeyError: \"a\"" >&2; exit 1'
    assert_equal "$(jq -r .text posted)" "job $(squeue -h -t all -S -i -o %i | head -n 1) (sh), step 0 (sh): failed; "'rank 0 on n1 failed: KeyError: "a" (exit 1)'
}

@test "completed comes once, at the script's end, and a script that fails by itself sends failed" {
    tell='--idr-torch=notify=echo $IDR_TORCH_EVENT >>events'
    batch "$tell" <<<'srun hostname; srun true; [[ ! -e events ]]'
    await test -s events
    submit "$tell" <<<'srun true; exit 3'
    finish_job
    await has_lines 2 . events
    assert_equal "$(xargs <events)" "completed failed"
}

@test "a run that no srun starts gets a notice" {
    batch --idr-torch=restarts=5 <<<'torchrun --version || true'
    assert_only "this script never mentions srun"
}
