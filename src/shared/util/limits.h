/* The sizes past which input is refused. The manual states them. */
#ifndef IDR_UTIL_LIMITS_H
#define IDR_UTIL_LIMITS_H

#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1024)

#define NODES_MAX 250000U
#define TASKS_MAX 16000000U
#define NO_RANK UINT32_MAX
#define LOCAL_TASKS_MAX 65535U
#define NODE_NAMES_MAX (16 * KIB * KIB) /* all names of a list together */
#define SETTINGS_TEXT_MAX (4 * KIB)
#define TIMEOUT_MAX 604800U
#define RESTARTS_MAX 1000U
#define PROFILES_MAX 16U
#define PROFILE_BYTES_MAX (64 * KIB) /* one file, and the rules of all files together */
#define PROFILE_LINE_MAX (4 * KIB)
#define RULES_MAX 256U
#define PLAN_BYTES_MAX (KIB * KIB)

/* Buffer sizes, the final NUL included. */
#define CGROUPS_SIZE 2048
#define HOST_SIZE 256
#define IP_SIZE 48
#define INTERFACE_SIZE 16
#define INTERFACE_SETTING_SIZE 129
#define GPU_ID_SIZE 96
#define GPU_IDS_SIZE 4096
#define PROFILE_NAME_SIZE 65
#define PROFILE_PATH_SIZE 513
#define PROGRESS_SIZE 129
#define COMMAND_NAME_SIZE 256
#define NODE_CHECK_SIZE 1025
#define REPORT_PATH_SIZE 1025
#define VARIABLE_NAME_SIZE 129

/* "NAME=value" and its NUL must be smaller than this, or Slurm drops it silently. */
#define ENV_ENTRY_MAX (128 * KIB)

#endif
