/* Reads the records of jobs. */
#include "sm/intent/jobs.h"

#include <ctype.h>

#include "sm/base/memory.h"
#include "sm/intent/words.h"

/* A state file is read without regard to letter case. */
struct key job_key(const char *name)
{
	struct key key = key_of(RECORD_JOB, "%s", name);

	for (char *at = key.text; *at; at++)
		*at = (char)tolower(*at);
	return key;
}

static void count_fan_outs(struct declared_job *job)
{
	size_t count = job->port_count / 2;
	struct keyed_port {
		uint64_t guid;
		struct job_port *port;
	} *senders = allocate(count, sizeof(*senders));

	for (size_t i = 0; i < count; i++)
		senders[i] = (struct keyed_port){ job->ports[2 * i].guid, &job->ports[2 * i] };
	sort(senders, count, sizeof(*senders), compare_u64_at);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && senders[end].guid == senders[first].guid)
			end++;
		for (size_t i = first; i < end; i++)
			senders[i].port->fan_out = end - first;
	}
	free(senders);
}

struct declared_job job_read(const char *value)
{
	struct declared_job job = { 0 };
	struct scan scan = { .rest = value };

	scan_text(&scan, job.name, sizeof(job.name));
	text_clean(job.name, sizeof(job.name), job.name, sizeof(job.name));
	job.expires_at = scan_u64(&scan);
	job.all_to_all = scan_number(&scan, true);
	while (scan_has_more(&scan) &&
	       flows_among(job.port_count, job.all_to_all) <= MOST_JOB_FLOWS)
		APPEND(job.ports, job.port_count)->guid = scan_u64(&scan);
	if (scan.bad || flows_among(job.port_count, job.all_to_all) > MOST_JOB_FLOWS)
		job.port_count = 0;
	if (!job.all_to_all)
		count_fan_outs(&job);
	return job;
}
