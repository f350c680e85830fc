/*
 * Stands in for NVIDIA's libnvidia-ml.so.1, with four GPUs. The file that NVML_FAULT names says
 * what is wrong, as "WHAT GPU VALUE":
 *
 *   init 0 CODE     nvmlInit_v2() returns that code      hang 0 0    it never returns
 *   handle 2 CODE   GPU 2's handle cannot be had         crash 0 0   it crashes
 *   field 2 CODE    each of its fields has that code     exit 0 0    it calls exit()
 *   230 2 VALUE     its field 230 has that value         count 0 N   only N GPUs are visible
 *
 * The file that NVML_USE names has a line "GPU BUSY USED_MB MHZ REASONS HOT ONCE" for each GPU that
 * tells its use. Each has 80 GB, and draws 500 W. It is too hot for HOT percent of the time, which
 * only its counter shows, and has the reasons ONCE in the first sample alone.
 *
 * With NVML_DEVICES=PREFIX it sees GPU N only if a device cgroup lets it open PREFIXN, as NVML
 * does.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "health/nvml_library.h"

#define GPUS 4
#define NOT_SUPPORTED 3
#define MB (1024ULL * 1024)
#define EXPORTED __attribute__((visibility("default")))

EXPORTED int nvmlInit_v2(void);
EXPORTED int nvmlDeviceGetCount_v2(unsigned *count);
EXPORTED int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device);
EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, int **device);
EXPORTED int nvmlDeviceGetPciInfo_v3(const int *device, struct nvml_pci *pci);
EXPORTED int nvmlDeviceGetFieldValues(const int *device, int count, struct nvml_field *fields);
EXPORTED int nvmlDeviceGetMinorNumber(const int *device, unsigned *minor);
EXPORTED int nvmlDeviceGetUtilizationRates(const int *device, struct nvml_utilization *utilization);
EXPORTED int nvmlDeviceGetMemoryInfo_v2(const int *device, struct nvml_memory_v2 *memory);
EXPORTED int nvmlDeviceGetClockInfo(const int *device, int type, unsigned *megahertz);
EXPORTED int nvmlDeviceGetCurrentClocksEventReasons(const int *device, unsigned long long *reasons);
EXPORTED int nvmlDeviceGetTotalEnergyConsumption(const int *device,
                                                 unsigned long long *millijoules);

enum figure { BUSY = 1, USED_MB, MEGAHERTZ, REASONS, HOT, ONCE };

static int gpus[GPUS];
static unsigned visible;
static char line[64];

/* The value, if the file has this fault for this GPU, or else 0. */
static int fault(const char *what, int gpu)
{
    char start[32];
    int len = snprintf(start, sizeof start, "%s %d ", what, gpu);

    if (strncmp(line, start, (size_t)len) != 0)
        return 0;
    return (int)strtol(line + len, NULL, 10);
}

/* Appends the program that has loaded this library to the file that NVML_LOADERS names. */
__attribute__((constructor)) static void name_loader(void)
{
    const char *path = getenv("NVML_LOADERS");
    FILE *file = path ? fopen(path, "ae") : NULL;
    char program[256] = "";

    if (!file)
        return;
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        fprintf(file, "%s\n", program);
    fclose(file);
}

static void find_gpus(void)
{
    const char *prefix = getenv("NVML_DEVICES");
    char path[256];

    visible = 0;
    for (int gpu = 0; gpu < GPUS; gpu++) {
        snprintf(path, sizeof path, "%s%d", prefix ? prefix : "/", gpu);
        /* No driver is behind these files, so even one that we may open gives an error. */
        if (!prefix || open(path, O_RDONLY | O_CLOEXEC) >= 0 || errno != EPERM)
            gpus[visible++] = gpu;
    }
}

int nvmlInit_v2(void)
{
    const char *path = getenv("NVML_FAULT");
    FILE *file = path ? fopen(path, "re") : NULL;

    if (!file || !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    find_gpus();
    puts("a library may print");
    while (strstr(line, "hang"))
        pause();
    if (strstr(line, "crash"))
        abort();
    if (strstr(line, "exit"))
        exit(3);
    return fault("init", 0);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = fault("count", 0) ? (unsigned)fault("count", 0) : visible;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device)
{
    if (index >= visible)
        return NVML_NOT_FOUND;
    *device = &gpus[index];
    return fault("handle", gpus[index]);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, int **device)
{
    return nvmlDeviceGetHandleByIndex_v2((unsigned)(uuid[strlen(uuid) - 1] - '0'), device);
}

int nvmlDeviceGetPciInfo_v3(const int *device, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){.bus = 0x98U + (unsigned)*device};
    return 0;
}

static int read_use(int gpu, enum figure figure, unsigned *value)
{
    const char *path = getenv("NVML_USE");
    FILE *file = path ? fopen(path, "re") : NULL;
    int result = NOT_SUPPORTED;
    char text[64];

    while (file && fgets(text, sizeof text, file)) {
        char *rest = text;
        if (strtol(rest, &rest, 10) != gpu || rest == text)
            continue;
        for (enum figure at = BUSY; at <= figure; at++)
            *value = (unsigned)strtoul(rest, &rest, 0);
        result = NVML_SUCCESS;
    }
    if (file)
        fclose(file);
    return result;
}

static unsigned long long read_milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (unsigned long long)now.tv_sec * 1000 + (unsigned long long)now.tv_nsec / 1000000;
}

int nvmlDeviceGetFieldValues(const int *device, int count, struct nvml_field *fields)
{
    for (int i = 0; i < count; i++) {
        unsigned percent = 0;
        char id[16];
        snprintf(id, sizeof id, "%u", fields[i].id);
        fields[i].type = 1;
        fields[i].result = fault("field", *device);
        fields[i].value.wide = (unsigned)fault(id, *device);
        if (fields[i].id == 270 && read_use(*device, HOT, &percent) == NVML_SUCCESS) {
            fields[i].type = 3;
            fields[i].value.wide = read_milliseconds() * 10000 * percent;
        }
    }
    return 0;
}

int nvmlDeviceGetMinorNumber(const int *device, unsigned *minor)
{
    *minor = (unsigned)*device;
    return NVML_SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const int *device, struct nvml_utilization *utilization)
{
    return read_use(*device, BUSY, &utilization->gpu);
}

int nvmlDeviceGetMemoryInfo_v2(const int *device, struct nvml_memory_v2 *memory)
{
    unsigned used = 0;
    int result = read_use(*device, USED_MB, &used);

    memory->total = 80 * 1024 * MB;
    memory->used = used * MB;
    return memory->version == (sizeof *memory | 2U << 24) ? result : NOT_SUPPORTED;
}

int nvmlDeviceGetClockInfo(const int *device, int type, unsigned *megahertz)
{
    return type == 1 ? read_use(*device, MEGAHERTZ, megahertz) : NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksEventReasons(const int *device, unsigned long long *reasons)
{
    static int has_sampled[GPUS];
    unsigned once = 0;
    unsigned bits = 0;
    int result = read_use(*device, REASONS, &bits);

    if (!has_sampled[*device])
        read_use(*device, ONCE, &once);
    has_sampled[*device] = 1;
    *reasons = bits | once;
    return result;
}

int nvmlDeviceGetTotalEnergyConsumption(const int *device, unsigned long long *millijoules)
{
    unsigned unused;

    *millijoules = 500 * read_milliseconds();
    return read_use(*device, BUSY, &unused);
}
