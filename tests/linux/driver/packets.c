/* Datagrams out of and into the queue pairs, with an adapter's checks of P_Key and Q_Key. */
#include "vhca.h"

static struct work *new_work(struct ib_qp *qp, u64 id, enum ib_wc_opcode opcode)
{
	struct work *work = kzalloc(sizeof(*work), GFP_ATOMIC);

	if (work) {
		INIT_LIST_HEAD(&work->link);
		work->wc = (struct ib_wc){ .wr_id = id, .opcode = opcode, .qp = qp, .port_num = 1 };
	}
	return work;
}

static void transmit(struct qp *qp, const struct ib_ud_wr *wr)
{
	struct ib_device *device = qp->ib.device;
	const struct rdma_ah_attr *to = &OUTER(ah, wr->ah)->attr;
	const struct ib_port_info *info = info_of(device);
	u16 path_bits = to->ib.src_path_bits & (BIT(info->mkeyprot_resv_lmc & 7) - 1);
	struct header head = {
		.kind = PACKET,
		.sl = to->sl,
		.has_grh = to->ah_flags & IB_AH_GRH,
		.dlid = to->ib.dlid,
		.slid = be16_to_cpu(info->lid) | path_bits,
		.pkey = pkey_at(device, qp->ib.qp_num == 1 ? wr->pkey_index : qp->pkey_index),
		.dest_qp = wr->remote_qpn,
		.source_qp = qp->ib.qp_num,
		.qkey = wr->remote_qkey & BIT(31) ? qp->qkey : wr->remote_qkey,
	};
	struct ib_grh grh = {
		.version_tclass_flow =
			cpu_to_be32(6 << 28 | to->grh.traffic_class << 20 | to->grh.flow_label),
		.next_hdr = 0x1b,
		.hop_limit = to->grh.hop_limit,
		.dgid = to->grh.dgid,
	};

	query_gid(device, 1, 0, &grh.sgid);
	memcpy(head.grh, &grh, sizeof(grh));
	tell_fabric(device, head, wr->wr.sg_list, wr->wr.num_sge);
}

static int post_send(struct ib_qp *on, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct qp *qp = OUTER(qp, on);
	unsigned long irq;

	for (; wr; wr = wr->next) {
		struct work *work = new_work(on, wr->wr_id, IB_WC_SEND);

		*bad = wr;
		if (!work)
			return -ENOMEM;
		spin_lock_irqsave(&lock, irq);
		if (qp->state == IB_QPS_RTS)
			transmit(qp, ud_wr(wr));
		if (qp->state != IB_QPS_RTS)
			finish(on->send_cq, work, IB_WC_WR_FLUSH_ERR);
		else if (qp->signal_all || (wr->send_flags & IB_SEND_SIGNALED))
			finish(on->send_cq, work, IB_WC_SUCCESS);
		else
			kfree(work);
		spin_unlock_irqrestore(&lock, irq);
	}
	return 0;
}

static int post_recv(struct ib_qp *on, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct qp *qp = OUTER(qp, on);
	unsigned long irq;

	for (; wr; wr = wr->next) {
		struct work *work = new_work(on, wr->wr_id, IB_WC_RECV);

		*bad = wr;
		if (!work)
			return -ENOMEM;
		work->sge = wr->sg_list[0];
		spin_lock_irqsave(&lock, irq);
		list_add_tail(&work->link, &qp->receives);
		if (qp->state == IB_QPS_ERR)
			finish(on->recv_cq, work, IB_WC_WR_FLUSH_ERR);
		spin_unlock_irqrestore(&lock, irq);
	}
	return 0;
}

/* The index under which the QP takes this packet, or -1. QP0 checks no keys; QP1 has them all. */
static int admit(struct qp *qp, const struct header *head)
{
	if (qp->ib.qp_num == 0)
		return 0;
	for (int i = 0; i < PKEYS && head->qkey == qp->qkey; i++)
		if ((qp->ib.qp_num == 1 || i == qp->pkey_index) &&
		    pkeys_match(head->pkey, pkey_at(qp->ib.device, i)))
			return i;
	return -1;
}

static void receive(struct qp *qp, const struct message *packet)
{
	const struct header *head = &packet->head;
	struct work *work = list_first_entry_or_null(&qp->receives, struct work, link);
	u8 lmc = info_of(qp->ib.device)->mkeyprot_resv_lmc & 7;
	int pkey_index = admit(qp, head);

	if (!work || pkey_index < 0 || qp->state < IB_QPS_RTR)
		return;
	work->wc.byte_len = sizeof(head->grh) + head->length;
	if (work->wc.byte_len > work->sge.length)
		return;
	memcpy((void *)work->sge.addr, head->grh, sizeof(head->grh));
	memcpy((void *)work->sge.addr + sizeof(head->grh), packet->data, head->length);
	work->wc.src_qp = head->source_qp;
	work->wc.slid = head->slid;
	work->wc.sl = head->sl;
	work->wc.pkey_index = pkey_index;
	work->wc.dlid_path_bits = head->dlid & (BIT(lmc) - 1);
	work->wc.wc_flags = head->has_grh ? IB_WC_GRH : 0;
	finish(qp->ib.recv_cq, work, IB_WC_SUCCESS);
}

void deliver(struct adapter *adapter, const struct message *packet)
{
	const struct header *head = &packet->head;
	const struct ib_grh *grh = (const void *)head->grh;
	bool is_multicast = head->dlid >= FIRST_MLID && head->dlid != 0xffff;
	struct qp *qp;

	list_for_each_entry(qp, &adapter->qps, link)
		if (is_multicast ? head->has_grh && find_group(qp, &grh->dgid, head->dlid)
				 : qp->ib.qp_num == head->dest_qp)
			receive(qp, packet);
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *u)
{
	OUTER(ah, ah)->attr = *init->ah_attr;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = OUTER(ah, ah)->attr;
	attr->grh.sgid_attr = NULL;
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

const struct ib_device_ops packet_operations = {
	.post_send = post_send,
	.post_recv = post_recv,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
};
