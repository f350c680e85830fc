#include "run/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void run_add_entry(struct run *run, const struct account_entry *entry)
{
    struct account_entry *entries = array_grow(run->entries, run->entry_count, sizeof *entries);
    char *texts;

    if (entries)
        run->entries = entries;
    if (!entries || asprintf(&texts, "%s%c%s", entry->headline, '\0', entry->left_out) < 0)
        return;
    entries[run->entry_count] = *entry;
    entries[run->entry_count].headline = texts;
    entries[run->entry_count++].left_out = texts + strlen(texts) + 1;
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->entry_count; i++)
        free((char *)run->entries[i].headline);
    free(run->entries);
    node_set_free(&run->erring);
    node_set_free(&run->suspects);
    node_set_free(&run->left_out);
    *run = (struct run){0};
}
