# cluster:
# cluster: --proctrack cgroup
# A site's watch=record keeps records, and changes nothing else.
# shellcheck disable=SC2016,SC2154
load helpers

FARM=(sh -c '[ $RANK = 0 ] || { echo "ValueError: task $RANK" >&2; exit $RANK; }; sleep 2; echo healthy')

populate() { install -d -m 1733 site; }

@test "a task farm has the output and the exit code of the bare flag, and a record" {
    run srun -N2 -n3 --idr-torch "${FARM[@]}"
    bare="$status $(sort <<<"$output")"
    plugstack watch=record grace=0 "report=$PWD/site/{user}.jsonl" node-check=false
    run srun -N2 -n3 --idr-torch "${FARM[@]}"
    assert_equal "$status $(sort <<<"$output")" "$bare"
    assert_equal "$(records site/user.jsonl '[.outcome, .exit_code, .health]')" '["failed",2,[]]'
    run idr-torch history --users --json site/user.jsonl
    assert_equal "$(jq -c '.[] | [.user, .steps]' <<<"$output")" '["user",1]'
}

@test "a user's own watch goes beyond it" {
    plugstack watch=record grace=0
    for settings in watch stall-limit=99; do
        run srun -N2 --idr-torch=$settings sh -c '[ $RANK = 0 ] && exec sleep 999; exit 3'
        assert_has "rank 1 on n2 failed"
    done
}
