/* Subnet administration (the SA), as the layers above it see it. */
#pragma once

#include "sm/election/election.h"
#include "sm/mcast/trees.h"
#include "sm/policy/policy.h"
#include "sm/sa/service.h"

struct sa *sa_create(struct election *election, struct policy *policy, struct multicast *multicast);
void sa_destroy(struct sa *sa);

/* Takes any packet of the SA's class, in any role, and at most queues it. */
void sa_receive(struct sa *sa, const struct packet *packet);

/* Does about a millisecond's work at most, and says when to call again. */
uint64_t sa_run(struct sa *sa);

bool sa_is_open(const struct sa *sa);

/* A port in service has another CapabilityMask in port->info than before. */
void sa_capabilities_changed(struct sa *sa, const struct port *port);

/* Writes our MLIDs and services again, over what a merge has brought. */
void sa_store_all(struct sa *sa);

/* No MLID from this index on has been given to a group. */
unsigned int sa_mlid_count(const struct sa *sa);

/* Frees the stored MLIDs whose groups no host has joined again since we took over. */
void mlids_release_unclaimed(struct sa *sa);

/* Once its new P_Key table is in place, a port leaves the groups of partitions that it has left. */
void groups_follow_pkeys(struct sa *sa, struct port *port);

/* The same for every port, if the partitions have changed: a group may have moved to another. */
void groups_expel_outsiders(struct sa *sa);

/* Whether some partition's multicast group could not be created. */
bool sa_lacks_groups(const struct sa *sa);
