# cluster: --names b04-09,b04-10,n1.example.org,site-gpu-ia810
# cluster: --names n009,n010,r1n02,n90
# one release
load helpers

@test "nodes keep their names, in list order and in another" {
    mapfile -t names < <(sed -n 's/^NodeName=\([^ ]*\).*/\1/p' "$SLURM_CONF")
    for order in "0 1 2 3" "2 0 3 1"; do
        chosen=() world="10.77.0.$((${order%% *} + 1))"
        for i in $order; do
            world+=" ${names[i]}:${#chosen[@]}"
            chosen+=("${names[i]}")
        done
        hostfile "${chosen[@]}"
        run srun -n4 -m arbitrary --idr-torch "$PROBE"
        assert_world "$world"
    done
}
