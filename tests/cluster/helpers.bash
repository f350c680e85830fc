# Shared by the cluster tests. They run as root on the login node; Slurm's commands run as a user.
# shellcheck disable=SC2016,SC2034,SC2119,SC2120,SC2154

load /run/cluster/tests/assertions

CLUSTER=/run/cluster
HERE=$CLUSTER/tests/cluster
PLUGIN=$CLUSTER/usr/lib/slurm/spank_idr_torch.so
PROBE=$HERE/probe
ALLREDUCE=("$PROBE" python3 "$HERE/allreduce.py")
# A program that must never run.
TRACE=(sh -c 'touch ran.$SLURM_PROCID')
HANG_SECONDS=${HANG_SECONDS:-300}
export OMP_NUM_THREADS=1
# Some machines export this, which would hide output that stays in a buffer.
unset PYTHONUNBUFFERED

user() { as-user timeout --foreground --kill-after 5 "$HANG_SECONDS" "$@" 3>&-; }

# While the last job still completes, the next would get other nodes than the test expects.
nothing_completes() { [[ -z $(squeue -h -t COMPLETING) ]]; }
srun() { await nothing_completes && user srun "$@"; }
sbatch() { await nothing_completes && user sbatch "$@"; }
salloc() { await nothing_completes && user salloc --quiet "$@"; }

setup() {
    plugstack
    cd "$(as-user mktemp -d)" || return
    chmod 755 .
    started=() undo=()
    ! declare -F populate >/dev/null || populate
}

