# cluster:
# before: 23.02
# On 24.11 the launch itself times out with this name server, even where we look up nothing.
load helpers

# The node's own name now needs a name server, which never answers.
silence_name_server() {
    echo 'hosts: files dns' >nsswitch.conf
    printf '%s\n' 'nameserver 10.77.0.100' 'options timeout:30 attempts:2' >resolv.conf
    for file in nsswitch.conf resolv.conf; do
        on "$1" mount --bind "$PWD/$file" /etc/$file
        at_exit on "$1" umount /etc/$file
    done
    edit_hosts "$1" "/ $1\$/d"
    nft 'table inet t { chain c { type filter hook input priority 0; udp dport 53 counter drop; }; }'
}

@test "a silent name server holds up no step, and is not asked where nothing needs it" {
    silence_name_server n1
    run srun -N2 --idr-torch=interface=ib0 "$PROBE"
    assert_world "10.88.0.1 n1:0 n2:1"
    nft list ruleset | grep -q 'packets 0 '
    MASTER_ADDR=unknown start_srun -N2 --idr-torch "$PROBE"
    # The resolver alone would take a minute for each name.
    HANG_SECONDS=55 finish_srun
    assert_world "10.77.0.1 n1:0 n2:1"
    [[ $(nft list ruleset) != *"packets 0 "* ]]
}
