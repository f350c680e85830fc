#include "proto/task_exit.h"

static const struct field exit_fields[] = {
    FIELD_NUMBER(1, task_exit, rank),           FIELD_NUMBER(2, task_exit, status),
    FIELD_NUMBER(3, task_exit, signal),         FIELD_NUMBER(4, task_exit, stage),
    FIELD_NUMBER(5, task_exit, program_status), FIELD_NUMBER(6, task_exit, saw_memory_kill),
    FIELD_TEXT(7, task_exit, abort_line),       {0},
};

const struct message_kind task_exit_message = {FRAME_TASK_EXIT, sizeof(struct task_exit),
                                               exit_fields};
