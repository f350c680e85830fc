#include "config/handoff.h"
#include "host/guess.h"
#include "unit.h"

static struct error err;

static int parse(struct settings *settings, const char *text, enum origin origin,
                 struct error *error)
{
    *settings = settings_defaults;
    return layers_add(settings, text, origin, error);
}

static struct settings parsed(const char *text, enum origin author)
{
    struct settings settings;

    ck_assert_msg(parse(&settings, text, author, &err) == 0, "%s", err.text);
    return settings;
}

START_TEST(defaults)
{
    struct settings s = parsed("", FROM_COMMAND);

    ck_assert(!s.off && !s.verbose && !s.quiet && !s.rendezvous_off && !s.port && !s.addr[0]);
    ck_assert(s.port_low == 25000 && s.port_high == 28999 && s.timeout == 1800);
}
END_TEST

static const char *const spellings[] = {
    "verbose,ports=2000-2999,interface=Ib0,addr=[fd00::1],rendezvous=off",
    "VERBOSE, Ports = 2000 - 2999 , interface='Ib0' addr=fd00::1 rendezvous=OFF\r",
    "\xef\xbb\xbfoff,on,,verbose\tports=3000-3999 ports=\"2000-2999\",interface=Ib0,addr=fd00::1,"
    "rendezvous=off,",
};

START_TEST(spelling)
{
    struct settings s = parsed(spellings[_i], FROM_COMMAND);

    ck_assert(!s.off && s.verbose && s.rendezvous_off && s.port_low == 2000 && s.port_high == 2999);
    ck_assert_str_eq(s.interface, "Ib0");
    ck_assert_str_eq(s.addr, "fd00::1");
}
END_TEST

/* Each also has restarts=2. */
static const char *const commands[][2] = {
    {"node-check=./check.sh,restarts=2", "./check.sh"},
    {"restarts=2 Node-Check = test -d /a && grep -q watch /b\r", "test -d /a && grep -q watch /b"},
    {"node-check=nhc -t 50 restarts=2 verbose", "nhc -t 50"},
    {"node-check='say \"on\" verbose' restarts=2", "say \"on\" verbose"},
    {"node-check=\"./my check\" -x,restarts=2", "\"./my check\" -x"},
    {"node-check=[ \"$A\" = 'b' ],restarts=2", "[ \"$A\" = 'b' ]"},
};

START_TEST(a_check_keeps_its_blanks_and_quotes_from_srun_to_the_nodes)
{
    struct handoff handoff = {.settings = parsed(commands[_i][0], FROM_COMMAND)};
    struct buf text = {0};

    handoff_write(&text, &handoff);
    ck_assert_int_eq(handoff_read(&handoff, text.data, 3,
                                  (char *[]){"node-check=/bin/nhc", "-a", "grace=1"}, &err),
                     0);
    ck_assert_str_eq(handoff.settings.node_check, commands[_i][1]);
    ck_assert_str_eq(handoff.settings.site_node_check, "/bin/nhc -a");
    ck_assert(handoff.settings.watch && handoff.settings.restarts == 2 &&
              handoff.settings.grace == 1);
    buf_free(&text);
}
END_TEST

static const char *const refusals[][2] = {
    {"continue=1001", "N from 0 to 1000"},
    {"node-check=", "a shell command"},
    {"node-check='cut -d, -f1'", "put one that needs a comma in a script"},
    {"prot=1", "'prot=1' is not a setting; use on, off,"},
    {"port", "'port' is not valid; write port=N"},
    {"port=1023", "N from 1024 to 65535"},
    {"port=65536", "N from 1024 to 65535"},
    {"port=18446744073709553616", "N from 1024 to 65535"},
    {"ports=2000-2002", "at least 4 ports"},
    {"ports=3000-2000", "ports=LO-HI"},
    {"ports=2000", "ports=LO-HI"},
    {"timeout=0", "whole seconds"},
    {"timeout=5m", "whole seconds"},
    {"addr=host:29500", "no port"},
    {"addr=$(x)", "addr=HOST"},
    {"interface=0123456789abcdef", "up to 15 characters"},
    {"rendezvous=no", "rendezvous=off"},
    {"verbose=1", "takes no value"},
    {"profile=.x", "letters, digits"},
    {"addr= verbose", "'addr=' is not valid"},
    {"interface=10.0.0.0/33", "a subnet"},
    {"interface=ib0+", "between alternatives"},
    {"check=yes", "on, strict or off"},
    {"watch=1", "=off"},
    {"restarts=1001", "N from 0 to 1000"},
    {"progress=", "1 to 128 bytes"},
    {"report=log.{rank}", "no braces but {job_id} and {user}"},
    {"\xc2\x9bJ\x9b", "'?J?' is not a setting"},
    {"\x1b[2J", "'?[2J' is not a setting"},
};

