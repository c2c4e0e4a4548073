/* Resolves members. A host chooses its own description, so a name must have only one claimant. */
#include "sm/sweep/roll.h"

#include <inttypes.h>
#include <strings.h>

#include "sm/base/memory.h"
#include "sm/fabric/servers.h"
#include "sm/protocol/hostlist.h"

/* A server that the command names, and the adapters that claim to be in it. */
struct claim {
	char name[NAME_SIZE]; /* with a domain, if one was given */
	const struct node **nodes;
	size_t node_count;
	bool has_members; /* some were added under this name */
};

struct claims {
	struct claim *list;
	size_t count;
};

void roll_tidy(struct roll *roll)
{
	size_t kept = 0;

	sort(roll->guids, roll->count, sizeof(*roll->guids), compare_u64_at);
	for (size_t i = 0; i < roll->count; i++)
		if (!kept || roll->guids[i] != roll->guids[kept - 1])
			roll->guids[kept++] = roll->guids[i];
	roll->count = kept;
}

bool roll_has(const struct roll *roll, uint64_t guid)
{
	return roll->count &&
	       bsearch(&guid, roll->guids, roll->count, sizeof(guid), compare_u64_at);
}

/* "n01.example.org" for "n01.example.org mlx5_0". */
static struct label first_word(const char *name)
{
	struct label word = { "" };

	memcpy(word.text, name, strcspn(name, " "));
	return word;
}

static int by_name(const void *a, const void *b)
{
	return strcasecmp(a, b);
}

/* A node's name answers to itself with its domain, and without. */
static struct claim *claim_for(const struct claims *claims, const char *node_name, bool bare)
{
	struct label word = first_word(node_name);
	char *dot = strchr(word.text, '.');

	if (bare && !dot)
		return NULL;
	if (bare)
		*dot = '\0';
	return bsearch(word.text, claims->list, claims->count, sizeof(*claims->list), by_name);
}

static bool take_guid(struct roll *roll, const struct fabric *fabric, const char *text,
		      struct problem *problem)
{
	uint64_t guid;

	if (!text_guid(text, &guid))
		return fail(problem, "%s is not a port GUID", text);
	if (!fabric_port(fabric, guid) && fabric_node(fabric, guid))
		return fail(problem, "%s is the node GUID of %s; give the GUID of its port", text,
			    fabric_node(fabric, guid)->name);
	*APPEND(roll->guids, roll->count) = guid;
	return true;
}

static bool take_word(struct roll *roll, struct claims *claims, const struct fabric *fabric,
		      const char *word, struct problem *problem)
{
	if (roll->count + claims->count == MOST_MEMBERS)
		return fail(problem, "one command takes at most %d members", MOST_MEMBERS);
	if (!strncasecmp(word, "0x", strlen("0x")) || strchr(word, ':'))
		return take_guid(roll, fabric, word, problem);
	snprintf(APPEND(claims->list, claims->count)->name, NAME_SIZE, "%s", word);
	return true;
}

static bool take_members(struct roll *roll, struct claims *claims, const struct fabric *fabric,
			 const json_t *members, struct problem *problem)
{
	bool taken = true;

	for (size_t i = 0; taken && i < json_array_size(members); i++) {
		const char *text = json_string_value(json_array_get(members, i));
		json_t *words = text ? hostlist_expand(text, problem) : NULL;

		taken = json_array_size(words) > 0;
		if (!taken && (words || !text))
			fail(problem, "member %zu is neither a port GUID nor a host list", i + 1);
		for (size_t j = 0; taken && j < json_array_size(words); j++)
			taken = take_word(roll, claims, fabric,
					  json_string_value(json_array_get(words, j)), problem);
		json_decref(words);
	}
	return taken;
}

static void sort_claims(struct claims *claims)
{
	size_t kept = 0;

	sort(claims->list, claims->count, sizeof(*claims->list), by_name);
	for (size_t i = 0; i < claims->count; i++)
		if (!kept || by_name(&claims->list[i], &claims->list[kept - 1]))
			claims->list[kept++] = claims->list[i];
	claims->count = kept;
}

/* A server that is switched off keeps its name, unless another has taken its cables. */
static bool has_place(const struct node *node)
{
	FOR_EACH_CABLE_PORT(port, node)
		if (port->peer || port->last_peer)
			return true;
	return false;
}

static void find_claimants(const struct claims *claims, const struct fabric *fabric)
{
	FOR_EACH_NODE(node, fabric) {
		for (int bare = 0; bare < 2; bare++) {
			struct claim *claim = claim_for(claims, node->name, bare);

			if (claim && *server_name(node).text && has_place(node))
				*APPEND(claim->nodes, claim->node_count) = node;
		}
	}
}

static void add_members_by_old_name(struct roll *roll, const struct claims *claims,
				    const struct intent *intent, const struct tenant *tenant)
{
	struct roll all = { 0 };

	tenant_list_members(intent, tenant, &all.guids, &all.count);
	for (size_t i = 0; i < all.count; i++) {
		struct member member = member_with_guid(intent, all.guids[i]);

		for (int bare = 0; bare < 2; bare++) {
			struct claim *claim = claim_for(claims, member.name, bare);

			if (claim) {
				claim->has_members = true;
				*APPEND(roll->guids, roll->count) = member.guid;
			}
		}
		free(member.seats);
	}
	free(all.guids);
}

/* One server has one domain, and gives each of its adapters another name. */
static bool is_one_server(const struct claim *claim, struct problem *problem)
{
	if (!claim->node_count)
		return fail(problem, "no server is called %s; give an absent one's port GUIDs",
			    claim->name);
	if (claim->node_count > MAX_ADAPTERS)
		return fail(problem, "%zu adapters claim the name %s; give port GUIDs instead",
			    claim->node_count, claim->name);
	for (size_t i = 1; i < claim->node_count; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct node *a = claim->nodes[j], *b = claim->nodes[i];

			if (!strcasecmp(adapter_name(a), adapter_name(b)) ||
			    strcasecmp(first_word(a->name).text, first_word(b->name).text) != 0)
				return fail(problem,
					    "two servers claim the name %s: \"%s\" (0x%016" PRIx64
					    ") and \"%s\" (0x%016" PRIx64
					    "); give port GUIDs instead",
					    claim->name, a->name, a->guid, b->name, b->guid);
		}
	}
	return true;
}

static bool add_server(struct roll *roll, const struct claim *claim, struct problem *problem)
{
	if (!is_one_server(claim, problem))
		return claim->has_members;
	for (size_t i = 0; i < claim->node_count; i++)
		FOR_EACH_CABLE_PORT(port, claim->nodes[i])
			if (port->guid)
				*APPEND(roll->guids, roll->count) = port->guid;
	return true;
}

bool roll_resolve(struct roll *roll, const struct fabric *fabric, const struct intent *intent,
		  const json_t *members, const struct tenant *leaving, struct problem *problem)
{
	struct claims claims = { 0 };
	bool resolved = take_members(roll, &claims, fabric, members, problem);

	if (resolved && claims.count) {
		sort_claims(&claims);
		find_claimants(&claims, fabric);
		if (leaving)
			add_members_by_old_name(roll, &claims, intent, leaving);
	}
	for (size_t i = 0; i < claims.count; i++) {
		resolved = resolved && add_server(roll, &claims.list[i], problem);
		free(claims.list[i].nodes);
	}
	free(claims.list);
	roll_tidy(roll);
	return resolved;
}
