# Apptainer: the variables survive --cleanenv
APPTAINERENV_* = *
APPTAINERENV_CUDA_VISIBLE_DEVICES ?= {cuda_visible_devices}
APPTAINERENV_ROCR_VISIBLE_DEVICES ?= {rocr_visible_devices}
APPTAINERENV_ZE_AFFINITY_MASK ?= {ze_affinity_mask}
