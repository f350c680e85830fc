# cluster: --conf SrunPortRange=20000-20999
load helpers

# diagnose CODE LINE...: runs the doctor on a plugstack.conf with these lines.
diagnose() {
    printf '%s\n' "${@:2}" >plugstack.conf
    run user idr-torch doctor --plugstack plugstack.conf
    assert_equal "exit $status" "exit $1"
}

@test "a sound installation, on the login node and under srun" {
    run user idr-torch doctor
    assert_success
    assert_has "login: ok: $PLUGIN is built for this Slurm"
    assert_has "login: 0 errors, 0 warnings"
    run srun -N2 idr-torch doctor
    assert_success
    assert_has "n1: 0 errors, 0 warnings"
    assert_has "n2: 0 errors, 0 warnings"
}

@test "the plugin is missing from the file, or from the disk" {
    diagnose 1 "# required $PLUGIN"
    assert_has "error: the plugin is missing from plugstack.conf and its includes; add the line: optional $PLUGIN"
    diagnose 1 "optional /nowhere/spank_idr_torch.so"
    assert_has "error: plugstack.conf:1: the plugin /nowhere/spank_idr_torch.so is missing; install it"
}

@test "includes are followed, and a second line is found" {
    mkdir conf.d
    echo "optional $PLUGIN" >conf.d/idr.conf
    diagnose 0 "include conf.d/*.conf" "required $PLUGIN"
    assert_has "warning: plugstack.conf:2: the plugin is listed twice, and only conf.d/idr.conf:1 counts"
    diagnose 1 "include plugstack.conf"
    assert_has "look for a loop"
}

@test "the doctor follows this host's slurm.conf as Slurm does" {
    # Slurm expands %c. Its releases differ on where a nested Include starts.
    mkdir conf.d
    ln -s ../extra.conf conf.d/
    echo "optional $PLUGIN quiet" >stack
    { cat "$SLURM_CONF" && echo "Include conf.d/%c.conf"; } >slurm.conf
    echo "Include extra.conf" >conf.d/test.conf
    echo "PlugStackConfig=$PWD/stack" >extra.conf
    : >"$CLUSTER"/etc/plugstack.conf
    SLURM_CONF=$PWD/slurm.conf run user idr-torch doctor
    assert_success
    assert_has "$PLUGIN is built for"
    # A relative path works from this folder alone.
    echo "PlugStackConfig=stack" >extra.conf
    SLURM_CONF=$PWD/slurm.conf run user idr-torch doctor
    assert_failure
    assert_has "error: srun does not offer --idr-torch here"
}

@test "a plugin that the loader refuses" {
    # As if it were built on a newer system: it needs a version of libc that does not exist.
    LC_ALL=C sed 's/GLIBC_2\.14/GLIBC_2.99/g' "$PLUGIN" >spank_idr_torch.so
    diagnose 1 "optional $PWD/spank_idr_torch.so"
    assert_has "spank_idr_torch.so cannot be loaded"
    assert_has "GLIBC_2.99"
    cp plugstack.conf "$CLUSTER"/etc/plugstack.conf
    run user idr-torch doctor
    assert_failure
    run srun --idr-torch true
    assert_has "unrecognized option"
}

@test "--quiet, --json, and like findings of many nodes on one line" {
    run user idr-torch doctor --quiet
    assert_success
    assert_equal "$output" ""
    for node in n2 n3 n4; do edit_hosts $node "s/.* $node\$/127.0.1.1 $node/"; done
    run user idr-torch doctor --quiet --nodes 'n[1-4]'
    assert_success
    assert_equal "${output%%, so *}" "n[2-4]: warning: the host name resolves to loopback"
    run user sh -c 'srun -l -N4 idr-torch doctor | idr-torch doctor --fold --json'
    assert_equal "$(python3 -c 'import json, sys
report = json.load(sys.stdin)
print(report["errors"], report["warnings"], *sorted({f["hosts"] for f in report["findings"]}))' <<<"$output")" \
        "0 1 n1 n[1-4] n[2-4]"
}

@test "--nodes checks the nodes that it can, and names the others" {
    at_exit scontrol update NodeName=n[2-3] State=RESUME
    scontrol update NodeName=n2 State=DRAIN Reason=test
    scontrol update NodeName=n3 State=DOWN Reason=test
    as-user salloc -Q --no-shell --exclusive -w unlisted
    run user idr-torch doctor --nodes 'n[1-4],unlisted'
    assert_success
    assert_has "n2: warning: not checked, since it is drained"
    assert_has "n3: warning: not checked, since it is down"
    assert_has "unlisted: warning: not checked, since sinfo shows no room on it"
    assert_has "n[1,4]: ok: the host name resolves"
}

@test "the folder of the site's report=, and the program of its node-check=" {
    plugstack "watch report=/absent/{user}/records node-check=/absent/check --all"
    run user idr-torch doctor --quiet
    assert_has "the folder of report=, /absent/, is missing"
    assert_has "the program of node-check=, /absent/check, is missing"
    plugstack "watch report=$PWD/{user}/records node-check=test -d /"
    run user idr-torch doctor --quiet
    assert_equal "$output" ""
}