START_TEST(refusal)
{
    struct settings s;

    ck_assert_int_eq(parse(&s, refusals[_i][0], FROM_COMMAND, &err), -1);
    assert_has(err.text, refusals[_i][1]);
}
END_TEST

START_TEST(limits)
{
    struct buf text = {0};
    struct settings s;

    for (unsigned i = 0; i < PROFILES_MAX; i++)
        buf_printf(&text, "profile=p%u,profile=p0,", i);
    ck_assert_uint_eq(parsed(text.data, FROM_COMMAND).profile_count, PROFILES_MAX);
    buf_puts(&text, "profile=more");
    ck_assert_int_eq(parse(&s, text.data, FROM_COMMAND, &err), -1);
    buf_printf(&text, "%*s", (int)SETTINGS_TEXT_MAX, "");
    ck_assert_int_eq(parse(&s, text.data, FROM_COMMAND, &err), -1);
    assert_has(err.text, "longer than 4096 bytes");
    buf_free(&text);
}
END_TEST

START_TEST(site_words)
{
    char *words[] = {"quiet", "addr=x"};
    struct settings s = settings_defaults;

    ck_assert(layers_add_words(&s, 1, words, FROM_SITE, &err) == 0 && s.quiet);
    ck_assert_int_eq(layers_add_words(&s, 2, words, FROM_SITE, &err), -1);
    assert_has(err.text, "plugstack.conf: 'addr=x' is for users only");
}
END_TEST

#define SITE "ports=3000-3999 timeout=60 rendezvous=off quiet interface=ib0 profile=a"

START_TEST(merge)
{
    struct settings site = parsed(SITE, FROM_SITE);
    struct settings s = parsed("verbose,timeout=5,profile=b", FROM_COMMAND);

    ck_assert_int_eq(layers_merge(&s, &site, &err), 0);
    ck_assert(s.verbose && !s.quiet && s.timeout == 5 && s.port_low == 3000 && s.rendezvous_off);
    ck_assert_str_eq(s.interface, "ib0");
    ck_assert(s.profile_count == 2 && s.profiles[0].name[0] == 'a' && s.profiles[1].name[0] == 'b');
}
END_TEST

static const char *const widenings[] = {"ports=2999-3999", "ports=3000-4000", "port=4000",
                                        "timeout=61", "rendezvous=on"};

START_TEST(only_a_set_limit_binds)
{
    struct settings strict = parsed(SITE, FROM_SITE);
    struct settings silent = parsed("", FROM_SITE);
    struct settings s = parsed(widenings[_i], FROM_COMMAND);

    ck_assert_int_eq(layers_merge(&s, &strict, &err), -1);
    assert_has(err.text, widenings[_i]);
    ck_assert_int_eq(layers_merge(&s, &silent, &err), 0);
}
END_TEST

START_TEST(guesses_stay_in_range_and_apart)
{
    struct settings s = parsed("ports=3000-3042", FROM_COMMAND);
    uint64_t seed = 1;

    for (int i = 0; i < 10000; i++) {
        uint32_t job = random_below(&seed, UINT32_MAX);
        uint32_t port = guess_port(&s, job, 0);
        ck_assert(port >= 3000 && port + 3 <= 3042 && port % 4 == 0);
        ck_assert_uint_ne(guess_port(&s, job, 1 + random_below(&seed, 9)), port);
    }
}
END_TEST

