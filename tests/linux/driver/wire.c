/* /dev/vhca, through which the fabric takes packets and brings packets and events. */
#include <linux/poll.h>
#include <linux/skbuff.h>

#include "vhca.h"

enum { MOST_QUEUED = 8192 };

static struct sk_buff_head outbox;
static DECLARE_WAIT_QUEUE_HEAD(readers);

/* Without DMA, the address in a scatter entry is a kernel pointer. */
void tell_fabric(struct ib_device *device, struct header head, const struct ib_sge *sges, int count)
{
	struct sk_buff *message;

	head.adapter = index_of(device);
	for (int i = 0; i < count; i++)
		head.length += sges[i].length;
	if (head.length > LARGEST_MTU || skb_queue_len(&outbox) > MOST_QUEUED)
		return;
	message = alloc_skb(sizeof(head) + head.length, GFP_ATOMIC);
	if (!message)
		return;
	skb_put_data(message, &head, sizeof(head));
	for (int i = 0; i < count; i++)
		skb_put_data(message, (void *)sges[i].addr, sges[i].length);
	skb_queue_tail(&outbox, message);
	wake_up(&readers);
}

static void raise_events(struct adapter *adapter, u32 events)
{
	/* In the order of their bits in wire.h. As with mlx5, a new SM LID alone raises none. */
	static const enum ib_event_type types[] = {
		IB_EVENT_PORT_ACTIVE, IB_EVENT_PORT_ERR,    IB_EVENT_LID_CHANGE,
		IB_EVENT_GID_CHANGE,  IB_EVENT_PKEY_CHANGE, IB_EVENT_CLIENT_REREGISTER,
	};

	if (!adapter || !ib_device_try_get(&adapter->ib))
		return;
	for (int i = 0; i < ARRAY_SIZE(types); i++)
		if (events & BIT(i))
			ib_dispatch_event(&(struct ib_event){
				.device = &adapter->ib, .element.port_num = 1, .event = types[i] });
	ib_device_put(&adapter->ib);
}

static void take(const struct message *message)
{
	const struct header *head = &message->head;
	struct adapter *adapter = adapters[head->adapter];

	if (head->kind == PACKET && adapter) {
		deliver(adapter, message);
	} else if (head->kind == PORT) {
		memcpy(&tables[head->adapter], message->data, sizeof(*tables));
		raise_events(adapter, head->tag);
	} else if (head->kind == CALL) {
		take_firmware_answer(message);
	}
}

static ssize_t wire_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct message *message = kzalloc(sizeof(*message), GFP_KERNEL);
	bool is_sound = message && size <= sizeof(*message) &&
			!copy_from_user(message, from, size) && message->head.adapter < ADAPTERS &&
			size == sizeof(message->head) + message->head.length;

	/* Tasklets run when bottom halves come back on, and not at some later interrupt. */
	if (is_sound) {
		local_bh_disable();
		spin_lock_irq(&lock);
		take(message);
		spin_unlock_irq(&lock);
		local_bh_enable();
	}
	kfree(message);
	return is_sound ? size : -EINVAL;
}

static ssize_t wire_read(struct file *file, char __user *to, size_t room, loff_t *at)
{
	struct sk_buff *message = skb_dequeue(&outbox);
	ssize_t size;

	if (!message)
		return -EAGAIN;
	size = min_t(size_t, message->len, room);
	if (copy_to_user(to, message->data, size))
		size = -EFAULT;
	consume_skb(message);
	return size;
}

static __poll_t wire_poll(struct file *file, poll_table *table)
{
	poll_wait(file, &readers, table);
	return skb_queue_empty(&outbox) ? 0 : EPOLLIN;
}

static const struct file_operations wire_operations = {
	.owner = THIS_MODULE, .read = wire_read, .write = wire_write, .poll = wire_poll
};

struct miscdevice wire = { MISC_DYNAMIC_MINOR, "vhca", &wire_operations };

int wire_open(void)
{
	skb_queue_head_init(&outbox);
	return misc_register(&wire);
}
