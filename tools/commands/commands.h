/* The commands. Each loads what it needs, fills in query->result, and says whether it could. */
#pragma once

#include "tools/result.h"
#include "tools/source.h"

bool run_status(struct query *query);
bool run_health(struct query *query);
bool run_events(struct query *query);
bool run_nodes(struct query *query);
bool run_links(struct query *query);
bool run_lids(struct query *query);
bool run_routes(struct query *query);
bool run_groups(struct query *query);
bool run_partitions(struct query *query);
bool run_isolation(struct query *query);
bool run_counters(struct query *query);
bool run_trace(struct query *query);
bool run_path(struct query *query);
bool run_check(struct query *query);
bool run_whatif(struct query *query);
bool run_load(struct query *query);
bool run_diff(struct query *query);
bool run_report(struct query *query);
bool run_map(struct query *query);
bool run_metrics(struct query *query);
bool run_slurm(struct query *query);
bool run_topology(struct query *query);
bool run_snapshot(struct query *query);
bool run_drain(struct query *query);
bool run_undrain(struct query *query);
bool run_disable(struct query *query);
bool run_enable(struct query *query);
bool run_reset(struct query *query);
bool run_acknowledge(struct query *query);
bool run_users(struct query *query);
bool run_forget(struct query *query);
bool run_partition(struct query *query);
bool run_job(struct query *query);
bool run_jobs(struct query *query);
bool run_reroute(struct query *query);
bool run_reload(struct query *query);
bool run_resweep(struct query *query);
bool run_handover(struct query *query);
