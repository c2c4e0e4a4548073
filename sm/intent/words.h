/* The words that a record is made of: printable ASCII, with one blank between two. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "sm/intent/intent.h"

#define GUID_WORD "0x%016" PRIx64

/* A value that is being written. Do not copy it. */
struct draft {
	FILE *file;
	char *text;
	size_t size;
};

void draft_begin(struct draft *draft);
void draft_number(struct draft *draft, uint64_t number);
void draft_guid(struct draft *draft, uint64_t guid);
void draft_bytes(struct draft *draft, const void *bytes, size_t size);

/* Any text, up to that size or a NUL, as one word. */
void draft_text(struct draft *draft, const char *text, size_t size);

/* Free the result. */
char *draft_end(struct draft *draft);

/* Ends the draft, and makes it the record's value. Returns whether that was a change. */
bool draft_store(struct draft *draft, struct intent *intent, const char *key);

/* Words that are being read. One that is missing or unfit reads as zeroes, and sets `bad`. */
struct scan {
	const char *rest;
	bool bad;
};

/* The words of the key, after its kind. */
struct scan scan_key(const struct record *record);
struct scan scan_value(const struct record *record);

uint64_t scan_number(struct scan *scan, uint64_t most);
void scan_bytes(struct scan *scan, void *bytes, size_t size);

/* Always ends the text, within that size. */
void scan_text(struct scan *scan, char *text, size_t size);

static inline uint64_t scan_u64(struct scan *scan)
{
	return scan_number(scan, UINT64_MAX);
}

static inline bool scan_has_more(const struct scan *scan)
{
	return !scan->bad && *scan->rest;
}
