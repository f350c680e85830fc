#include "plan/template.h"

#include <string.h>

#include "util/spelling.h"
#include "util/text.h"

#define LITERAL (-1)

/* A run of literal text, or one fact. */
struct piece {
    const char *text;
    size_t len;
    int fact;
};

static int refuse_fact(const char *name, struct error *err)
{
    struct nearest nearest = {.wanted = name};

    for (size_t i = 0; facts_describe(i); i++)
        nearest_offer(&nearest, facts_describe(i)->name);
    if (!nearest_is_close(&nearest))
        return error_set(
            err, "'{%s}' is not a fact; idr-torch profiles lists them, and {{ is a literal brace",
            name);
    return error_set(err, "'{%s}' is not a fact; the nearest is {%s}, and {{ is a literal brace",
                     name, nearest.name);
}

/* Reads the piece at *at and moves past it. */
static int next_piece(const char **at, struct piece *piece, struct error *err)
{
    const char *text = *at;
    char name[48];

    *piece = (struct piece){.text = text, .len = strcspn(text, "{}"), .fact = LITERAL};
    if (piece->len) {
        *at += piece->len;
        return 0;
    }
    if (text[0] == text[1]) {
        piece->len = 1;
        *at += 2;
        return 0;
    }

    size_t len = strcspn(text + 1, "{}");
    if (text[0] != '{' || text[1 + len] != '}')
        return error_set(err, "the brace in '%.40s' has no partner; double it for a literal one",
                         text);
    text_copy(name, len < sizeof name ? len + 1 : sizeof name, text + 1);
    text_lower(name);
    char *trimmed = text_trim(name);
    if (len < sizeof name)
        piece->fact = facts_find(trimmed);
    else
        piece->fact = LITERAL;
    *at += len + 2;
    if (piece->fact < 0)
        return refuse_fact(trimmed, err);
    return 0;
}

int template_check(const char *template, struct error *err)
{
    struct piece piece;

    while (*template)
        if (next_piece(&template, &piece, err) < 0)
            return -1;
    return 0;
}

bool template_render(struct buf *out, const char *template, const struct facts *facts)
{
    struct piece piece;
    struct error unused;

    /* No variable can be larger, so stopping there bounds what a template costs. */
    while (*template && out->len < ENV_ENTRY_MAX) {
        if (next_piece(&template, &piece, &unused) < 0)
            return false;
        if (piece.fact == LITERAL)
            buf_add(out, piece.text, piece.len);
        else if (!facts_write(out, facts, (size_t)piece.fact))
            return false;
    }
    return true;
}

bool template_uses(const char *template, const char *fact)
{
    struct piece piece;
    struct error unused;

    while (*template && next_piece(&template, &piece, &unused) == 0)
        if (piece.fact != LITERAL && piece.fact == facts_find(fact))
            return true;
    return false;
}
