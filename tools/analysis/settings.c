/* Finds where the fabric is at odds with what the manager has been told. */
#include <arpa/inet.h>
#include <sys/param.h>
#include <time.h>

#include "sm/base/memory.h"
#include "sm/fabric/path.h"
#include "sm/protocol/hostlist.h"
#include "tools/analysis/findings.h"
#include "tools/analysis/isolation.h"
#include "tools/analysis/naming.h"

enum { HOSTS_WIDTH = 200 };

/* IPoIB joins this group first, and takes the MTU and rate of all others from it. */
static bool is_broadcast(const struct group_record *group)
{
	return get_be(group->mgid + 2, 2) == IPV4_SIGNATURE &&
	       get_be(group->mgid + 12, 4) == UINT32_MAX;
}

static void check_group(struct findings *findings, const struct subnet *subnet,
			const struct group_record *group)
{
	uint32_t mbps = rate_code_mbps(group->rate);
	const struct port *first = NULL;
	char mgid[INET6_ADDRSTRLEN];
	json_t *hosts = NULL;
	size_t short_of = 0;

	FOR_EACH_NODE(node, &subnet->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			if (!is_host(node) || !link_is_active(port) ||
			    !port_pkey(port, GET(group->pkey)))
				continue;
			struct path link = path_at(port);

			if (!link.mbps || (link.mtu >= group->mtu && link.mbps >= mbps))
				continue;
			first = first && compare_ports(&first, &port) < 0 ? first : port;
			hostlist_add(&hosts, host_name(node).text);
			short_of++;
		}
	}
	if (!first)
		return;
	json_t *list = hostlist_compress(hosts, HOSTS_WIDTH);

	finding_add(
		findings, FINDING_UNJOINABLE, first, short_of,
		"%zu port%s of %s cannot join the IPoIB group %s of partition %s: it has MTU %u and %g Gb/s, while %s has MTU %u and %g Gb/s",
		short_of, plural(short_of), json_string_value(list),
		inet_ntop(AF_INET6, group->mgid, mgid, sizeof(mgid)),
		partition_label(subnet, pkey_base(GET(group->pkey))).text, mtu_bytes(group->mtu),
		mbps / 1000.0, port_label(first).text, mtu_bytes(path_at(first).mtu),
		path_at(first).mbps / 1000.0);
	json_decref(list);
	json_decref(hosts);
}

/* Most groups ask no more than every port has, and need no look at their members. */
void check_groups(struct findings *findings, const struct subnet *subnet)
{
	struct path least = { MTU_4096, UINT32_MAX };

	FOR_EACH_NODE(node, &subnet->fabric) {
		FOR_EACH_CABLE_PORT(port, node) {
			struct path link =
				subnet->group_count && is_host(node) && link_is_active(port)
					? path_at(port)
					: least;

			least = (struct path){ MIN(least.mtu, link.mtu),
					       MIN(least.mbps, link.mbps) };
		}
	}
	for (const struct group_record *group = subnet->groups;
	     group != subnet->groups + subnet->group_count; group++)
		if (is_broadcast(group) &&
		    (group->mtu > least.mtu || rate_code_mbps(group->rate) > least.mbps))
			check_group(findings, subnet, group);
}

/* A cable that was there and is lost has a finding already. */
void check_cabling_plan(struct findings *findings, const struct subnet *subnet)
{
	if (!subnet->plan.cable_count)
		return;
	struct cabling_comparison comparison = cabling_compare(&subnet->plan, &subnet->fabric);

	for (size_t i = 0; i < comparison.count; i++) {
		const struct cabling_difference *difference = &comparison.differences[i];
		const struct port *port = difference->cable.at.port;

		if (!port || !port->last_peer)
			finding_add(findings, FINDING_MISCABLED, port, comparison.count - i, "%s",
				    difference_wording(difference).what.text);
	}
	cabling_comparison_free(&comparison);
}

static const json_t *drain_of(const struct subnet *subnet, const struct port *port)
{
	size_t index;
	json_t *drain;
	uint64_t guid;

	json_array_foreach(json_object_get(subnet->status, "drained"), index, drain)
		if (number_in(drain, "port") == port->number &&
		    text_number(text_in(drain, "guid"), &guid) && guid == port->node->guid)
			return drain;
	return NULL;
}

static void check_drain(struct findings *findings, const struct subnet *subnet,
			const struct port *port)
{
	const json_t *drain = drain_of(subnet, port);
	const struct port *far = far_end(port);
	time_t seconds = time_in(drain, "since");
	bool is_down = port->number ? !has_link(port) && !port->disabled : !port->node->present;
	char when[sizeof(" since 1970-01-01 00:00")] = "";

	if (seconds)
		strftime(when, sizeof(when), " since %F %R", localtime(&seconds));
	finding_add(findings, FINDING_DRAINED, port, !port->number, "%s%s%s%s is %s%s%s%s%s%s%s",
		    port->number ? "" : "switch ", port_label(port).text, far ? " to " : "",
		    far ? port_label(far).text : "", port->disabled ? "disabled" : "drained", when,
		    *text_in(drain, "by") ? " by " : "", text_in(drain, "by"),
		    is_down ? ", and is down now" : "", *text_in(drain, "reason") ? ": " : "",
		    text_in(drain, "reason"));
}

void check_drains(struct findings *findings, const struct subnet *subnet)
{
	FOR_EACH_NODE(node, &subnet->fabric)
		FOR_EACH_PORT(port, node)
			if (port->drained)
				check_drain(findings, subnet, port);
}
