/* Reads a server's name, and its adapter's, out of a node's name. */
#include "sm/fabric/servers.h"

#include "sm/base/memory.h"

struct label server_name(const struct node *node)
{
	static const char *const factory_marks[] = { "Mellanox Technologies", "QLogic " };
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
	size_t length = strspn(node->name, allowed);
	struct label label = { "" };

	if (node->type != NODE_ADAPTER || !is_host(node) || !strchr(" .", node->name[length]) ||
	    !strncmp(node->name, "0x", strlen("0x")))
		return label;
	for (size_t i = 0; i < COUNT(factory_marks); i++)
		if (strcasestr(node->name, factory_marks[i]))
			return label;
	memcpy(label.text, node->name, length);
	return strcmp(label.text, "localhost") != 0 ? label : (struct label){ "" };
}

const char *adapter_name(const struct node *node)
{
	const char *gap = node->name + strcspn(node->name, " ");

	return gap + strspn(gap, " ");
}
