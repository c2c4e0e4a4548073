/* The records of the users' jobs. */
#pragma once

#include "sm/fabric/fabric.h"
#include "sm/intent/intent.h"

enum { MOST_JOBS = 4096, MOST_FLOWS = 1 << 17, MOST_JOB_FLOWS = 65535, JOB_NAME_SIZE = 64 };

/* A record as it was last read, so that no plan has to read all flows again. */
struct declared_job {
	char name[JOB_NAME_SIZE];
	struct stamp stamp;
	uint64_t expires_at; /* microseconds since 1970, or 0 */
	struct job_port {
		uint64_t guid;
		uint16_t lid; /* as last looked up */
		uint16_t fan_out; /* of a sender */
	} * ports; /* senders and receivers in turn; or with `all_to_all`, each port once */
	size_t port_count;
	bool all_to_all;
	bool is_new; /* the router has yet to choose its paths */
	uint32_t index; /* in the router's latest job, or NOT_PLANNED */
	struct route_job_figures figures; /* `before` is from when its paths were chosen */
};

struct key job_key(const char *name);

/* A record's value that is not sound gives a job without flows. Free its `ports`. */
struct declared_job job_read(const char *value);

static inline size_t flows_among(size_t ports, bool all_to_all)
{
	return all_to_all ? ports * (ports - 1) : ports / 2;
}
