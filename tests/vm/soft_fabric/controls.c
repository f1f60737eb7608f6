// SPDX-License-Identifier: GPL-2.0
/*
 * Faults and query counts, in /sys/kernel/debug/swib/ADAPTER/. Each file takes
 * a number. Those from drop_sa on can also be read.
 *
 *   present		0 removes the adapter, 1 puts it back
 *   cable		0 pulls the cable, 1 plugs it in
 *   width		lanes of the link: 1 or 4
 *   speed		of a lane: 1 (SDR), 2 (DDR) or 4 (QDR)
 *   sm_lid		where the port believes the subnet manager to be
 *   event		raises this port event, an enum ib_event_type
 *   hang		port and counter queries stall for this many seconds,
 *			and then fail; 0 lets them all go on at once
 *   drop_sa		1 loses all that is sent to the subnet administrator
 *   symbol_errors, link_downed
 *			the adapter's counters
 *   switch_symbol_errors, switch_link_downed
 *			those at the other end of its cable
 *   port_queries	calls of query_port made by processes
 *   counter_queries	requests to the adapter's performance agent, whether
 *			by datagram or by a read in counters/
 */

#include <linux/debugfs.h>
#include <linux/module.h>

#include "swib.h"

static struct dentry *swib_debugfs;

static int swib_present_set(void *adapter, u64 present)
{
	static DEFINE_MUTEX(plug_mutex);
	int err = 0;

	mutex_lock(&plug_mutex);
	if (present)
		err = swib_add_device(adapter);
	else
		swib_remove_device(adapter);
	mutex_unlock(&plug_mutex);
	return err;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_present_fops, NULL, swib_present_set, "%llu\n");

static int swib_cable_set(void *data, u64 plugged)
{
	struct swib_adapter *adapter = data;

	spin_lock_irq(&swib_lock);
	adapter->cable_pulled = !plugged;
	swib_update_link(adapter);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_cable_fops, NULL, swib_cable_set, "%llu\n");

/*
 * A real link would train again to change its width or speed. This one stays
 * up, so that a test can have a slow link without a flap.
 */
static int swib_width_set(void *data, u64 lanes)
{
	u8 width = lanes == 1 ? IB_WIDTH_1X : IB_WIDTH_4X;
	struct swib_adapter *adapter = data;

	if (lanes != 1 && lanes != 4)
		return -EINVAL;

	spin_lock_irq(&swib_lock);
	adapter->port.info.link_width_active = width;
	swib_far_end(adapter)->info.link_width_active = width;
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_width_fops, NULL, swib_width_set, "%llu\n");

static void swib_set_speed(struct swib_port *port, enum ib_port_speed speed)
{
	u8p_replace_bits(&port->info.linkspeedactive_enabled, speed,
			 PORT_INFO_SPEED);
}

static int swib_speed_set(void *data, u64 speed)
{
	struct swib_adapter *adapter = data;

	if (speed != IB_SPEED_SDR && speed != IB_SPEED_DDR &&
	    speed != IB_SPEED_QDR)
		return -EINVAL;

	spin_lock_irq(&swib_lock);
	swib_set_speed(&adapter->port, speed);
	swib_set_speed(swib_far_end(adapter), speed);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_speed_fops, NULL, swib_speed_set, "%llu\n");

static int swib_sm_lid_set(void *data, u64 lid)
{
	struct swib_adapter *adapter = data;

	if (lid > U16_MAX)
		return -EINVAL;

	spin_lock_irq(&swib_lock);
	if (adapter->port.info.sm_lid != cpu_to_be16(lid)) {
		adapter->port.info.sm_lid = cpu_to_be16(lid);
		swib_raise_event(adapter, IB_EVENT_SM_CHANGE);
	}
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_sm_lid_fops, NULL, swib_sm_lid_set, "%llu\n");

static int swib_event_set(void *adapter, u64 type)
{
	switch (type) {
	case IB_EVENT_DEVICE_FATAL:
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
	case IB_EVENT_GID_CHANGE:
		break;
	default:
		return -EINVAL; /* The others name a queue, not a port. */
	}

	spin_lock_irq(&swib_lock);
	swib_raise_event(adapter, type);
	spin_unlock_irq(&swib_lock);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_event_fops, NULL, swib_event_set, "%llu\n");

static int swib_hang_set(void *adapter, u64 seconds)
{
	if (seconds > U32_MAX)
		return -EINVAL;

	swib_set_hang(adapter, seconds);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(swib_hang_fops, NULL, swib_hang_set, "%llu\n");

static void swib_create_adapter_controls(struct swib_adapter *adapter)
{
	struct dentry *dir = debugfs_create_dir(adapter->name, swib_debugfs);
	struct swib_port *far = swib_far_end(adapter);
	struct swib_port *near = &adapter->port;

	debugfs_create_file_unsafe("present", 0200, dir, adapter,
				   &swib_present_fops);
	debugfs_create_file_unsafe("cable", 0200, dir, adapter,
				   &swib_cable_fops);
	debugfs_create_file_unsafe("width", 0200, dir, adapter,
				   &swib_width_fops);
	debugfs_create_file_unsafe("speed", 0200, dir, adapter,
				   &swib_speed_fops);
	debugfs_create_file_unsafe("sm_lid", 0200, dir, adapter,
				   &swib_sm_lid_fops);
	debugfs_create_file_unsafe("event", 0200, dir, adapter,
				   &swib_event_fops);
	debugfs_create_file_unsafe("hang", 0200, dir, adapter, &swib_hang_fops);

	debugfs_create_bool("drop_sa", 0600, dir, &adapter->drop_sa);
	debugfs_create_u32("symbol_errors", 0600, dir, &near->symbol_errors);
	debugfs_create_u32("link_downed", 0600, dir, &near->link_downed);
	debugfs_create_u32("switch_symbol_errors", 0600, dir,
			   &far->symbol_errors);
	debugfs_create_u32("switch_link_downed", 0600, dir, &far->link_downed);
	debugfs_create_atomic_t("port_queries", 0600, dir,
				&adapter->port_queries);
	debugfs_create_atomic_t("counter_queries", 0600, dir,
				&adapter->counter_queries);
}

void swib_create_controls(void)
{
	int i;

	swib_debugfs = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < SWIB_ADAPTERS; i++)
		swib_create_adapter_controls(&swib_adapters[i]);
}

void swib_remove_controls(void)
{
	debugfs_remove(swib_debugfs);
}
