/* A setting is one row of a table, from which come its flag or key, its check and its help. */
#pragma once

#include "sm/base/memory.h"
#include "sm/config/syntax/reader.h"

struct setting;

/* Checks `text`, which it may cut up, and stores it in `value` or complains. */
typedef void read_value(struct reader *, const struct setting *, void *value, char *text);

/* A table ends with a row that has no name. */
struct setting {
	const char *name;
	read_value *read;
	size_t offset,
		size; /* of the value in its owner; without a FIELD, the owner is the value */
	uint64_t least, most;
	const char *argument, *help; /* for --help; a flag with no `argument` means yes */
	enum { FLAG_OR_KEY, FLAG_ONLY, KEY_ONLY } place;
	bool may_be_empty;
	bool spelt_out; /* it may not be cut short, as that would spoil an older flag's short forms
			 */
	bool list; /* it is read item by item, and may be repeated or go on over several lines */
};

#define FIELD(type, member) .offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

read_value read_yes_no, read_guid, read_text;
read_value read_number; /* from `least` to `most` */
read_value read_secret; /* 64 bits, from `least`, and never shown in a message */
read_value read_choice; /* `argument` is "a|b|c", which are stored as `least`, 1 more, and so on */
read_value read_path; /* in a file, a relative path starts from that file's folder */
read_value read_rate; /* in Gb/s, which is stored as the SA codes it */

/* For read_choice from 1, which then stores the code. */
#define MTU_CHOICES "256|512|1024|2048|4096"

/* NULL if there is none. */
const struct setting *setting_find(const struct setting *table, const char *name);
struct suggestion setting_nearest(const struct setting *table, const char *name);

/* Stores what the text says in `owner`, or complains. */
void setting_apply(struct reader *reader, const struct setting *setting, void *owner,
		   const char *text);
