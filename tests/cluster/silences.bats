# cluster: --proctrack cgroup
# cluster:
# A run goes on where Slurm, a node or a folder gives no answer for a while.
# alone
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load restarts

AWAITS_GO='echo up; until [ -e go ]; do sleep 0.1; done; exec ./flaky'

@test "each call of scontrol and squeue fails once, also that for the requeue" {
    for command in scontrol squeue; do
        in_path $command <<-'EOF'
			! mkdir "failed.${0##*/}$1$4$5" 2>/dev/null || { echo "Unable to contact slurm controller"; exit 1; }
			exec "$real" "$@"
		EOF
    done
    ERROR=$ECC batch -N2 "$RESTARTS" <<<'PATH=$PWD/bin:$PATH srun ./flaky'
    assert_once "scontrol requeue failed (.*), so we ask again"
    assert_attempts "[0,failed,requeue]" "[1,completed,null]"
}

@test "a run with no scontrol is refused at the start" {
    submit <<<"PATH=/nowhere $(type -P srun) --idr-torch=continue=1 /bin/touch ran.0"
    finish_job
    assert_only "restarts= and continue= need scontrol; put it in PATH"
    [[ ! -e ran.0 ]]
}

@test "the folder of report= is away when a rank fails" {
    as-user mkdir reports
    submit -N2 --idr-torch=restarts=1,grace=0,report=reports/records <<-EOF
		srun sh -c '[ \$IDR_TORCH_ATTEMPT = 0 ] || { echo again; until [ -e reports ]; do sleep 0.1; done; }; $AWAITS_GO'
	EOF
    await has_lines 2 ^up job.out
    mv reports away && touch go
    await has_lines 2 ^again job.out
    mv away reports
    finish_job
    assert_equal "$(records reports/records .attempt)" "0 1"
}

@test "a rank fails while a slurmd is away" {
    submit -N2 "$RESTARTS" <<<"srun sh -c '$AWAITS_GO'"
    await has_lines 2 ^up job.out
    stop_slurmd n2
    touch go
    await grep -q "so we try again\|waiting until we can make sure" job.out
    start_slurmd n2
    finish_job
    assert_records '[.attempt, .suspects, .left_out, .next]' "[0,,,restart]" "[1,,,null]"
}
