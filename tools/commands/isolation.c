/* isolation: reads the P_Keys back from the ports, and says who can reach whom. */
#include "tools/analysis/isolation.h"

#include "sm/base/memory.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/naming.h"
#include "tools/commands/commands.h"
#include "tools/finding_rows.h"
#include "tools/input/client.h"
#include "tools/outcome.h"

enum { HOSTS_WIDTH = 60 };

/* Leaves `outcome` NULL for a file, and for a caller who may not make the manager send anything. */
static bool read_back(struct query *query, json_t **outcome)
{
	json_t *acceptance = NULL;

	if (query->file)
		return true;
	if (!query_find_manager(query))
		return false;
	if (client_ask(query->socket, json_pack("{ss}", "request", "read-pkeys"), &acceptance,
		       &query->problem))
		*outcome = await_outcome(query, acceptance);
	bool is_stranger = json_is_false(json_object_get(acceptance, "owner"));

	json_decref(acceptance);
	return *outcome || is_stranger;
}

static bool choose(struct query *query, bool *chosen)
{
	const struct subnet *subnet = &query->subnet;

	for (size_t i = 0; i < query->arguments.count; i++) {
		const char *word = query->arguments.items[i];
		const struct partition *found = NULL;

		for (size_t k = 0; k < subnet->partition_count; k++)
			if (names_partition(word, subnet->partitions[k].name,
					    subnet->partitions[k].pkey))
				found = &subnet->partitions[k];
		if (!found)
			return WRONG_CALL(
				query,
				"there is no partition %s; `ibsmquery partitions` lists them",
				word);
		if (found->pkey == DEFAULT_PKEY)
			return WRONG_CALL(query,
					  "every port is in the default partition; name a tenant");
		chosen[found->pkey] = true;
	}
	return true;
}

static json_t *tenant_rows(const struct query *query, const struct isolation *isolation)
{
	json_t *rows = json_array();

	for (unsigned int pkey = 1; pkey < DEFAULT_PKEY; pkey++) {
		const struct holding *holding = &isolation->by_key[pkey];
		json_t *hosts = NULL;
		int ports = 0;

		for (size_t i = 0; i < holding->count; i++) {
			ports += holding->holders[i].belongs;
			if (holding->holders[i].belongs)
				hostlist_add(&hosts,
					     host_name(holding->holders[i].port->node).text);
		}
		if (isolation->chosen ? isolation->chosen[pkey]
				      : ports || is_stated_tenant(&query->subnet.policy, pkey))
			add_row(rows, "{ss so si so}", "name",
				partition_label(&query->subnet, pkey).text, "pkey",
				json_sprintf("0x%04x", pkey), "ports", ports, "hosts",
				hostlist_compress(hosts, query->json ? SIZE_MAX : HOSTS_WIDTH));
		json_decref(hosts);
	}
	return rows;
}

static void list_reaches(struct query *query, const struct isolation *isolation)
{
	json_t *rows = query_list(query, "reaches");

	for (size_t i = 0; i < isolation->reach_count; i++) {
		const struct reach *reach = &isolation->reaches[i];

		add_row(rows, "{ss ss sI so sb}", "from",
			partition_label(&query->subnet, reach->from).text, "through",
			partition_label(&query->subnet, reach->through).text, "other_ports",
			(json_int_t)reach->ports, "such_as", port_json(reach->example), "leak",
			reach->is_leak);
	}
}

/* The manager mends a table as soon as it has read it, so only its messages show what was there. */
static void add_mended(struct findings *findings, const json_t *outcome)
{
	size_t differences = (size_t)number_in(outcome, "differences");

	if (differences)
		finding_add(
			findings, FINDING_LEAK, NULL, UINT64_MAX,
			"%zu P_Key table block%s had been changed behind the manager's back, and %s written again",
			differences, plural(differences), differences == 1 ? "is" : "are");
}

static void judge(struct query *query, const struct findings *findings, const json_t *outcome)
{
	bool is_whole = !outcome || is_done(outcome);
	const char *source = outcome ? "just read back"
			     : query->file
				     ? "that the snapshot holds"
				     : "last seen, as only ibsmd's owner may have them read back";
	size_t leaks = 0, unenforced = 0;

	for (size_t i = 0; i < findings->count; i++) {
		leaks += is_leak(findings->list[i].kind);
		unenforced += findings->list[i].kind == FINDING_UNENFORCED;
	}
	if (leaks)
		query_summarise(query, "Not isolated: %zu leak%s, by the P_Keys %s.", leaks,
				plural(leaks), source);
	else if (!is_whole)
		query_summarise(query, "Not proven: not every port could be read back.");
	else if (!json_array_size(json_object_get(query->result, "tenants")))
		query_summarise(query, "There is no tenant, so there is nothing to keep apart.");
	else
		query_summarise(query, "Isolated, by the P_Keys %s%s.", source,
				unenforced ? ", but not every switch enforces them" : "");
	query->fault = leaks || !is_whole;
	query_set(query, "isolated", json_boolean(!query->fault));
	query_set(query, "leaks", json_integer(leaks));
	query_set(query, "read_back", json_boolean(outcome && is_whole));
}

static void examine(struct query *query, const bool *chosen, const json_t *outcome)
{
	struct findings findings = { 0 };
	struct isolation isolation;

	isolation_examine(&isolation, &query->subnet, query->arguments.count ? chosen : NULL,
			  &findings);
	add_mended(&findings, outcome);
	findings_sort(&findings);
	query_set(query, "tenants", tenant_rows(query, &isolation));
	list_reaches(query, &isolation);
	query_set(query, "findings", finding_rows(query, &findings, NULL));
	copy_member(query, outcome, "messages");
	copy_member(query, outcome, "left");
	judge(query, &findings, outcome);
	isolation_free(&isolation);
	findings_free(&findings);
}

bool run_isolation(struct query *query)
{
	bool *chosen = allocate(PKEY_FULL, sizeof(*chosen));
	json_t *outcome = NULL;
	bool loaded = read_back(query, &outcome) &&
		      query_load_from_manager(query, TOPOLOGY | SECTION(PARTITIONS) |
							     SECTION(PKEYS) | SECTION(PORT_INFO)) &&
		      query_needs_policy(query) && choose(query, chosen);

	if (loaded)
		examine(query, chosen, outcome);
	json_decref(outcome);
	free(chosen);
	return loaded;
}
