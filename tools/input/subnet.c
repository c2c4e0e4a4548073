/* What ibsmquery reasons about: a fabric, from a running manager, a snapshot or a capture. */
#include "tools/input/subnet.h"

#include "sm/fabric/lids.h"

void subnet_init(struct subnet *subnet)
{
	*subnet = (struct subnet){ 0 };
	fabric_init(&subnet->fabric);
}

void subnet_free(struct subnet *subnet)
{
	fabric_free(&subnet->fabric);
	router_destroy(subnet->router);
	json_decref(subnet->status);
	json_decref(subnet->events);
	free(subnet->partitions);
	stated_policy_free(&subnet->policy);
	free(subnet->groups);
	free(subnet->members);
	for (size_t i = 0; i < subnet->job_count; i++)
		free(subnet->jobs[i].ports);
	free(subnet->jobs);
	cabling_plan_free(&subnet->plan);
}

bool subnet_read(struct subnet *subnet, const char *name, const char *bytes, size_t size,
		 struct problem *problem)
{
	size_t magic = strlen(SNAPSHOT_MAGIC), switches = 0;

	subnet->is_capture = size < magic || memcmp(bytes, SNAPSHOT_MAGIC, magic) != 0;
	if (subnet->is_capture ? !capture_read(&subnet->fabric, name, bytes, size, problem)
			       : !snapshot_read(subnet, name, bytes, size, problem))
		return false;
	FOR_EACH_NODE(node, &subnet->fabric)
		switches += is_switch(node);
	return switches <= MAX_SWITCHES ||
	       fail(problem, "%s: more than the limit of %d switches", name, MAX_SWITCHES);
}

bool port_take_lid(struct fabric *fabric, struct port *port, unsigned int lid, unsigned int lmc)
{
	if (port->lid || !is_end_port(port) || !lid || lid >= LID_LIMIT || lmc > MAX_LMC ||
	    lid % (1U << lmc))
		return false;
	for (unsigned int i = 0; i < 1U << lmc; i++)
		if (fabric->by_lid[lid + i])
			return false;
	fabric_set_lid(fabric, port, lid, lmc);
	return true;
}

const char *text_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

double number_in(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

time_t time_in(const json_t *object, const char *key)
{
	double seconds = number_in(object, key);

	return seconds > 0 && seconds < UINT32_MAX ? (time_t)seconds : 0;
}

bool is_master(const struct subnet *subnet)
{
	return !strcmp(text_in(subnet->status, "role"), "master");
}

size_t managers_in_state(const struct subnet *subnet, const char *state)
{
	const json_t *managers = json_object_get(subnet->status, "managers");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(managers); i++)
		count += !strcmp(text_in(json_array_get(managers, i), "state"), state);
	return count;
}

size_t standby_count(const struct subnet *subnet)
{
	size_t count = managers_in_state(subnet, "standby"), index;
	json_t *manager;

	json_array_foreach(json_object_get(subnet->status, "managers"), index, manager)
		count += json_is_true(json_object_get(manager, "handed_over")) &&
			 !strcmp(text_in(manager, "state"), "inactive");
	return count;
}