@test "a site profile that a compute node lacks" {
    mkdir -p "$CLUSTER"/usr/etc/idr-torch/profiles
    echo 'A = 1' >"$CLUSTER"/usr/etc/idr-torch/profiles/ours.profile
    on n2 mount -t tmpfs none "$CLUSTER"/usr/etc
    at_exit on n2 umount "$CLUSTER"/usr/etc
    run user idr-torch doctor --quiet --nodes 'n[1-3]'
    assert_failure
    assert_equal "${output%%, and *}" "n2: error: the site's profiles differ from those on login"
    plugstack profile=ours
    run srun -N2 idr-torch doctor --quiet
    assert_failure
    assert_has "n2: error: $CLUSTER/etc/plugstack.conf:2: 'profile=ours'"
    assert_lacks n1:
}

@test "the plugin is unreadable, for a user and as root sees it" {
    install -m 600 "$PLUGIN" spank_idr_torch.so
    diagnose 1 "optional $PWD/spank_idr_torch.so"
    assert_has "spank_idr_torch.so: cannot be read (Permission denied)"
    run idr-torch doctor --plugstack plugstack.conf
    assert_failure
    assert_has "is unreadable for ordinary users; give others read permission"
}

@test "the plugin is built for another release, or is no plugin" {
    echo 'const unsigned plugin_version = 0x150808;' | cc -x c - -shared -o spank_idr_torch.so
    diagnose 1 "optional $PWD/spank_idr_torch.so"
    assert_has "is built for Slurm 21.08, and this host runs 2"
    assert_has "; rebuild it"
    echo text >spank_idr_torch.so
    diagnose 1 "optional $PWD/spank_idr_torch.so"
    assert_has "is not a Slurm plugin"
}

@test "bad settings" {
    diagnose 1 "optional $PLUGIN port=3000"
    assert_has "error: plugstack.conf:1: 'port=3000' is for users only"
    diagnose 1 "optional $PLUGIN profile=debgu"
    assert_has "the nearest is debug"
    diagnose 0 "optional $PLUGIN interface=ib9"
    assert_has "warning: plugstack.conf:1: 'interface=ib9' is unknown"
    run srun idr-torch doctor --plugstack plugstack.conf
    assert_failure
}

@test "overlapping port ranges" {
    diagnose 0 "optional $PLUGIN ports=30000-40000"
    assert_has "warning: ports=30000-40000 overlaps the ephemeral range, 32768-60999"
    diagnose 0 "optional $PLUGIN ports=20999-21999"
    assert_has "overlaps SrunPortRange, 20000-20999"
    diagnose 0 "optional $PLUGIN ports=11000-12000"
    assert_has "overlaps MpiParams, 12000-12999"
    diagnose 0 "optional $PLUGIN ports=13000-19999"
    assert_has "0 errors, 0 warnings"
}

@test "the order against pyxis" {
    diagnose 0 "optional $PLUGIN" "required /usr/lib/spank_pyxis.so"
    assert_has "warning: plugstack.conf:2: pyxis comes after our line"
    diagnose 0 "required /usr/lib/spank_pyxis.so" "optional $PLUGIN"
    assert_has "0 errors, 0 warnings"
}

@test "a host name that resolves to loopback" {
    edit_hosts n2 's/.* n2$/127.0.1.1 n2/'
    run srun -N2 idr-torch doctor
    assert_success
    assert_has "n1: ok: the host name resolves to 10.77.0.1"
    assert_has "n2: warning: the host name resolves to loopback"
}

@test "the doctor agrees with Slurm on lines that Windows or a person wrote" {
    for line in "optional $PLUGIN"$'\r' "Optional $PLUGIN" $'\xef\xbb\xbf'"optional $PLUGIN"; do
        diagnose 1 "$line"
        [[ $output == *"Unix line ends"* || $output == *"in lower case and with no BOM"* ]]
        cp plugstack.conf "$CLUSTER"/etc/plugstack.conf
        run srun --idr-torch true
        assert_has "unrecognized option"
    done
    diagnose 0 $'  optional\t'"$PLUGIN quiet"$'\r'
}

@test "a weak symbol that this Slurm lacks is named, with what is lost" {
    # The plugin asks for the symbol by another name, which no Slurm has.
    LC_ALL=C sed 's/\x00slurm_get_srun_port_range\x00/\x00slurm_get_srun_port_rangX\x00/' "$PLUGIN" >spank_idr_torch.so
    PLUGIN=$PWD/spank_idr_torch.so plugstack
    run user idr-torch doctor
    assert_success
    assert_has "warning: this Slurm lacks slurm_get_srun_port_rangX, so srun listens outside SrunPortRange"
    assert_has "0 errors, 1 warning"
}

@test "a node with another release is named" {
    printf '#!/bin/sh\necho "n2: ok: the settings are valid"\n' >older
    chmod +x older
    on n2 mount --bind older "$CLUSTER/usr/bin/idr-torch"
    at_exit on n2 umount "$CLUSTER/usr/bin/idr-torch"
    run user idr-torch doctor --quiet --nodes 'n[1-2]'
    assert_failure
    assert_has "n2: error: its release is not "
    assert_lacks n1:
}
