/*
 * Stands in for NVIDIA's libnvidia-ml.so.1, with four GPUs. The file that NVML_FAULT names says
 * what is wrong, as "WHAT GPU VALUE":
 *
 *   init 0 CODE     nvmlInit_v2() returns that code      hang 0 0    it never returns
 *   handle 2 CODE   GPU 2's handle cannot be had         crash 0 0   it crashes
 *   field 2 CODE    each of its fields has that code     exit 0 0    it calls exit()
 *   230 2 VALUE     its field 230 has that value         count 0 N   only N GPUs are visible
 *
 * With NVML_DEVICES=PREFIX it sees GPU N only if a device cgroup lets it open PREFIXN, as NVML
 * does.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GPUS 4
#define NOT_FOUND 6
#define EXPORTED __attribute__((visibility("default")))

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    int type, result;
    unsigned long long value;
};

struct pci {
    char short_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

EXPORTED int nvmlInit_v2(void);
EXPORTED int nvmlDeviceGetCount_v2(unsigned *count);
EXPORTED int nvmlDeviceGetHandleByIndex_v2(unsigned index, int **device);
EXPORTED int nvmlDeviceGetHandleByUUID(const char *uuid, int **device);
EXPORTED int nvmlDeviceGetPciInfo_v3(const int *device, struct pci *pci);
EXPORTED int nvmlDeviceGetFieldValues(const int *device, int count, struct field *fields);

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
        return NOT_FOUND;
    *device = &gpus[index];
    return fault("handle", gpus[index]);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, int **device)
{
    return nvmlDeviceGetHandleByIndex_v2((unsigned)(uuid[strlen(uuid) - 1] - '0'), device);
}

int nvmlDeviceGetPciInfo_v3(const int *device, struct pci *pci)
{
    *pci = (struct pci){.bus = 0x98U + (unsigned)*device};
    return 0;
}

int nvmlDeviceGetFieldValues(const int *device, int count, struct field *fields)
{
    for (int i = 0; i < count; i++) {
        char id[16];
        snprintf(id, sizeof id, "%u", fields[i].id);
        fields[i].type = 1;
        fields[i].result = fault("field", *device);
        fields[i].value = (unsigned)fault(id, *device);
    }
    return 0;
}
