#include "job/hostlist.h"
#include "fuzz.h"
#include "util/limits.h"

static void check_round_trip(const struct hostlist *list)
{
    struct buf joined = {0};
    struct hostlist again;
    struct error err;

    hosts_join(&joined, list, NULL, list->count);
    int rc = hosts_expand(&again, joined.data, &err);
    assert(rc == 0 && again.count == list->count && again.names.len == list->names.len);
    assert(memcmp(again.names.data, list->names.data, list->names.len) == 0);
    hosts_free(&again);
    buf_free(&joined);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct hostlist list;
    struct error err;

    if (hosts_expand(&list, text, &err) < 0)
        fuzz_check_error(&err);
    else if (list.count < 1000)
        check_round_trip(&list);
    assert(list.count <= NODES_MAX && list.names.len <= NODE_NAMES_MAX);
    hosts_free(&list);
    free(text);
    return 0;
}
