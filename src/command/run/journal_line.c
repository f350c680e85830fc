#include "run/journal_line.h"

#include <string.h>

#include "run/owner.h"
#include "util/text.h"

static const char *const stage_names[STAGES] = {"runs", "ended", "waits", "closed"};
static const char *const wish_names[WISHES] = {"", "restart", "time-limit", "preempted"};

struct member {
    const char *name;
    size_t offset;
};

static const struct member run_numbers[] = {
    {"restarts", offsetof(struct run, restarts)},
    {"quick_failures", offsetof(struct run, quick_failures)},
    {"starts", offsetof(struct run, starts)},
    {"restarts_in_place", offsetof(struct run, restarts_in_place)},
    {"has_run_long", offsetof(struct run, has_run_long)},
    {"has_fallen_back", offsetof(struct run, has_fallen_back)},
    {"early_error", offsetof(struct run, early_error)},
    {"tried_fault", offsetof(struct run, tried_fault)},
    {"programs_fault", offsetof(struct run, programs_fault)},
};

static const struct member run_dates[] = {
    {"given_at", offsetof(struct run, given_at)},
    {"passed_until", offsetof(struct run, passed_until)},
    {"died_at", offsetof(struct run, died_at)},
    {"needs_newer_than", offsetof(struct run, needs_newer_than)},
};

static const struct member run_nodes[] = {
    {"erring", offsetof(struct run, erring)},
    {"suspects", offsetof(struct run, suspects)},
    {"tried", offsetof(struct run, tried)},
};

cJSON *line_make(const struct journal_entry *entry, uint32_t allocation)
{
    const char *run = (const char *)entry->run;
    const struct record *record = entry->record;
    cJSON *line = cJSON_CreateObject();

    json_set_text(line, "run", entry->run->id);
    json_set_number(line, "number", entry->number);
    json_set_number(line, "allocation", allocation);
    line_set_stage(line, entry->stage);
    json_set_text(line, "wish", wish_names[entry->wish]);
    json_set_number(line, "is_saving", entry->is_saving);
    json_set_text(line, "checkpoints", entry->checkpoints);
    json_set_number(line, "ends_run", entry->ends_run);
    line_take_over(line);
    json_set_number(line, "line", entry->run->line);
    json_set_number(line, "command", entry->run->command);
    json_set_number(line, "place", entry->run->place);
    json_set_number(line, "restarts_allowed", entry->restarts_allowed);
    for (const struct member *at = run_numbers; at < run_numbers + COUNT_OF(run_numbers); at++)
        json_set_number(line, at->name, *(const uint32_t *)(const void *)(run + at->offset));
    for (const struct member *at = run_nodes; at < run_nodes + COUNT_OF(run_nodes); at++)
        json_set_nodes(line, at->name, (const void *)(run + at->offset));
    for (const struct member *at = run_dates; at < run_dates + COUNT_OF(run_dates); at++)
        json_set_number(line, at->name, *(const int64_t *)(const void *)(run + at->offset));
    record_set_steps(line, &entry->run->steps);
    if (record) {
        json_set_number(line, "saw_requeue", record->next == SEQUEL_REQUEUE);
        json_set(line, "record", record_make(record));
        json_set(line, "files", cJSON_Duplicate(entry->files, true));
    }
    return line;
}

void line_read_run(struct run *run, const cJSON *line)
{
    TEXT_COPY(run->id, json_get_text(line, "run"));
    run->attempts = json_get_number(line, "number", 0) + 1;
    for (const struct member *at = run_numbers; at < run_numbers + COUNT_OF(run_numbers); at++)
        *(uint32_t *)(void *)((char *)run + at->offset) = json_get_number(line, at->name, 0);
    for (const struct member *at = run_nodes; at < run_nodes + COUNT_OF(run_nodes); at++)
        node_set_add_list((void *)((char *)run + at->offset), json_get_text(line, at->name));
    for (const struct member *at = run_dates; at < run_dates + COUNT_OF(run_dates); at++)
        *(int64_t *)(void *)((char *)run + at->offset) = json_get_large_number(line, at->name);
    run->steps = record_get_steps(line);
}

enum stage line_stage(const cJSON *line)
{
    return json_get_choice(line, "stage", stage_names, STAGES, STAGE_CLOSED);
}

void line_set_stage(cJSON *line, enum stage stage)
{
    json_set_text(line, "stage", stage_names[stage]);
}

enum wish line_wish(const cJSON *line)
{
    return json_get_choice(line, "wish", wish_names, WISHES, WISH_NONE);
}

uint32_t line_allocation(const cJSON *line)
{
    return json_get_number(line, "allocation", 0);
}

bool line_is_of_run(const cJSON *line, const char *run)
{
    return strcmp(json_get_text(line, "run"), run) == 0;
}

void line_take_over(cJSON *line)
{
    const struct owner self = owner_find_self();

    json_set_text(line, "host", self.host);
    json_set_number(line, "pid", self.pid);
}

static bool is_of_this_host(const cJSON *line)
{
    const struct owner self = owner_find_self();

    return strcmp(json_get_text(line, "host"), self.host) == 0;
}

bool line_is_ours(const cJSON *line)
{
    return is_of_this_host(line) && (pid_t)json_get_number(line, "pid", 0) == owner_find_self().pid;
}

bool line_owner_lives(const cJSON *line, uint32_t allocation)
{
    if (json_get_number(line, "owned_in", line_allocation(line)) != allocation)
        return false;
    return !is_of_this_host(line) || owner_lives((pid_t)json_get_number(line, "pid", 0));
}
