/*
 * The array in which a LID route keeps its entries, one byte for each switch index. The router and
 * any number of plans hold the same array until the router has to change it, so a repair copies
 * only the LIDs that it touches. Private to routing/.
 *
 * The arrays are const everywhere else, so that the compiler refuses a write that would change a
 * plan under its reader.
 */
#pragma once

#include <stdint.h>

/* Every entry is ROUTE_NO_PORT, and the caller holds the only reference. */
uint8_t *entries_create(uint32_t size);

/* Only the router's thread retains an array. Any thread may release one. Both accept NULL. */
const uint8_t *entries_retain(const uint8_t *entries);
void entries_release(const uint8_t *entries);

/* Trades the caller's reference for a writable array: the same, or a copy if a plan holds it. */
uint8_t *entries_unshare(const uint8_t *entries, uint32_t size);

/* Trades the caller's reference for a longer copy, whose new entries are ROUTE_NO_PORT. */
uint8_t *entries_widen(const uint8_t *entries, uint32_t old_size, uint32_t size);
