# LOCAL_RANK as a device index, for set_device(LOCAL_RANK) under --gpus-per-task
# Several tasks of a node may then have local rank 0, so do not elect a node's leader by it.
LOCAL_RANK = {device_index}
