# cluster:
# No process gets a rank or a master that is not its own.
# shellcheck disable=SC2016
load helpers

STALE='env | grep -E "^([A-Z_]*RANK|[A-Z_]*WORLD_SIZE|MASTER_|PET_|IDR_TORCH_[^M]|GLOO|MINE)" || echo none'

@test "a job that rank 0 submits inherits only search paths" {
    profile mine 'MINE = {rank}' 'SEARCH ^= /ours'
    printf '%s\n' '#!/bin/sh' "$STALE" 'echo $SEARCH $KEPT' >eval.sh
    for submit in "sbatch -Q -o out" "sbatch -Q -o out --array=1"; do
        # shellcheck disable=SC2086
        KEPT=yes srun --idr-torch=profile=mine,interface=ib0 $submit eval.sh
        await cluster_is_idle
        assert_equal "$(cat out)" $'none\n/ours yes'
    done
}

@test "a plain srun or salloc inside a flagged task, or under idr-torch run, gets nothing stale" {
    run salloc -N2 srun -N1 -n1 --idr-torch srun --overlap -N2 -n2 sh -c "$STALE"
    assert_lines none none
    run salloc -N2 --idr-torch srun -N1 -n1 srun --idr-torch=off --overlap -N2 -n2 sh -c "$STALE"
    assert_lines none none
    run user idr-torch run -- sh -c 'true; salloc -Q sh -c "$0"' "$STALE"
    assert_lines none
    : >"$CLUSTER"/etc/plugstack.conf
    run user idr-torch run -- srun -N2 sh -c "$STALE"
    assert_lines none none
}

@test "what the user set inside the task is passed on" {
    run salloc -N2 srun -N1 -n1 --idr-torch env MASTER_PORT=1234 srun --overlap -N1 -n1 sh -c "$STALE"
    assert_lines MASTER_PORT=1234
}

@test "a damaged marker cannot fail a job without the flag" {
    IDR_TORCH_MARKER="$(printf ';A=1@x%.0s' {1..9000});;=@^" run srun echo ran
    assert_lines ran
}

@test "a step that a torchrun worker submitted does not wait for that agent's store" {
    TORCHELASTIC_USE_AGENT_STORE=True TORCHELASTIC_RUN_ID=x run srun -K -N2 --idr-torch "${ALLREDUCE[@]}"
    assert_world "10.77.0.1 n1:0 n2:1 sum"
}