/* The site's line, IDR_TORCH_OPTIONS, the job's, the command's, and their sum. */
static const char *const layerings[][5] = {
    {"interface=a", "interface=b", "interface=c", "", "interface=c (sbatch or salloc)"},
    {"quiet", "", "verbose", "grace=1", "verbose (sbatch or salloc), grace=1 (command line)"},
    {"watch", "profile=a", "off", "profile=b", "watch (plugstack.conf), profile=b (command line)"},
    {"watch", "timeout=5", "", "off,on,watch=off", "watch=off (command line)"},
    {"", "profile=a", "port=3000", "ports=3000-3003,profile=./b",
     "profile=a (IDR_TORCH_OPTIONS), ports=3000-3003 (command line), profile=./b (command line)"},
    {"watch=off report=/site/{user}", "", "restarts=3", "report=mine.{job_id},progress=loss=",
     ("watch (sbatch or salloc), restarts=3 (sbatch or salloc), progress=loss= (command line), "
      "report=mine.{job_id} (command line)")},
    {"", "", "watch=off", "progress=it/s",
     "watch=off (sbatch or salloc), progress=it/s (command line)"},
    {"report=/site/log", "", "", "", "report=/site/log (plugstack.conf)"},
    {"", "", "", "Interface = ib* + AUTO, CHECK=Strict",
     "interface=ib*+AUTO (command line), check=strict (command line)"},
};

/* A node must end up with what srun worked out. */
START_TEST(layers_add_up_and_reach_the_nodes)
{
    const char *const *row = layerings[_i];
    struct settings site = parsed(row[0], FROM_SITE);
    struct handoff sent = {.settings = settings_defaults, .tasks_defaulted = true};
    struct handoff got;
    struct buf texts[3] = {{0}};

    for (enum origin origin = FROM_ENVIRONMENT; origin < ORIGIN_COUNT; origin++)
        ck_assert_int_eq(layers_add(&sent.settings, row[origin - 1], origin, &err), 0);
    ck_assert_int_eq(layers_merge(&sent.settings, &site, &err), 0);
    layers_explain(&texts[0], &sent.settings);
    ck_assert_str_eq(texts[0].data, row[4]);
    handoff_write(&texts[1], &sent);
    buf_puts(&texts[1], ",from-a-later-release=1");
    ck_assert_int_eq(handoff_read(&got, texts[1].data, 0, NULL, &err), 0);
    layers_explain(&texts[2], &got.settings);
    ck_assert_str_eq(texts[2].data, row[4]);
    ck_assert(got.tasks_defaulted);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buf_free(&texts[i]);
}
END_TEST

START_TEST(a_node_names_an_srun_of_another_protocol)
{
    struct handoff got;

    ck_assert_int_eq(handoff_read(&got, "99 9.9.9 attempt=0\x1f", 0, NULL, &err), -1);
    assert_has(err.text, "is release " PACKAGE_VERSION " and srun's is 9.9.9, which cannot");
    ck_assert_int_eq(handoff_read(&got, NULL, 0, NULL, &err), -1);
    assert_has(err.text, "srun's is 1.2.0 or older");
}
END_TEST

void add_settings_tests(TCase *tests)
{
    tcase_add_test(tests, a_node_names_an_srun_of_another_protocol);
    add_table_test(tests, layers_add_up_and_reach_the_nodes, layerings);
    tcase_add_test(tests, defaults);
    add_table_test(tests, spelling, spellings);
    add_table_test(tests, a_check_keeps_its_blanks_and_quotes_from_srun_to_the_nodes, commands);
    add_table_test(tests, refusal, refusals);
    tcase_add_test(tests, limits);
    tcase_add_test(tests, site_words);
    tcase_add_test(tests, merge);
    add_table_test(tests, only_a_set_limit_binds, widenings);
    tcase_add_test(tests, guesses_stay_in_range_and_apart);
}
