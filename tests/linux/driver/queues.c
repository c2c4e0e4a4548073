/* Completion queues, queue pairs, and the groups that those are attached to. */
#include "vhca.h"

static void interrupt(struct tasklet_struct *tasklet)
{
	struct cq *cq = from_tasklet(cq, tasklet, interrupt);

	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

void finish(struct ib_cq *on, struct work *work, enum ib_wc_status status)
{
	struct cq *cq = OUTER(cq, on);

	work->wc.status = status;
	list_move_tail(&work->link, &cq->done);
	if (cq->armed)
		tasklet_schedule(&cq->interrupt);
	cq->armed = false;
}

static int create_cq(struct ib_cq *new, const struct ib_cq_init_attr *attr, struct ib_udata *u)
{
	new->cqe = attr->cqe;
	INIT_LIST_HEAD(&OUTER(cq, new)->done);
	tasklet_setup(&OUTER(cq, new)->interrupt, interrupt);
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *u)
{
	tasklet_kill(&OUTER(cq, cq)->interrupt);
	return 0;
}

static int poll_cq(struct ib_cq *cq, int most, struct ib_wc *wcs)
{
	struct work *work, *next;
	unsigned long irq;
	int count = 0;

	spin_lock_irqsave(&lock, irq);
	list_for_each_entry_safe(work, next, &OUTER(cq, cq)->done, link) {
		if (count == most)
			break;
		wcs[count++] = work->wc;
		list_del(&work->link);
		kfree(work);
	}
	spin_unlock_irqrestore(&lock, irq);
	return count;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	unsigned long irq;
	bool waiting;

	spin_lock_irqsave(&lock, irq);
	OUTER(cq, cq)->armed = true;
	waiting = !list_empty(&OUTER(cq, cq)->done);
	spin_unlock_irqrestore(&lock, irq);
	return waiting && (flags & IB_CQ_REPORT_MISSED_EVENTS);
}

static void drop_work(struct list_head *list, const struct ib_qp *qp)
{
	struct work *work, *next;

	list_for_each_entry_safe(work, next, list, link) {
		if (work->wc.qp == qp) {
			list_del(&work->link);
			kfree(work);
		}
	}
}

static void enter_state(struct qp *qp, enum ib_qp_state state)
{
	qp->state = state;
	while (state == IB_QPS_ERR && !list_empty(&qp->receives))
		finish(qp->ib.recv_cq, list_first_entry(&qp->receives, struct work, link),
		       IB_WC_WR_FLUSH_ERR);
	if (state == IB_QPS_RESET) {
		drop_work(&qp->receives, &qp->ib);
		drop_work(&OUTER(cq, qp->ib.send_cq)->done, &qp->ib);
		drop_work(&OUTER(cq, qp->ib.recv_cq)->done, &qp->ib);
	}
}

static int create_qp(struct ib_qp *new, struct ib_qp_init_attr *attr, struct ib_udata *u)
{
	struct adapter *adapter = OUTER(adapter, new->device);
	struct qp *qp = OUTER(qp, new);
	bool is_special = attr->qp_type == IB_QPT_SMI || attr->qp_type == IB_QPT_GSI;

	if (!is_special && attr->qp_type != IB_QPT_UD)
		return -EOPNOTSUPP;
	INIT_LIST_HEAD(&qp->receives);
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	spin_lock_irq(&lock);
	new->qp_num = is_special ? attr->qp_type == IB_QPT_GSI : ++adapter->last_qpn;
	list_add_tail(&qp->link, &adapter->qps);
	spin_unlock_irq(&lock);
	return 0;
}

static int modify_qp(struct ib_qp *which, struct ib_qp_attr *attr, int mask, struct ib_udata *u)
{
	struct qp *qp = OUTER(qp, which);

	spin_lock_irq(&lock);
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_STATE)
		enter_state(qp, attr->qp_state);
	spin_unlock_irq(&lock);
	return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *i)
{
	attr->qp_state = OUTER(qp, qp)->state;
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *u)
{
	spin_lock_irq(&lock);
	enter_state(OUTER(qp, qp), IB_QPS_RESET);
	list_del(&OUTER(qp, qp)->link);
	spin_unlock_irq(&lock);
	return 0;
}

struct group *find_group(struct qp *qp, const void *mgid, u16 mlid)
{
	for (struct group *group = qp->groups; group < qp->groups + MOST_GROUPS; group++)
		if (group->mlid == mlid && (!mlid || !memcmp(&group->mgid, mgid, 16)))
			return group;
	return NULL;
}

static int change_group(struct ib_qp *qp, union ib_gid *mgid, u16 from, u16 to)
{
	struct group *group;

	spin_lock_irq(&lock);
	group = find_group(OUTER(qp, qp), mgid, from);
	if (group)
		*group = (struct group){ *mgid, to };
	spin_unlock_irq(&lock);
	return group ? 0 : -EINVAL;
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	return change_group(qp, mgid, 0, mlid);
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	return change_group(qp, mgid, mlid, 0);
}

const struct ib_device_ops queue_operations = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};
