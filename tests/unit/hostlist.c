#include <stdio.h>
#include <stdlib.h>

#include "job/hostlist.h"
#include "unit.h"
#include "util/limits.h"

static struct error err;

static void assert_expands(const char *text, const char *expected)
{
    struct hostlist list;
    struct buf joined = {0};

    ck_assert_msg(hosts_expand(&list, text, &err) == 0, "%s", err.text);
    hosts_join(&joined, &list, NULL, list.count);
    ck_assert_msg(strcmp(joined.data, expected) == 0, "%s gives %.900s, not %.900s", text,
                  joined.data, expected);
    buf_free(&joined);
    hosts_free(&list);
}

static const char *const lists[][2] = {
    {"alpha,beta", "alpha,beta"},
    {"site-gpu-ia[810-811]", "site-gpu-ia810,site-gpu-ia811"},
    {"a,b[001,003],c", "a,b001,b003,c"},
    {"n[007-010]", "n007,n008,n009,n010"},
    {"b04-[09-10]", "b04-09,b04-10"},
    {"r[1-2]n[01-02]", "r1n01,r1n02,r2n01,r2n02"},
    {"n[801,869,583]", "n801,n869,n583"},
    {"n[1-2].example.org", "n1.example.org,n2.example.org"},
    {"n[9-10],n[1-2]-ib", "n9,n10,n1-ib,n2-ib"},
};

START_TEST(expansion)
{
    assert_expands(lists[_i][0], lists[_i][1]);
}
END_TEST

static const char *const refusals[][2] = {
    {"", "empty"},
    {"n[1-", "malformed"},
    {"n[]", "malformed"},
    {"n]", "malformed"},
    {"n[2-1]", "malformed"},
    {"n[[1]]", "malformed"},
    {"n[0-99999999999999999999999]", "malformed"},
    {"n[0-99999999999]", "past the limit"},
    {"n[0-250000]", "past the limit"},
    {"a[0-999]b[0-999]c[0-999]d[0-999]e[0-999]f[0-999]g[0-999]", "past the limit"},
    {"a[1-200000],b[1-200000]", "past the limit"},
};

START_TEST(refusal_allocates_nothing)
{
    struct hostlist list;

    ck_assert_int_eq(hosts_expand(&list, refusals[_i][0], &err), -1);
    assert_has(err.text, refusals[_i][1]);
    ck_assert(!list.offsets && !list.names.data);
}
END_TEST

START_TEST(the_largest_list)
{
    struct hostlist list;
    uint32_t index = 0;

    ck_assert_int_eq(hosts_expand(&list, "node[000001-250000]", &err), 0);
    ck_assert(hosts_find(&list, "node250000", &index) && index == NODES_MAX - 1);
    ck_assert(!hosts_find(&list, "node1", &index));
    hosts_free(&list);
}
END_TEST

static void add_random_bracket(struct buf *text, uint64_t *seed)
{
    for (uint32_t i = 0, ranges = 1 + random_below(seed, 2); i < ranges; i++) {
        int width = 1 + (int)random_below(seed, 4);
        uint32_t low = random_below(seed, 2) ? random_below(seed, 12) : 95 + random_below(seed, 8);
        buf_printf(text, "%c%0*u", i ? ',' : '[', width, low);
        if (random_below(seed, 3))
            buf_printf(text, "-%0*u", width, low + random_below(seed, 3));
    }
    buf_puts(text, "]");
}

/* Only forms that every Slurm reads: no text after the last bracket. */
static void add_random_list(struct buf *text, uint64_t *seed)
{
    static const char *const prefixes[] = {"n", "gpu-", "b04-", "x.y_", "Rack"};

    for (uint32_t i = 0, entries = 1 + random_below(seed, 4); i < entries; i++) {
        uint32_t brackets = random_below(seed, 4);
        buf_printf(text, "%s%s", i ? "," : "", brackets ? "" : "login07");
        while (brackets--) {
            buf_puts(text, prefixes[random_below(seed, COUNT_OF(prefixes))]);
            add_random_bracket(text, seed);
        }
    }
}

/* Appends nothing where scontrol is missing. */
static void ask_scontrol(struct buf *names, const char *list)
{
    char line[HOST_SIZE];

    setenv("LIST", list, 1);
    /* NOLINTNEXTLINE(cert-env33-c) */
    FILE *output = popen("scontrol show hostnames \"$LIST\" 2>/dev/null", "r");
    if (!output)
        return;
    while (fgets(line, sizeof line, output))
        buf_printf(names, "%s%s", names->len ? "," : "", text_trim(line));
    pclose(output);
}

START_TEST(agrees_with_scontrol)
{
    struct buf text = {0};
    struct buf names = {0};

    for (uint64_t turn = 1; turn <= 300; turn++) {
        uint64_t seed = turn;
        buf_truncate(&text, 0);
        buf_truncate(&names, 0);
        add_random_list(&text, &seed);
        ask_scontrol(&names, text.data);
        assert_expands(text.data, buf_text(&names));
    }
    buf_free(&text);
    buf_free(&names);
}
END_TEST

void add_hostlist_tests(TCase *tests)
{
    const char *ci = getenv("CI");
    struct buf names = {0};

    add_table_test(tests, expansion, lists);
    add_table_test(tests, refusal_allocates_nothing, refusals);
    tcase_add_test(tests, the_largest_list);
    /* Without a configuration scontrol would ask DNS for a controller. */
    setenv("SLURM_CONF", UNIT_DIR "/slurm.conf", 1);
    ask_scontrol(&names, "n1");
    if (names.len || (ci && strcmp(ci, "true") == 0))
        tcase_add_test(tests, agrees_with_scontrol);
    else
        puts("SKIP: the comparison with scontrol, which is not installed");
    buf_free(&names);
}
