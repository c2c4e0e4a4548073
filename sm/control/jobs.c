/* Checks the values in a request that adds or removes a job. */
#include "sm/control/jobs.h"

#include "sm/base/memory.h"

static bool read_guids(struct job_request *request, const json_t *ports, struct problem *problem)
{
	request->count = json_array_size(ports);
	ALLOCATE(request->guids, request->count);
	for (size_t i = 0; i < request->count; i++) {
		const char *text = json_string_value(json_array_get(ports, i));

		if (!text || !text_guid(text, &request->guids[i]))
			return fail(problem, "bad request: port %zu of the job is not a GUID",
				    i + 1);
	}
	return true;
}

bool job_request(struct sm *sm, json_t *job, bool adds, struct problem *problem)
{
	struct job_request request = { 0 };
	int all_to_all = false, seconds = 0;
	json_t *ports = NULL;
	json_error_t error;

	if (!job)
		return fail(problem, "bad request: it has no \"job\"");
	if (json_unpack_ex(job, &error, JSON_STRICT, adds ? "{ss so s?b s?i}" : "{ss}", "name",
			   &request.name, "ports", &ports, "all_to_all", &all_to_all, "seconds",
			   &seconds))
		return fail(problem, "bad request: %s", error.text);
	if (!adds)
		return sm_remove_job(sm, request.name, problem);
	if (seconds < 0)
		return fail(problem, "bad request: \"seconds\" cannot be negative");
	request.all_to_all = all_to_all;
	request.seconds = seconds;
	bool accepted = read_guids(&request, ports, problem) && sm_add_job(sm, &request, problem);

	free(request.guids);
	return accepted;
}
