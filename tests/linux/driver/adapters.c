// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* Adapters come and go when their number is written to parameters/plug or parameters/unplug. */
#include "vhca.h"

DEFINE_SPINLOCK(lock);
struct adapter *adapters[ADAPTERS];

static int keep_no_pd(struct ib_pd *pd, struct ib_udata *u)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *u)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *u)
{
	return 0;
}

/* The kernel registers no adapter without these, though datagrams of its own need none. */
static const struct ib_device_ops memory_operations = {
	.owner = THIS_MODULE,
	.alloc_pd = keep_no_pd,
	.dealloc_pd = keep_no_pd,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	.size_ib_pd = sizeof(struct ib_pd),
};

static void put_in_slot(int index, struct adapter *adapter)
{
	spin_lock_irq(&lock);
	adapters[index] = adapter;
	spin_unlock_irq(&lock);
}

static int plug(const char *text, const struct kernel_param *parameter)
{
	struct adapter *adapter;
	char name[16];
	u8 index;
	int error;

	if (!wire.this_device || kstrtou8(text, 10, &index) || index >= ADAPTERS || adapters[index])
		return -EINVAL;
	adapter = ib_alloc_device(adapter, ib);
	if (!adapter)
		return -ENOMEM;
	adapter->index = index;
	adapter->last_qpn = 0x100;
	INIT_LIST_HEAD(&adapter->qps);
	adapter->ib.node_type = RDMA_NODE_IB_CA;
	adapter->ib.node_guid = cpu_to_be64(ADAPTER_GUID(index));
	adapter->ib.phys_port_cnt = 1;
	adapter->ib.num_comp_vectors = 1;
	adapter->ib.dev.parent = wire.this_device;
	ib_set_device_ops(&adapter->ib, &memory_operations);
	ib_set_device_ops(&adapter->ib, &port_operations);
	ib_set_device_ops(&adapter->ib, &queue_operations);
	ib_set_device_ops(&adapter->ib, &packet_operations);
	snprintf(name, sizeof(name), "vhca%d", index);
	error = ib_register_device(&adapter->ib, name, NULL);
	if (error) {
		ib_dealloc_device(&adapter->ib);
		return error;
	}
	put_in_slot(index, adapter);
	tell_fabric(&adapter->ib, (struct header){ .kind = POWER, .tag = true }, NULL, 0);
	return 0;
}

static int unplug(const char *text, const struct kernel_param *parameter)
{
	struct adapter *adapter;
	u8 index;

	if (kstrtou8(text, 10, &index) || index >= ADAPTERS || !adapters[index])
		return -EINVAL;
	adapter = adapters[index];
	ib_unregister_device(&adapter->ib);
	put_in_slot(index, NULL);
	tell_fabric(&adapter->ib, (struct header){ .kind = POWER, .tag = false }, NULL, 0);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

static const struct kernel_param_ops plugging = { .set = plug }, unplugging = { .set = unplug };
module_param_cb(plug, &plugging, NULL, 0200);
module_param_cb(unplug, &unplugging, NULL, 0200);

/* There is no way to unload it: the machine is thrown away. */
static int __init start(void)
{
	return wire_open();
}

module_init(start);
MODULE_DESCRIPTION("Virtual InfiniBand adapters for testing subnet managers");
MODULE_LICENSE("Dual BSD/GPL");
