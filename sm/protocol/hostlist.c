/* Slurm's lists of names, such as n[01-16,20],login1. */
#include "sm/protocol/hostlist.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "sm/base/memory.h"
#include "sm/fabric/fabric.h"

#define DIGITS "0123456789"

enum { MOST_DIGITS = 9 };

struct expansion {
	json_t *names;
	char name[NAME_SIZE];
	const char *end; /* of the item being expanded */
};

static bool take_bound(const char **at, unsigned long *number)
{
	size_t digits = strspn(*at, DIGITS);

	*number = strtoul(*at, NULL, 10);
	*at += digits;
	return digits && digits <= MOST_DIGITS;
}

/* "7" or "01-16". */
static bool take_range(const char **at, unsigned long *first, unsigned long *last)
{
	if (!take_bound(at, first))
		return false;
	*last = *first;
	if (**at != '-')
		return true;
	++*at;
	return take_bound(at, last) && *first <= *last;
}

/* `length` bytes of the name are settled, and `at` is the rest of the item. */
static bool expand(struct expansion *job, size_t length, const char *at)
{
	for (; at < job->end && *at != '['; at++) {
		if (*at == ']' || !isgraph((unsigned char)*at) || length + 1 >= NAME_SIZE)
			return false;
		job->name[length++] = *at;
	}
	if (at == job->end)
		return json_array_size(job->names) < MAX_NODES &&
		       !json_array_append_new(job->names, json_stringn(job->name, length));
	const char *close = strchr(at, ']');
	do {
		int width = (int)strspn(++at, DIGITS);
		unsigned long first, last;

		if (!close || !take_range(&at, &first, &last))
			return false;
		for (; first <= last; first++) {
			size_t longer = length + snprintf(job->name + length, NAME_SIZE - length,
							  "%0*lu", width, first);

			if (longer >= NAME_SIZE || !expand(job, longer, close + 1))
				return false;
		}
	} while (*at == ',');
	return at == close;
}

json_t *hostlist_expand(const char *text, struct problem *problem)
{
	struct expansion job = { .names = json_array() };

	for (const char *at = text; *(at += strspn(at, ", \t\r\n")); at = job.end) {
		bool inside = false;

		for (job.end = at; *job.end && (inside || !strchr(", \t\r\n", *job.end)); job.end++)
			inside = *job.end == '[' || (inside && *job.end != ']');
		if (!expand(&job, 0, at)) {
			fail(problem, "\"%.*s\" is not a list like n[01-16,20] of at most %d names",
			     (int)(job.end - at), at, MAX_NODES);
			json_decref(job.names);
			return NULL;
		}
	}
	return job.names;
}

/* A name split before the number that ends it. `digits` is 0 if there is none. */
struct numbered {
	const char *name;
	int prefix, digits;
	unsigned long number;
};

static struct numbered split(const char *name)
{
	int length = (int)strlen(name), prefix = length;

	while (prefix && length - prefix < MOST_DIGITS && isdigit((unsigned char)name[prefix - 1]))
		prefix--;
	return (struct numbered){ name, prefix, length - prefix, strtoul(name + prefix, NULL, 10) };
}

static bool share_prefix(const struct numbered *a, const struct numbered *b)
{
	return a->digits && b->digits && a->prefix == b->prefix &&
	       !strncmp(a->name, b->name, a->prefix);
}

static int by_prefix_and_number(const void *a, const void *b)
{
	const struct numbered *x = a, *y = b;
	int order = strncmp(x->name, y->name, MIN(x->prefix, y->prefix));

	if (order || x->prefix != y->prefix)
		return order ? order : x->prefix - y->prefix;
	return x->digits != y->digits ? x->digits - y->digits : compare_u64(x->number, y->number);
}

/* A range is padded to the width of its start, so n9 leads on to n10, but not to n010. */
static bool follows(const struct numbered *before, const struct numbered *next)
{
	return next->number == before->number + 1 &&
	       (next->digits == before->digits || next->name[next->prefix] != '0');
}

static void print_ranges(FILE *out, const struct numbered *items, size_t count)
{
	fprintf(out, "%.*s[", items->prefix, items->name);
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last + 1 < count && follows(&items[last], &items[last + 1]))
			last++;
		fprintf(out, "%s%s", first ? "," : "", items[first].name + items->prefix);
		if (last > first)
			fprintf(out, "-%s", items[last].name + items->prefix);
	}
	fputc(']', out);
}

void hostlist_add(json_t **set, const char *name)
{
	if (!*set)
		*set = json_object();
	json_object_set_new(*set, name, json_null());
}

json_t *hostlist_compress(json_t *set, size_t most)
{
	struct numbered *items = allocate(json_object_size(set), sizeof(*items));
	size_t count = 0, size;
	const char *name;
	json_t *unused;
	char *text = NULL;
	FILE *out = or_die(open_memstream(&text, &size));

	json_object_foreach(set, name, unused)
		items[count++] = split(name);
	sort(items, count, sizeof(*items), by_prefix_and_number);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && share_prefix(&items[first], &items[end]))
			end++;
		fputs(first ? "," : "", out);
		if (end - first == 1)
			fputs(items[first].name, out);
		else
			print_ranges(out, items + first, end - first);
	}
	fclose(out);
	if (size > most)
		text_clean(text, most, text, size);
	json_t *list = json_sprintf("%s%s", text, size > most ? "..." : "");

	free(text);
	free(items);
	return list;
}
