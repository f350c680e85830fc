#include "config/profile.h"
#include "unit.h"
#include "util/limits.h"

static struct error err;
static struct rules rules;

static struct buf warnings;
static const struct profile_reader reader = {&rules, "/home/{a}", &warnings};

static int parse(const char *bytes, size_t len)
{
    rules_free(&rules);
    return profile_parse(&reader, "p", "p.profile", bytes, len, &err);
}

static const char *const spellings[] = {
    "A = x {rank}\nB ?= y\n",
    "A=x {rank}\r\nB?=y",
    "\xef\xbb\xbf# note\r\n\r\n  A\t=  x {rank}  # why\r\n \r\nB ?= y\r\n",
    "export A=\"x {rank}\"\rEXPORT B ?= 'y' # why\r",
    "A\xc2\xa0= \xe2\x80\x9cx {rank}\xe2\x80\x9d\nB ?= y",
};

static void assert_two_rules(void)
{
    ck_assert_uint_eq(rules.count, 2);
    ck_assert_str_eq(rules.items[0].name, "A");
    ck_assert_str_eq(rules.items[0].template, "x {rank}");
    ck_assert(rules.items[0].op == RULE_SET && rules.items[1].op == RULE_DEFAULT);
    ck_assert_str_eq(rules.items[1].template, "y");
}

START_TEST(spelling)
{
    ck_assert_msg(parse(spellings[_i], strlen(spellings[_i])) == 0, "%s", err.text);
    assert_two_rules();
}
END_TEST

START_TEST(utf16)
{
    struct buf bytes = {0};

    buf_add(&bytes, _i ? "\xfe\xff" : "\xff\xfe", 2);
    for (const char *c = spellings[1]; *c; c++)
        buf_add(&bytes, (char[]){0, *c, 0} + !_i, 2);
    ck_assert_int_eq(parse(bytes.data, bytes.len), 0);
    assert_two_rules();
    buf_free(&bytes);
}
END_TEST

static const char *const values[][2] = {
    {"A = a#b", "a#b"},
    {"A = \"a # b\"", "a # b"},
    {"A =", ""},
    {"A = \"\\\"\\\\\"", "\"\\"},
    {"A = '$HOME'", "$HOME"},
    {"A = a=b", "a=b"},
    {"export = 1", "1"},
    {"A = { Rank }", "{ Rank }"},
    {"A ^= ~/a:~:b~:~c", "/home/{{a}}/a:/home/{{a}}:b~:~c"},
    {"A = \"~/a\"", "~/a"},
    {"A = 1 # `why` not", "1"},
    {"A==eth1", "=eth1"},
};

START_TEST(value)
{
    ck_assert_msg(parse(values[_i][0], strlen(values[_i][0])) == 0, "%s", err.text);
    ck_assert_str_eq(rules.items[0].template, values[_i][1]);
    ck_assert_str_eq(buf_text(&warnings), "");
}
END_TEST

static const char *const refusals[][2] = {
    {"\r\n# c\r\nA = {rnk}", "p.profile:3: '{rnk}' is not a fact; the nearest is {rank}"},
    {"A = {rank", "no partner"},
    {"A = }", "no partner"},
    {"A", "p.profile:1: 'A' is not a rule"},
    {"A += b", "is not a rule"},
    {"1A = b", "not a variable name"},
    {"A B = c", "not a variable name"},
    {"A = \"b", "quotes"},
    {"A = 'b' c", "quotes"},
    {"A = $HOME/x", "is not expanded"},
    {"A = \x1b", "control character"},
    {"IDR_TORCH_MARKER = x", "reserved"},
    {"A* = b", "copies variables"},
};

START_TEST(refusal)
{
    ck_assert_int_eq(parse(refusals[_i][0], strlen(refusals[_i][0])), -1);
    assert_has(err.text, refusals[_i][1]);
}
END_TEST

START_TEST(limits)
{
    struct buf text = {0};

    for (unsigned i = 0; i <= RULES_MAX; i++)
        buf_printf(&text, "A%u = 1\n", i);
    ck_assert_int_eq(parse(text.data, text.len), -1);
    assert_has(err.text, "p.profile:257: the profiles pass the limit");
    buf_truncate(&text, 0);
    buf_printf(&text, "A = %0*d", (int)PROFILE_LINE_MAX, 0);
    ck_assert_int_eq(parse(text.data, text.len), -1);
    assert_has(err.text, "longer than 4096 bytes");
    ck_assert_int_eq(parse("A = b\0c", 7), -1);
    ck_assert_int_eq(profile_read(&reader, "p", "/dev/zero", &err), -1);
    assert_has(err.text, "not a regular file");
    ck_assert_int_eq(profile_read(&reader, "p", "/proc/self/exe", &err), -1);
    assert_has(err.text, "larger than the limit of 64 KiB");
    buf_free(&text);
}
END_TEST

/* A line, the value that it keeps, and the part that a warning names. */
static const char *const second_commands[][3] = {
    {"export A=1; export B=2", "1; export B=2", "'; export B=2' is part of the value of A"},
    {"A=1 && export B=2", "1 && export B=2", "' && export B=2'"},
    {"export A=1 B=2", "1 B=2", "' B=2'"},
    {"export A=1;", "1;", "';'"},
    {"export A=8.0;9.0", "8.0;9.0", NULL},
    {"A = a=1;b=2", "a=1;b=2", NULL},
    {"export A='1; export B=2'", "1; export B=2", NULL},
    {"export A=1 # or B=2", "1", NULL},
};

START_TEST(a_second_command_loads_as_text_with_a_warning)
{
    const char *const *row = second_commands[_i];

    ck_assert_int_eq(parse(row[0], strlen(row[0])), 0);
    ck_assert_str_eq(rules.items[0].template, row[1]);
    if (row[2])
        assert_has(buf_text(&warnings), row[2]);
    else
        ck_assert_str_eq(buf_text(&warnings), "");
}
END_TEST

START_TEST(rules_travel)
{
    struct buf encoded = {0};

    parse(spellings[0], strlen(spellings[0]));
    rules_encode(&encoded, &rules);
    rules_free(&rules);
    ck_assert_int_eq(rules_decode(&rules, encoded.data, &err), 0);
    assert_two_rules();
    ck_assert_str_eq(rules.items[1].origin, "p:2");
    ck_assert_int_eq(rules_decode(&rules, "p:1 A", &err), -1);
    ck_assert_int_eq(rules_decode(&rules, "p:1 A={x} =1", &err), -1);
    buf_free(&encoded);
}
END_TEST

void add_profile_tests(TCase *tests)
{
    add_table_test(tests, spelling, spellings);
    tcase_add_loop_test(tests, utf16, 0, 2);
    add_table_test(tests, value, values);
    add_table_test(tests, refusal, refusals);
    add_table_test(tests, a_second_command_loads_as_text_with_a_warning, second_commands);
    tcase_add_test(tests, limits);
    tcase_add_test(tests, rules_travel);
}
