/* Random configurations. The managers of a schedule share one, but for a partition without hosts.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/config/files.h"
#include "tests/simulate/schedule.h"

enum { TENANTS = 2, FIRST_TENANT_PKEY = 0x10, MOST_TENANT_NODES = 100 };

PRINTF_LIKE(2) static void add(struct site *site, const char *format, ...)
{
	size_t used = strlen(site->settings);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(site->settings + used, sizeof(site->settings) - used, format, arguments);
	va_end(arguments);
}

uint16_t site_pkey(const struct model_port *host)
{
	const struct site *site = host->node->model->context;
	unsigned int index = host->node->index;

	return index < site->tenant_nodes ? 0x8000 | (FIRST_TENANT_PKEY + index % TENANTS) : 0xffff;
}

/* Each host has its tenant's key at index 0, and reaches only the manager outside that. */
static void add_tenants(struct model *model, struct site *site)
{
	site->tenant_nodes =
		model->node_count < MOST_TENANT_NODES ? model->node_count : MOST_TENANT_NODES;
	for (unsigned int pkey = FIRST_TENANT_PKEY; pkey < FIRST_TENANT_PKEY + TENANTS; pkey++) {
		int members = 0;

		for (size_t i = 0; i < model->host_count; i++) {
			const struct model_node *node = model->hosts[i]->node;

			if (site_pkey(model->hosts[i]) != (0x8000 | pkey))
				continue;
			if (!members++)
				add(site, "[partition tenant%u]\npkey = %u\nindex0 = yes\n", pkey,
				    pkey);
			for (int number = 1; number <= node->port_count; number++)
				add(site, "full = 0x%016" PRIx64 "\n", node->ports[number].guid);
		}
	}
}

void random_site(struct model *model, struct site *site)
{
	*site = (struct site){ 0 };
	model->context = site;
	if (one_in(model, 5))
		add(site, "routing = minhop\n");
	if (one_in(model, 5))
		add(site, "lmc = %d\n", between(model, 1, 3));
	if (one_in(model, 4))
		add(site, "m-key = 0x1234\nm-key-protection = %d\n", between(model, 0, 3));
	if (one_in(model, 5))
		add_tenants(model, site);
	else if (one_in(model, 3))
		add(site, "[partition default]\nfull = all\n[partition shared]\npkey = 0x20\n"
			  "full = switches\nlimited = adapters\n");
	site->has_partitions = strstr(site->settings, "[partition");
	if (one_in(model, 4))
		add(site, "[class bulk]\nsl = 1\nshare = %d\n", between(model, 1, 90));
	if (one_in(model, 8))
		add(site, "[congestion]\nthreshold = 15\n");
	if (one_in(model, 4))
		site->dozing = between(model, 1, 100);
	if (model->verbose)
		fputs(site->settings, stderr);
}

struct config *site_config(struct model *model, unsigned int edition)
{
	const struct site *site = model->context;
	char own[80] = "";

	if (site->has_partitions)
		snprintf(own, sizeof(own), "[partition edition%u]\npkey = 0x30\nfull = routers\n",
			 edition);
	return config_of("priority = %d\n%s%s", between(model, 0, 2), site->settings, own);
}
