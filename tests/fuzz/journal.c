/* The input as a job's journal, which a run of the job's third allocation finds. */
#include <stdio.h>

#include "fuzz.h"
#include "run/journal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct job job = {.id = 7, .requeues = 2};
    struct run run = {.line = 1, .command = 1};
    struct journal_file place;
    struct journal journal;
    struct account account;
    struct buf text = {0};
    char *folder = realpath(".", NULL);

    setenv("XDG_STATE_HOME", folder, 1);
    journal_file_locate(&place, "", job.id);
    FILE *file = fopen(place.path, "we");
    if (file) {
        fwrite(data, 1, size, file);
        fclose(file);
    }
    journal_open(&journal, &job, false);
    journal_close_orphans(&journal);
    journal_resume(&journal, &run);
    assert(journal_count_requeues(&journal).for_time <= job.requeues);
    journal_find_peers(&journal, &run);
    journal_make_account(&account, &journal, run.id);
    if (account.count)
        account_write(&text, &account, 0);
    journal_unlock(&journal);
    journal_free(&journal);
    account_free(&account);
    node_set_free(&run.erring);
    node_set_free(&run.suspects);
    node_set_free(&run.tried);
    buf_free(&text);
    free(folder);
    return 0;
}
