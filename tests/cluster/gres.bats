# cluster: --gres-flags no_gpu_env -- env FLAGS=none
# cluster: --gres-flags default -- env FLAGS=all
load helpers

# driver NODE FILE: that node alone gets the device file of a GPU driver.
driver() {
    # shellcheck disable=SC2016
    on "$1" sh -ec 'mkdir -p "$1" && cp -a /dev/null /dev/zero /dev/urandom /dev/fd "$1"
        mount --bind "$1" /dev && install -D /dev/null "/dev/$2"' - "$CLUSTER/nodes/$1/dev" "$2"
    at_exit on "$1" umount --lazy /dev
}

@test "the device is the one that PyTorch accepts, whatever variables Slurm sets" {
    run srun --gpus=2 --idr-torch printenv IDR_TORCH_DEVICE
    assert_lines cuda:0
    driver n2 nvidiactl
    driver n3 kfd
    driver n4 dri/renderD128
    # shellcheck disable=SC2016
    show=(sh -c 'echo $SLURMD_NODENAME $IDR_TORCH_DEVICE')
    for way in --idr-torch "idr-torch run --"; do
        # shellcheck disable=SC2086
        run srun -w 'n[2-4]' --ntasks-per-node=2 --gpus-per-node=2 $way "${show[@]}"
        assert_lines n{2,3}" cuda:"{0,1} "n4 xpu:"{0,1}
        assert_silent
    done
    [[ $FLAGS == all ]] || return 0
    HIP_VISIBLE_DEVICES=1 run srun -w n2,n3 --ntasks-per-node=2 --gpus-per-node=2 --idr-torch "${show[@]}"
    assert_lines "n2 cuda:"{0,1} "n3 cuda:0"{,}
}
