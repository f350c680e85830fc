/*
 * The order of the nodes, as indexes into the list that every node already has. Steps from one
 * index to the next repeat in any order that a topology gives, so a few bytes describe them.
 */
#ifndef IDR_COMMON_ORDER_H
#define IDR_COMMON_ORDER_H

#include <stdint.h>

#include "util/buf.h"

/* Indexes are below NODES_MAX. */
void order_encode(struct buf *out, const uint32_t *order, uint32_t count);

/* Fills `order`. False unless the bytes hold exactly `count` indexes, each below `count`. */
bool order_decode(uint32_t *order, uint32_t count, const char *bytes, size_t len);

#endif
