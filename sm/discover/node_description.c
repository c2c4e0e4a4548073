/* Reads NodeDescription, and gives each node the name that the log and ibsmquery show. */
#include "sm/discover/internal.h"

void node_rename(const struct discovery *discovery, struct node *node)
{
	node_set_name(node, config_node_name(discovery->context->config, node->guid));
}

static void read_name_answered(void *owner, struct port *port, const struct request *request,
			       const uint8_t *data)
{
	struct discovery *discovery = owner;
	struct node *node = port->node;
	struct label old = port_name(port);
	bool was_host = is_host(node), had_name = node->description[0];

	(void)request;
	memcpy(node->description, data, SMP_DATA);
	node_rename(discovery, node);
	change_note(discovery->context, CHANGE_NODE_NAME);
	if (was_host != is_host(node))
		change_note(discovery->context, CHANGE_NODE_KIND);
	if (had_name && held_by(port)->configured && strcmp(old.text, port_name(port).text) != 0)
		report_at(discovery->context, node->ports, SEVERITY_INFO, EVENT_NODE,
			  "%s is now called %s", old.text, node_label(node).text);
}

/* A node without a name still works. */
const struct task read_name_task = {
	.what = "description",
	.attribute = UMAD_SM_ATTR_NODE_DESC,
	.answered = read_name_answered,
	.failed = task_give_up,
};
