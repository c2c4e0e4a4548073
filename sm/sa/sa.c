/* The SA's entry points, as yet without an SA behind them. */
#include "sm/sa/sa.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct sa *sa_create(void)
{
	return NULL;
}
void sa_destroy(struct sm *sm)
{
}
void sa_receive(struct sm *sm, const struct packet *packet)
{
}
uint64_t sa_run(struct sm *sm)
{
	return NEVER;
}
void sa_serve(struct sm *sm)
{
}
void sa_stop(struct sm *sm)
{
}
void sa_port_changed(struct sm *sm, struct port *port)
{
}
void sa_store_groups(struct sm *sm)
{
}
void multicast_switch_found(struct sm *sm, struct node *sw)
{
}
void multicast_switch_gone(struct sm *sm, struct node *sw)
{
}
void multicast_replanned(struct sm *sm)
{
}
bool multicast_next_pass(struct sm *sm)
{
	return false;
}
static bool next_block(struct sm *sm, struct port *port, struct call *call)
{
	return false;
}
const struct chore multicast_chore = { .what = "multicast table", .next = next_block };
void sa_each_group(const struct sm *sm, void (*visit)(void *, const struct group_facts *),
		   void *context)
{
}