end_started() { for pid in $(jobs -p); do { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true; done; }

teardown() {
    end_started
    for command in "${undo[@]}"; do eval "$command"; done
    calm
    scancel --signal KILL --full --user user 2>/dev/null || true
    scancel --user user
    await cluster_is_idle
}

# Writes plugstack.conf: the saboteur and the stand-in for pyxis, then our plugin with these settings.
plugstack() {
    {
        echo "required $CLUSTER/usr/lib/slurm/saboteur.so $CLUSTER/here"
        [[ -z ${WITH_PYXIS-} ]] || echo "required $CLUSTER/usr/lib/slurm/pyxis.so"
        echo "${STACK:-required} $PLUGIN $*"
    } >$CLUSTER/etc/plugstack.conf
}

# host_line HOST LINE: that node, or "login", alone gets another plugstack line.
host_line() {
    local stack=$CLUSTER/etc/plugstack.conf dir
    if ! grep -q here/stack $stack; then
        for dir in $CLUSTER/here "$CLUSTER"/nodes/*; do grep -v saboteur $stack >"$dir/stack"; done
        sed -i "/saboteur/!c include $CLUSTER/here/stack" $stack
    fi
    dir=$CLUSTER/nodes/$1
    [[ $1 != login ]] || dir=$CLUSTER/here
    echo "$2" >"$dir/stack"
}

# block NODE RULE...: nftables rules for what arrives at a node.
block() {
    blocked+=("$1")
    on "$1" nft "table inet t { chain c { type filter hook input priority 0; $(printf '%s; ' "${@:2}") }; }"
}

# set_links NODE up|down: at the switch, so that the node's peers get no reset and no error.
set_links() { for network in eth ib; do ip link set "$network-${1#n}" "$2"; done; }

# power_off NODE: its links go down first, and then its steps die. Slurm would need minutes to
# recover, so such a test has a cluster to itself, and its teardown is only end_started.
power_off() {
    local pids
    set_links "$1" down
    mapfile -t pids < <(pgrep --ns "$(cat "$CLUSTER/nodes/$1/pid")" --nslist net -u user
        pgrep --ns "$(cat "$CLUSTER/nodes/$1/pid")" --nslist net -x slurmstepd)
    kill -KILL "${pids[@]}"
}

# stop_slurmd NODE. Another process keeps the node's namespaces, for start_slurmd NODE.
stop_slurmd() {
    local slurmd
    slurmd=$(<"$CLUSTER/nodes/$1/pid")
    on "$1" setsid -f sh -c 'echo $$ >"$0"; exec sleep infinity' "$CLUSTER/nodes/$1/pid" </dev/null &>/dev/null 3>&-
    await eval '[[ $(cat "$CLUSTER/nodes/'"$1"'/pid") != @(""|$slurmd) ]]'
    kill "$slurmd"
    await is_over "$slurmd"
}

start_slurmd() { on "$1" setsid -f slurmd -D -N "$1" </dev/null &>>"$CLUSTER/log/$1" 3>&-; }

# at_exit COMMAND...: undoes a change to the cluster when the test ends.
at_exit() { undo=("$(printf '%q ' "$@")" "${undo[@]}"); }

# sabotage NODE FILE [LINE...]: see saboteur.c.
sabotage() {
    printf '%s\n' "${@:3}" >"$CLUSTER/nodes/$1/$2"
    install -m 666 /dev/null "$CLUSTER/nodes/$1/${2%.*}.held"
}

release() { rm -f $CLUSTER/nodes/*/*.hold; }

# Undoes all that a test may have done to the cluster.
calm() {
    rm -rf $CLUSTER/nodes/*/{*.hold,*.held,*.fail,*setenv} $CLUSTER/home/.config $CLUSTER/usr/etc
    for hosts in "$CLUSTER"/nodes/*/hosts; do cat $CLUSTER/etc/hosts >"$hosts"; done
    nft flush ruleset
    for node in "${blocked[@]}"; do on "$node" nft flush ruleset; done
    blocked=()
}

# edit_hosts NODE SED_SCRIPT. In place, since the file is mounted.
edit_hosts() { sed "$2" $CLUSTER/etc/hosts >"$CLUSTER/nodes/$1/hosts"; }

hostfile() {
    printf '%s\n' "$@" >hostfile
    export SLURM_HOSTFILE=$PWD/hostfile
}

# from_docs PAGE NAME: the page's block that has this mark, as a file of that name.
from_docs() {
    awk -v mark="<!-- test: $2 -->" '$0 == mark { state = 1 } state == 2 && /^```/ { exit }
        state == 2; state == 1 && /^```/ { state = 2 }' \
        "$CLUSTER/usr/share/doc/spank-idr-torch/docs/$1" >"$2"
    [[ -s $2 ]]
}

# profile NAME LINE...
profile() {
    as-user mkdir -p $CLUSTER/home/.config/idr-torch/profiles
    printf '%s\n' "${@:2}" >"$CLUSTER/home/.config/idr-torch/profiles/$1.profile"
}

# Submits the batch script on standard input, and sets $job.
submit() {
    { echo '#!/bin/bash -e' && cat; } >job.sh
    rm -f job.out
    job=$(sbatch --parsable -o job.out "$@" job.sh)
}

# signal_as_slurm SIGNAL [OPTION...]: sends that job what Slurm's warning consists of, since Slurm itself
# would take up to 30 s. Root sends it, since a site's rate limit would hold the user's second signal
# back for seconds.
signal_as_slurm() { scancel "${@:2}" --signal=CONT "$job" && scancel "${@:2}" --signal="$1" "$job"; }
warn_job() { signal_as_slurm USR1; }

# Waits for that job, and sets $output.
finish_job() {
    await hurried job_is_over "$job" || fail "$(squeue -o '%i %T %r %x %N')"
    output=$(sed '/^srun: .*[Ss]tep creat/d' job.out)
}

# Runs the batch script on standard input, and sets $output and $status.
batch() {
    submit --open-mode=append "$@"
    finish_job
    status=0
    [[ $(scontrol show job "$job") == *JobState=COMPLETED* ]] || fail "the job failed"
}

# has_lines COUNT REGEX [FILE]
has_lines() { [[ $(grep -cs -- "$2" "${3:-log}") == "$1" ]]; }

job_is_over() { [[ -z $(squeue -h -j "$1") ]]; }

job_field() { scontrol -o show job "$job" | grep -o " $1=[^ ]*" | cut -d= -f2-; }

# hurried COMMAND...: for await. Slurm holds a requeued job back for two minutes, and needs only that
# the next run begins in another second than the last one ended.
hurried() {
    local id submitted
    "$@" && return
    while read -r id submitted; do
        ((EPOCHSECONDS <= submitted + 1)) || scontrol update JobId="$id" StartTime=now
    done < <(SLURM_TIME_FORMAT=%s squeue -h -t PD -o '%i %V %r' | sed -n 's/ \(BeginTime\|None\)$//p')
    return 1
}

# preempt NODE: runs a job there that has the right of way.
preempt() {
    scontrol show partition urgent &>/dev/null || scontrol create PartitionName=urgent Nodes=ALL PriorityTier=9
    user sbatch -Q -p urgent -w "$1" --exclusive -o /dev/null --wrap true
}

## Waiting

# await COMMAND...: until it succeeds. The limit only guards against a hang.
await() {
    local deadline=$((${EPOCHREALTIME//[.,]/} + HANG_SECONDS * 1000000)) pause=3
    until "$@"; do
        ((${EPOCHREALTIME//[.,]/} < deadline)) || fail "gave up waiting for: $*" || return
        # Each try costs a process, and the clusters share few cores.
        sleep "0.$(printf %02d $pause)"
        pause=$((pause < 30 ? pause + 3 : pause))
    done
}

cluster_is_idle() { [[ $(sinfo -h -o %t) == idle && -z $(squeue -h) ]]; }

# The tasks that wait inside the plugin, on one node or on all, oldest first.
waiting() {
    if (($#)); then
        pgrep -r S,R,D --ns "$(cat "$CLUSTER/nodes/$1/pid")" --nslist net -x idr-torch-wait
    else
        pgrep -r S,R,D -x idr-torch-wait
    fi
}

waiting_are() { [[ $(waiting | wc -l) == "$1" ]]; }

# Without ps, which is slow, since tests ask this several times a second.
is_over() {
    local stat
    read -r stat 2>/dev/null <"/proc/$1/stat" || return 0
    [[ ${stat##*) } == Z* ]]
}

are_stopped() { [[ $(ps -L -o state= -p "$*" | sort -u) == T ]]; }

# stop_processes PID...: a thread stops only once it has had a CPU, and until then the others go on.
stop_processes() { kill -STOP "$@" && await are_stopped "$@"; }

# Starts a command in the background, to be ended with the test.
start() {
    "$@" </dev/null >>"${LOG:-log}" 2>&1 3>&- &
    started+=($!)
}

start_srun() {
    await nothing_completes
    start as-user env --default-signal srun "$@"
    srun_pid=$!
}

# Waits for that srun, and sets $output and $status.
finish_srun() {
    await is_over "$srun_pid"
    status=0
    wait "$srun_pid" || status=$?
    # Short of descriptors, srun repeats one error without end.
    output=$(sed '/^\r\?$/d; /Unable to accept new connection/d' log)
}

# The port of each connection that we have in srun or its monitor. Only ours have a keep-alive of at most a minute.
our_connections() {
    ss -Htnop state established | awk -v srun="pid=($srun_pid|$(pgrep -P "$srun_pid" -x idr-torch-srun))," \
        '$0 ~ srun && /keepalive,(1min|[0-9.]+(sec|ms))/ { sub(/.*:/, "", $3); print $3 }'
}

# While srun's last bytes wait for their acknowledgement, ss shows no keep-alive. So this waits.
our_port() { await eval 'our_connections | grep -m 1 .'; }

connections_are() { [[ $(our_connections | wc -l) == "$1" ]]; }

# listen_on NODE PORT...
listen_on() {
    LOG=listening.$1 start on "$1" python3 -uc '
import signal, socket, sys
held = [socket.create_server(("", int(port))) for port in sys.argv[1:]]
print("ready")
signal.pause()' "${@:2}"
    await grep -qs ready "listening.$1"
}

## Assertions on a world

# One argument for each step; see check_world.py.
assert_world() {
    ((${status:-0} == 0)) || fail "exit code $status" || return
    assert_equal "$(python3 -S $HERE/check_world.py <<<"$output" 2>&1)" "$(printf '%s\n' "$@")"
}

ports_seen() { grep -o ' MASTER_PORT=[0-9]*' <<<"$output" | cut -d= -f2 | sort -u; }

# After a fault: no program ran, no node is drained or completing, and the next step works.
assert_no_harm() {
    assert_failure
    await cluster_is_idle
    calm
    assert_equal "$(echo ran.*)" 'ran.*'
    waiting_are 0
    plugstack
    run srun -N4 --idr-torch $PROBE
    assert_world "10.77.0.1 n1:0 n2:1 n3:2 n4:3"
}
