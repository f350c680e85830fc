# Shared by the tests of the wait at the start-up.
# shellcheck disable=SC2154
load helpers

# Two tasks each on n1 and n2 wait for n3, which is held in this hook.
start_waiting() {
    sabotage n3 "${HOOK:-task_init}.hold"
    start_srun -N3 --ntasks-per-node=2 "--idr-torch=${1:-on}" "${@:2}" "${TRACE[@]}"
    await waiting_are 4
}

assert_others_end() {
    await waiting_are 0
    finish_srun
}
