// SPDX-License-Identifier: GPL-2.0
/* Completion queues */

#include <linux/interrupt.h>

#include "swib.h"

static struct swib_cq *to_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct swib_cq, ibcq);
}

/* A consumer's handler may poll or post, so it cannot run under swib_lock. */
static void swib_notify_consumer(struct tasklet_struct *tasklet)
{
	struct swib_cq *cq = from_tasklet(cq, tasklet, notifier);

	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

void swib_complete(struct ib_cq *ibcq, const struct ib_wc *wc)
{
	struct swib_cq *cq = to_cq(ibcq);

	lockdep_assert_held(&swib_lock);
	if (WARN_ON_ONCE(swib_ring_full(&cq->ring)))
		return;

	cq->entries[swib_ring_push(&cq->ring)] = *wc;
	if (cq->armed) {
		cq->armed = false;
		tasklet_schedule(&cq->notifier);
	}
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define swib_cq_user_data uverbs_attr_bundle
#else
#define swib_cq_user_data ib_udata
#endif

static int swib_create_cq(struct ib_cq *ibcq,
			  const struct ib_cq_init_attr *attr,
			  struct swib_cq_user_data *user)
{
	struct swib_cq *cq = to_cq(ibcq);

	if (user)
		return -EOPNOTSUPP;

	cq->ring.size = roundup_pow_of_two(attr->cqe + 1);
	cq->entries = kvcalloc(cq->ring.size, sizeof(*cq->entries), GFP_KERNEL);
	if (!cq->entries)
		return -ENOMEM;

	tasklet_setup(&cq->notifier, swib_notify_consumer);
	return 0;
}

static int swib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct swib_cq *cq = to_cq(ibcq);

	tasklet_kill(&cq->notifier);
	kvfree(cq->entries);
	return 0;
}

static int swib_poll_cq(struct ib_cq *ibcq, int limit, struct ib_wc *wc)
{
	struct swib_cq *cq = to_cq(ibcq);
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&swib_lock, flags);
	while (count < limit && !swib_ring_empty(&cq->ring))
		wc[count++] = cq->entries[swib_ring_pop(&cq->ring)];
	spin_unlock_irqrestore(&swib_lock, flags);
	return count;
}

static int swib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags how)
{
	struct swib_cq *cq = to_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&swib_lock, flags);
	cq->armed = true;
	missed = !swib_ring_empty(&cq->ring);
	spin_unlock_irqrestore(&swib_lock, flags);
	return missed && (how & IB_CQ_REPORT_MISSED_EVENTS);
}

const struct ib_device_ops swib_cq_ops = {
	.create_cq = swib_create_cq,
	.destroy_cq = swib_destroy_cq,
	.poll_cq = swib_poll_cq,
	.req_notify_cq = swib_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, swib_cq, ibcq),
};
