# cluster: --conf KillWait=120
# cluster: --conf KillWait=120 --proctrack cgroup
# One rule for signals, behind the real tools.
# shellcheck disable=SC2016,SC2154
load helpers

TORCHRUN="torchrun --standalone --nnodes 1 saver.py"
ROWS=(
    "python saver.py"
    "bash wrapper.sh python saver.py"
    "dash wrapper.sh bash wrapper.sh python saver.py"
    "apptainer exec image bash wrapper.sh python saver.py"
    "apptainer exec --pid image bash wrapper.sh python saver.py"
    "apptainer exec image $TORCHRUN"
    "apptainer exec --pid image $TORCHRUN"
    "uv run --no-project python saver.py"
    "uv run --no-project $TORCHRUN"
    "uv run --no-project bash wrapper.sh python saver.py"
    "conda run -p $FRAMEWORKS python saver.py"
    "python launcher.py python saver.py"
    "timeout 1h bash wrapper.sh python saver.py"
    "bash wrapper.sh python saver.py workers"
    "bash wrapper.sh python saver.py pool"
    "bash wrapper.sh python saver.py loader"
    "bash wrapper.sh ./saver"
    "bash beside.sh"
)

populate() {
    PATH=$PATH:${FRAMEWORKS%/*}/tools/bin
    make_image
    cp "$HERE"/../frameworks/saver.py .
    cc -o saver "$HERE"/../frameworks/saver.c
    printf '%s\n' '[ -z "$BASH" ] || trap "touch $ROW/trapped" EXIT' '"$@" | cat' ': >$ROW/went-on' >wrapper.sh
    printf '%s\n' 'python saver.py &' './saver' ': >$ROW/went-on' >beside.sh
    printf '%s\n' 'import os, subprocess, sys' 'subprocess.Popen(sys.argv[1:]).wait()' \
        'os.mkdir(os.environ["ROW"] + "/went-on")' >launcher.py
    # The second task waits for its cue to crash.
    echo '[ $SLURM_PROCID = 1 ] || exec "$@"; until [ -e crash ]; do sleep 1; done; exit 1' >task.sh
}

# The files of a row's programs that are up, and then those that they must leave.
programs_of() {
    [[ $1 == *./saver* ]] || echo python
    [[ $1 != *@(./saver|beside)* ]] || echo c
}

all_are_up() {
    for i in "${!ROWS[@]}"; do
        output="${ROWS[i]}: $(cat "row$i/log" job.out 2>&1)"
        for name in $(programs_of "${ROWS[i]}"); do [[ -e row$i/up.$name ]] || return; done
    done
}

# assert_all_save COMMAND...: each row is a run of its own, and the command signals them all.
assert_all_save() {
    local expected found
    submit -N2 -n2 --idr-torch=continue=1,grace=0 < <(for i in "${!ROWS[@]}"; do
        echo "mkdir row$i; ROW=\$PWD/row$i srun --overlap sh task.sh ${ROWS[i]} &>row$i/log &"
    done && echo wait)
    await all_are_up
    "$@"
    finish_job
    for i in "${!ROWS[@]}"; do
        expected=$(programs_of "${ROWS[i]}" | sort | sed 's/.*/saved.&:1/' | xargs)
        [[ ${ROWS[i]} != *"bash wrapper"* ]] || expected+=" trapped"
        found=$(cd "row$i" && { grep -Hs . saved.*; ls -d trapped went-on 2>/dev/null; } | xargs)
        output=$(<"row$i/log")
        assert_equal "${ROWS[i]}: $found" "${ROWS[i]}: $expected"
    done
}

# The job stays, so that the runs do not requeue it.
warn() { user scontrol update JobId="$job" Requeue=0 && warn_job; }

@test "at Slurm's warning each program saves, gets the signal once, and no wrapper goes on" { assert_all_save warn; }
@test "the same at Slurm's SIGTERM" { assert_all_save user scancel --user user; }
@test "the same at our SIGTERM, after a peer's crash" { assert_all_save touch crash; }
