#include "common/probe.h"
#include "net/interfaces.h"
#include "net/nccl.h"
#include "unit.h"

static struct interface items[] = {
    {"lo", "127.0.0.1", 8, true},     {"eth0", "10.0.0.5", 24, true},
    {"ib0", "10.1.0.5", 16, false},   {"ibp65s0", "10.1.7.5", 16, true},
    {"ibp65s0", "fd01::5", 64, true},
};

/* The setting, an address whose family to prefer, and the match. */
static const char *const choices[][3] = {
    {"ib*", "1.2.3.4", "10.1.7.5"},
    {"ib*", "::2", "fd01::5"},
    {"ib0", "", "10.1.0.5"},
    {"*", "", "10.0.0.5"},
    {"10.1.0.0/16", "", "10.1.7.5"},
    {"fd01::/32", "", "fd01::5"},
    {"hsn?+eth[0-9]+ib*", "", "10.0.0.5"},
    {"hsn0+auto+eth0", "", NULL},
    {"lo", "", "127.0.0.1"},
    {"", "", NULL},
};

START_TEST(interface_setting)
{
    const struct interfaces all = {items, COUNT_OF(items)};
    const struct interface *found = interfaces_match(&all, choices[_i][0], choices[_i][1]);

    ck_assert_pstr_eq(found ? found->addr : NULL, choices[_i][2]);
}
END_TEST

/* NCCL_SOCKET_IFNAME, NCCL_SOCKET_FAMILY, and the address that NCCL takes. */
static const char *const nccl_choices[][3] = {
    {"", "", "10.1.7.5"},         {"e", "", "10.1.7.5"},       {"", "AF_INET6", "fd01::5"},
    {"ib,eth", "", "10.0.0.5"},   {"=eth", "", NULL},          {"=eth0:1,", "", "10.0.0.5"},
    {"^docker", "", "127.0.0.1"}, {"^lo,eth", "", "10.1.7.5"}, {"^=lo,eth", "", "10.0.0.5"},
    {"=ib0", "", NULL},
};

START_TEST(nccl_picks_by_its_own_rules)
{
    const struct interfaces all = {items, COUNT_OF(items)};
    struct nccl_settings settings = {0};

    TEXT_COPY(settings.ifname, nccl_choices[_i][0]);
    TEXT_COPY(settings.family, nccl_choices[_i][1]);
    const struct interface *found = nccl_pick(&all, &settings);
    ck_assert_pstr_eq(found ? found->addr : NULL, nccl_choices[_i][2]);
}
END_TEST

START_TEST(a_probe_passes_only_for_the_right_node)
{
    static struct prober prober;
    static struct prober gone;
    struct probe_target targets[3] = {{.addr = "127.0.0.1", .large = 1}};

    prober_init(&prober);
    prober_init(&gone);
    targets[0].port = prober_listen(&prober, 0);
    TEXT_COPY(targets[0].key, prober.key);
    targets[1] = targets[2] = targets[0];
    targets[1].key[TOKEN_LEN - 1] = '!';
    targets[2].port = prober_listen(&gone, 0);
    prober_close(&gone);
    prober_start(&prober, targets, COUNT_OF(targets), 60000);
    while (!prober_is_done(&prober))
        prober_work(&prober, -1, 100);
    ck_assert_int_eq(prober.probes[0].outcome, PROBE_PASSED);
    ck_assert_int_eq(prober.probes[1].outcome, PROBE_OTHER_HOST);
    ck_assert_int_eq(prober.probes[2].outcome, PROBE_REFUSED);
    prober_close(&prober);
}
END_TEST

void add_network_tests(TCase *tests)
{
    add_table_test(tests, interface_setting, choices);
    add_table_test(tests, nccl_picks_by_its_own_rules, nccl_choices);
    tcase_add_test(tests, a_probe_passes_only_for_the_right_node);
}
