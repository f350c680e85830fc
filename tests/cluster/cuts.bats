# cluster:
# Silence that must not end a healthy step. These take over a minute, so they share it.
# one release
# mostly waits
# shellcheck disable=SC2016,SC2034,SC2154
load helpers

# start_step NAME NODES: its ranks print to files, until the file "stop" exists. With LAST
# set, rank 1 then fails with that line. Rank 0 waits, since its own exit would race with grace=0.
start_step() {
    LOG=$1 start_srun -w "$2" -o "$1.%t" --idr-torch=watch,stall=10,stall-limit=10,grace=0 sh -c \
        'until [ -e stop ]; do echo up; sleep 0.5; done
        [ -n "$LAST" ] || exit 0
        [ $RANK = 1 ] || exec sleep 99
        echo "$LAST" >&2; exit 4'
    await grep -qs up "$1.1"
}

finish_step() {
    srun_pid=$2
    await is_over "$srun_pid"
    cp "$1" log
    finish_srun
}

@test "a cut that heals, srun cut off from every node, and a suspended job" {
    LAST="KeyError: 1" start_step healed n1,n2
    healed=$srun_pid
    start_step cut n3,n4
    cut=$srun_pid
    start_step suspended n1,unlisted
    job=$(squeue -h -w unlisted -o %i)
    scontrol suspend "$job"
    for node in n2 n3 n4; do
        set_links $node down
        at_exit set_links $node up
    done
    began=$SECONDS
    await grep -q "n2 has not answered" healed
    set_links n2 up
    LIMIT=80 await eval '((SECONDS > began + 66))'
    scontrol resume "$job"
    for node in n3 n4; do set_links $node up; done
    await grep -q "again" cut
    lines_before=$(wc -l <suspended.0)
    await eval '(($(wc -l <suspended.0) > lines_before + 6))'
    touch stop
    finish_step suspended "$srun_pid"
    assert_silent
    finish_step cut "$cut"
    assert_success
    assert_lacks "was lost"
    finish_step healed "$healed"
    assert_verdict 4 "rank 1 on n2 failed first: KeyError: 1 (exit 4); rank 0 followed"
}
