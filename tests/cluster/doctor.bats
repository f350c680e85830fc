# cluster: --conf SrunPortRange=20000-20999 --conf MpiParams=ports=12000-12999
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

@test "slurm.conf's Include, PlugStackConfig and PluginDir are followed" {
    echo "optional spank_idr_torch.so" >stack
    printf '%s\r\n' "plugstackconfig = $PWD/stack" "PluginDir=/nowhere:${PLUGIN%/*}" >extra.conf
    echo "Include extra.conf" >slurm.conf
    SLURM_CONF=$PWD/slurm.conf run idr-torch doctor
    assert_has "$PLUGIN is built for"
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
    assert_lacks overlaps
}

@test "the order against pyxis" {
    diagnose 0 "optional $PLUGIN" "required /usr/lib/spank_pyxis.so"
    assert_has "warning: plugstack.conf:2: pyxis comes after our line"
    diagnose 0 "required /usr/lib/spank_pyxis.so" "optional $PLUGIN"
    assert_lacks pyxis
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
