/*
 * Virtual InfiniBand adapters for Linux 6.1, with one port each and datagram QPs only. Their
 * cables and their firmware are whoever reads /dev/vhca. Load this only in a virtual machine.
 */
#pragma once

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "wire.h"

enum { MOST_SGES = 2, MOST_GROUPS = 256 };

struct adapter {
	struct ib_device ib;
	int index;
	u32 last_qpn;
	struct list_head qps;
};

struct cq {
	struct ib_cq ib;
	struct list_head done;
	struct tasklet_struct interrupt;
	bool armed;
};

struct qp {
	struct ib_qp ib;
	struct list_head link, receives;
	enum ib_qp_state state;
	u32 qkey;
	u16 pkey_index;
	bool signal_all;
	struct group {
		union ib_gid mgid;
		u16 mlid; /* 0 in a free slot */
	} groups[MOST_GROUPS];
};

struct ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

/* A posted receive, or a completion. */
struct work {
	struct list_head link;
	struct ib_wc wc;
	struct ib_sge sge;
};

#define OUTER(type, pointer) container_of(pointer, struct type, ib)

/* adapters.c */
extern spinlock_t lock; /* for all of the above, the tables, and the call to the firmware */
extern struct adapter *adapters[ADAPTERS];

/* port.c */
extern struct port_tables tables[ADAPTERS];
extern const struct ib_device_ops port_operations;
int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid);
void take_firmware_answer(const struct message *message);

/* queues.c */
extern const struct ib_device_ops queue_operations;
void finish(struct ib_cq *on, struct work *work, enum ib_wc_status status);
struct group *find_group(struct qp *qp, const void *mgid, u16 mlid);

/* packets.c */
extern const struct ib_device_ops packet_operations;
void deliver(struct adapter *adapter, const struct message *packet);

/* wire.c */
extern struct miscdevice wire;
int wire_open(void);
void tell_fabric(struct ib_device *device, struct header head, const struct ib_sge *sges,
		 int count);

static inline int index_of(struct ib_device *device)
{
	return OUTER(adapter, device)->index;
}

static inline struct ib_port_info *info_of(struct ib_device *device)
{
	return (struct ib_port_info *)tables[index_of(device)].info;
}

static inline u16 pkey_at(struct ib_device *device, u16 index)
{
	return index < PKEYS ? be16_to_cpu(tables[index_of(device)].pkeys[index]) : 0;
}
