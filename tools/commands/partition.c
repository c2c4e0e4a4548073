/* partition: adds to a tenant, removes from one, or writes all partitions as OpenSM's file. */
#include <pwd.h>
#include <unistd.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/opensm/partitions_file.h"
#include "tools/outcome.h"

enum { NAME_AT = 1, MEMBERS_AT = 2 };

static bool has_group_settings(const struct partition_flags *flags)
{
	return flags->mtu || flags->rate || flags->sl != SL_UNSET;
}

static bool has_flags(const struct partition_flags *flags)
{
	return flags->pkey || flags->limited || flags->index0 || has_group_settings(flags);
}

/* An empty word is refused, since a script's empty variable must not pass for a member. */
static bool check_words(struct query *query)
{
	const char *name = query->arguments.items[NAME_AT];

	if (!is_tenant_name(name))
		return WRONG_CALL(query, TENANT_NAME_RULE, name);
	for (size_t i = MEMBERS_AT; i < query->arguments.count; i++) {
		json_t *words = hostlist_expand(query->arguments.items[i], &query->problem);
		size_t count = json_array_size(words);

		if (words && !count)
			fail(&query->problem,
			     "a member is a port GUID or a host list, and not empty");
		json_decref(words);
		if (!count)
			return note_wrong_call(query);
	}
	return true;
}

/* Behind sudo, every caller is root. */
static json_t *user_json(void)
{
	const struct passwd *entry = getpwuid(getuid());
	const char *user = getenv("SUDO_USER");

	user = user ? user : entry ? entry->pw_name : NULL;
	return user ? json_string(user) : NULL;
}

static json_t *partition_json(const struct query *query)
{
	const struct words *words = &query->arguments;
	json_t *members = words->count > MEMBERS_AT ? json_array() : NULL;

	for (size_t i = MEMBERS_AT; i < words->count; i++)
		json_array_append_new(members, json_string(words->items[i]));
	return json_pack("{ss so* so*}", "name", words->items[NAME_AT], "members", members, "user",
			 user_json());
}

static void add_flags(json_t *partition, const struct partition_flags *flags)
{
	json_object_update_new(
		partition,
		json_pack("{sb sb so* so* so* so*}", "limited", flags->limited, "index0",
			  flags->index0, "pkey",
			  flags->pkey ? json_sprintf("0x%04x", flags->pkey) : NULL, "mtu",
			  flags->mtu ? json_integer(mtu_bytes(flags->mtu)) : NULL, "rate",
			  flags->rate ? gbps_json(rate_code_mbps(flags->rate)) : NULL, "sl",
			  flags->sl != SL_UNSET ? json_integer(flags->sl) : NULL));
}

static void summarise(struct query *query, const json_t *outcome, bool adds)
{
	const char *name = text_in(outcome, "name"), *pkey = text_in(outcome, "pkey");
	size_t ports = (size_t)number_in(outcome, "ports"),
	       absent = (size_t)number_in(outcome, "absent");
	size_t changed = (size_t)number_in(outcome, "changed");
	char rest[96] = "";

	if (absent)
		snprintf(rest, sizeof(rest), "; %zu of them %s absent, and will be set on arrival",
			 absent, absent == 1 ? "is" : "are");
	if (adds)
		query_summarise(query,
				"Partition %s (%s) is in force for %zu port%s, %zu changed%s.",
				name, pkey, ports, plural(ports), changed, rest);
	else if (!json_is_true(json_object_get(outcome, "existed")))
		query_summarise(query, "There is no partition %s, so nothing changed.", name);
	else if (query->arguments.count > MEMBERS_AT)
		query_summarise(query, "%zu port%s out of partition %s (%s), %zu changed%s.", ports,
				ports == 1 ? " is" : "s are", name, pkey, changed, rest);
	else
		query_summarise(query, "Partition %s (%s) is removed from %zu port%s%s.", name,
				pkey, ports, plural(ports), rest);
}

static bool change(struct query *query, bool adds)
{
	static const char *const keys[] = {
		"name", "pkey", "existed", "ports", "changed", "absent"
	};

	if (!check_words(query) || !query_find_manager(query))
		return false;
	json_t *partition = partition_json(query);

	if (adds)
		add_flags(partition, &query->partition);
	json_t *outcome = carry_out(query, json_pack("{ss so}", "request",
						     adds ? "partition-add" : "partition-remove",
						     "partition", partition));

	summarise(query, outcome, adds);
	for (size_t i = 0; i < COUNT(keys); i++)
		copy_member(query, outcome, keys[i]);
	return tell(query, outcome);
}

static bool export(struct query *query)
{
	if (!query_load_from_manager(query, SECTION(STATUS) | SECTION(PARTITIONS)) ||
	    !query_needs_policy(query))
		return false;
	opensm_partitions_write(query_document(query), &query->subnet.policy);
	return true;
}

bool run_partition(struct query *query)
{
	const char *verb = query_argument(query);
	size_t count = query->arguments.count;

	if (!strcmp(verb, "add") &&
	    (count > MEMBERS_AT || (count > NAME_AT && has_group_settings(&query->partition))))
		return change(query, true);
	if (!strcmp(verb, "remove") && count > NAME_AT && !has_flags(&query->partition))
		return change(query, false);
	if (!strcmp(verb, "export") && count == 1 && !has_flags(&query->partition))
		return export(query);
	return WRONG_CALL(query, "usage: ibsmquery partition %s", query->command->usage);
}
