# Our names and numbers for NVML, and its stand-in, against NVIDIA's header in the folder NVML_HEADER.
load ../assertions

@test "what we declare of NVML is what nvml.h has, and the stand-in answers through that header" {
    [[ -n ${NVML_HEADER-} ]] || skip "micromamba is not installed"
    top=$BATS_TEST_DIRNAME/../..
    cd "$BATS_TEST_TMPDIR"
    names=$(grep -oh 'dlsym(library, "[A-Za-z_0-9]*' "$top"/src/command/health/*.c | cut -d'"' -f2)
    [[ $names ]]
    for name in $names; do
        grep -q "DECLDIR $name(" "$NVML_HEADER/nvml.h" || fail "$name is not in the header"
    done
    cat >check.c <<-'EOF'
		#include <assert.h>
		#include <stdio.h>
		#define NVML_SUCCESS OUR_SUCCESS
		#include "health/gpu_use.h"
		#undef NVML_SUCCESS
		#include <nvml.h>

		#define SAME(ours, member, theirs, other) \
		    static_assert(sizeof(struct ours) == sizeof(theirs) && offsetof(struct ours, member) == offsetof(theirs, other), #ours)
		SAME(nvml_field, result, nvmlFieldValue_t, nvmlReturn);
		SAME(nvml_field, value, nvmlFieldValue_t, value);
		SAME(nvml_pci, bus, nvmlPciInfo_t, bus);
		SAME(nvml_utilization, gpu, nvmlUtilization_t, gpu);
		SAME(nvml_memory, used, nvmlMemory_t, used);
		SAME(nvml_memory_v2, used, nvmlMemory_v2_t, used);
		static_assert(NVML_GPU_IS_LOST == (int)NVML_ERROR_GPU_IS_LOST && NVML_UNKNOWN == (int)NVML_ERROR_UNKNOWN &&
		              NVML_RESET_REQUIRED == (int)NVML_ERROR_RESET_REQUIRED, "results");
		static_assert(SLOWED_BY_HEAT == (nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown) &&
		              SLOWED_BY_HARDWARE == (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown), "reasons");

		int main(void)
		{
		    nvmlFieldValue_t field = {.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION};
		    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2};
		    nvmlUtilization_t use;
		    nvmlDevice_t gpu;
		    unsigned long long reasons;
		    unsigned clock;

		    assert(!nvmlInit() && !nvmlDeviceGetHandleByIndex(2, &gpu) && !nvmlDeviceGetFieldValues(gpu, 1, &field));
		    assert(!nvmlDeviceGetUtilizationRates(gpu, &use) && !nvmlDeviceGetMemoryInfo_v2(gpu, &memory));
		    assert(!nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_SM, &clock) && !nvmlDeviceGetCurrentClocksEventReasons(gpu, &reasons));
		    printf("%u %u %llu %u %llu\n", field.value.uiVal, use.gpu, memory.used >> 20, clock, reasons);
		}
	EOF
    library=$top/build/stage/lib/stand-in
    gcc -std=c11 -I"$NVML_HEADER" -I"$top"/src/{command,shared} check.c "$library/libnvidia-ml.so.1" -o check
    echo "230 2 1" >fault
    echo "2 94 61000 1830 4" >use
    assert_equal "$(NVML_FAULT=fault NVML_USE=use ./check | tail -n 1)" "1 94 61000 1830 4"
}
