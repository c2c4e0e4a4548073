/* The adapter and its port as the kernel asks about them, and the MADs that are for firmware. */
#include "vhca.h"

struct port_tables tables[ADAPTERS];

static struct {
	u32 tag;
	struct ib_mad *answer;
	bool answered;
} call;

static DEFINE_MUTEX(one_call);
static DECLARE_COMPLETION(call_done);

static int query_device(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *u)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = device->node_guid,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_qp_wr = 1 << 14,
		.max_cqe = 1 << 20,
		.max_send_sge = MOST_SGES,
		.max_recv_sge = 1,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_pkeys = PKEYS,
	};
	return 0;
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	const struct ib_port_info *info = info_of(device);

	*attr = (struct ib_port_attr){
		.lid = be16_to_cpu(info->lid),
		.sm_lid = be16_to_cpu(info->sm_lid),
		.port_cap_flags = be32_to_cpu(info->cap_mask),
		.state = info->linkspeed_portstate & 15,
		.phys_state = info->portphysstate_linkdown >> 4,
		.lmc = info->mkeyprot_resv_lmc & 7,
		.sm_sl = info->neighbormtu_mastersmsl & 15,
		.active_mtu = info->neighbormtu_mastersmsl >> 4,
		.subnet_timeout = info->clientrereg_resv_subnetto & 31,
		.max_mtu = IB_MTU_4096,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_HDR,
		.gid_tbl_len = 1,
		.pkey_tbl_len = PKEYS,
	};
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *fixed)
{
	*fixed = (struct ib_port_immutable){ .pkey_tbl_len = PKEYS,
					     .gid_tbl_len = 1,
					     .core_cap_flags = RDMA_CORE_PORT_IBA_IB,
					     .max_mad_size = IB_MGMT_MAD_SIZE };
	return 0;
}

int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = info_of(device)->gid_prefix;
	gid->global.interface_id = device->node_guid;
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = pkey_at(device, index);
	return 0;
}

static int modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *change)
{
	u32 bits = be32_to_cpu(info_of(device)->cap_mask);

	bits = (bits | change->set_port_cap_mask) & ~change->clr_port_cap_mask;
	info_of(device)->cap_mask = cpu_to_be32(bits);
	tell_fabric(device, (struct header){ .kind = CAPABILITIES, .tag = bits }, NULL, 0);
	return 0;
}

static int modify_device(struct ib_device *device, int mask, struct ib_device_modify *change)
{
	struct ib_sge text = { (u64)device->node_desc, IB_DEVICE_NODE_DESC_MAX };

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	memcpy(device->node_desc, change->node_desc, IB_DEVICE_NODE_DESC_MAX);
	tell_fabric(device, (struct header){ .kind = DESCRIPTION }, &text, 1);
	return 0;
}

static bool is_for_firmware(const struct ib_mad_hdr *mad)
{
	bool asks = mad->method == IB_MGMT_METHOD_GET || mad->method == IB_MGMT_METHOD_SET;

	if (mad->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    mad->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return (asks || mad->method == IB_MGMT_METHOD_TRAP_REPRESS) &&
		       mad->attr_id != IB_SMP_ATTR_SM_INFO;
	return asks && mad->mgmt_class == IB_MGMT_CLASS_PERF_MGMT;
}

static int process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct ib_sge question = { (u64)in, MAD_BYTES };
	bool answered;

	if (!is_for_firmware(&in->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;
	mutex_lock(&one_call);
	spin_lock_irq(&lock);
	reinit_completion(&call_done);
	call = (typeof(call)){ .tag = call.tag + 1, .answer = out };
	spin_unlock_irq(&lock);
	tell_fabric(device, (struct header){ .kind = CALL, .tag = call.tag }, &question, 1);
	wait_for_completion_timeout(&call_done, 5 * HZ);
	spin_lock_irq(&lock);
	call.answer = NULL;
	answered = call.answered;
	spin_unlock_irq(&lock);
	mutex_unlock(&one_call);
	return IB_MAD_RESULT_SUCCESS | (answered ? IB_MAD_RESULT_REPLY : IB_MAD_RESULT_CONSUMED);
}

void take_firmware_answer(const struct message *message)
{
	if (!call.answer || call.tag != message->head.tag)
		return;
	call.answered = message->head.length;
	memcpy(call.answer, message->data, MAD_BYTES);
	complete(&call_done);
}

const struct ib_device_ops port_operations = {
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.modify_device = modify_device,
	.process_mad = process_mad,
};
