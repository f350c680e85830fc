/* Text with facts in it: "{master_host}:{spare_port}". A doubled brace is a literal one. */
#ifndef IDR_PLAN_TEMPLATE_H
#define IDR_PLAN_TEMPLATE_H

#include "plan/facts.h"

int template_check(const char *template, struct error *err);

/* Appends a checked template's value. Returns false if one of its facts is absent. */
bool template_render(struct buf *out, const char *template, const struct facts *facts);

bool template_uses(const char *template, const char *fact);

#endif
