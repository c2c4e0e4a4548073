/* Finds the nodes that a name in a sheet stands for, without a walk over the fabric for each. */
#pragma once

#include "sm/fabric/fabric.h"

/* From the best to the worst. */
enum name_kind { NAME_FULL, NAME_DESCRIPTION, NAME_SHORT, NAME_SERVER };

struct name_entry {
	char *name;
	enum name_kind kind;
	const struct node *node;
};

/* Of the nodes that are present. Letter case does not count. */
struct name_index {
	const struct fabric *fabric;
	struct name_entry *entries;
	size_t count;
};

/* The nodes that fit a name equally well. */
struct namesakes {
	const struct node *only; /* if there is exactly one */
	const struct port *port; /* if the name is the GUID of an adapter's port */
	const struct name_entry *entries; /* NULL for a GUID */
	size_t count;
	bool are_one_server;
};

void name_index_build(struct name_index *index, const struct fabric *fabric);
void name_index_free(struct name_index *index);
struct namesakes name_index_find(const struct name_index *index, const char *name);
bool namesakes_include(const struct namesakes *namesakes, const struct node *node);

/* With 0x, with colons, or as 16 bare digits. */
bool name_is_guid(const char *name, uint64_t *guid);

/* An adapter that no host has named, or a switch with its maker's name or one that is shared. */
bool is_nameless(const struct name_index *index, const struct node *node);

/* "gpu01 mlx5_0" for "gpu01.example.org  mlx5_0", as an inventory may have it. */
struct label name_without_domain(const char *name);
