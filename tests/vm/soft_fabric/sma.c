// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet management agent (IBA 14.2.5), of the adapters and of the switch.
 * A NULL adapter stands for the switch. Each handler returns a MAD status.
 */

#include "swib.h"

#define SWIB_GUID_BASE 0x0002c90300000000ULL
#define SWIB_GUID_STEP 0x10
#define SWIB_SWITCH_NUMBER 99
#define SWIB_SMP_CLASS_VERSION 1

/* Fields of the attribute modifier */
#define MODIFIER_PORT_INFO_PORT GENMASK(7, 0)
#define MODIFIER_PKEY_PORT GENMASK(31, 16)
#define MODIFIER_PKEY_BLOCK GENMASK(15, 0)

#define STATUS_UNSUPPORTED IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB
#define STATUS_INVALID IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

__be64 swib_node_guid(const struct swib_adapter *adapter)
{
	u8 number = adapter ? adapter->switch_port : SWIB_SWITCH_NUMBER;

	return cpu_to_be64(SWIB_GUID_BASE + number * SWIB_GUID_STEP);
}

__be64 swib_port_guid(const struct swib_adapter *adapter)
{
	__be64 guid = swib_node_guid(adapter);

	if (adapter)
		be64_add_cpu(&guid, SWIB_ADAPTER_PORT);
	return guid;
}

void swib_describe_node(const struct swib_adapter *adapter, char *description)
{
	memset(description, 0, IB_DEVICE_NODE_DESC_MAX);
	if (adapter)
		snprintf(description, IB_DEVICE_NODE_DESC_MAX, "node%u HCA-1",
			 adapter->switch_port);
	else
		strscpy(description, "swib switch", IB_DEVICE_NODE_DESC_MAX);
}

static bool swib_is_set(const struct ib_smp *smp)
{
	return smp->method == IB_MGMT_METHOD_SET;
}

static u16 swib_reply(struct ib_smp *smp, const void *attribute, size_t size)
{
	memcpy_and_pad(smp->data, sizeof(smp->data), attribute, size, 0);
	return 0;
}

/* On an adapter, port 0 means the port that the request came in by. */
static struct swib_port *swib_find_port(struct swib_adapter *adapter,
					u32 number)
{
	if (adapter)
		return number <= SWIB_ADAPTER_PORT ? &adapter->port : NULL;
	return number <= SWIB_ADAPTERS ? &swib_switch.ports[number] : NULL;
}

static u16 swib_node_info(struct swib_adapter *adapter, u8 in_port,
			  struct ib_smp *smp)
{
	const struct ib_node_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SWIB_SMP_CLASS_VERSION,
		.node_type = adapter ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH,
		.num_ports = adapter ? 1 : SWIB_ADAPTERS,
		.sys_guid = swib_node_guid(adapter),
		.node_guid = swib_node_guid(adapter),
		.port_guid = swib_port_guid(adapter),
		.partition_cap = cpu_to_be16(SWIB_PKEYS),
		.local_port_num = in_port,
	};

	return swib_reply(smp, &info, sizeof(info));
}

static u16 swib_guid_info(struct swib_adapter *adapter, struct ib_smp *smp)
{
	__be64 guid = swib_port_guid(adapter);

	return swib_reply(smp, &guid, sizeof(guid));
}

static u16 swib_switch_info(struct ib_smp *smp)
{
	const struct swib_switch_info *want = (void *)smp->data;
	struct swib_switch_info *info = &swib_switch.info;

	if (swib_is_set(smp)) {
		/* Writing a one clears this flag. */
		u8 changed = info->lifetime_state & ~want->lifetime_state &
			     SWITCH_INFO_PORT_STATE_CHANGE;

		info->lifetime_state =
			(want->lifetime_state & SWITCH_INFO_LIFETIME) | changed;
		info->linear_fdb_top = want->linear_fdb_top;
		info->default_port = want->default_port;
		info->default_multicast_primary_port =
			want->default_multicast_primary_port;
		info->default_multicast_other_port =
			want->default_multicast_other_port;
	}
	return swib_reply(smp, info, sizeof(*info));
}

static void swib_request_state(struct swib_adapter *adapter,
			       struct swib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = swib_port_state(port);

	if (state == IB_PORT_NOP || state == old || old == IB_PORT_DOWN)
		return;

	/* A link that is taken down trains again at once. */
	swib_set_port_state(port, state == IB_PORT_DOWN ? IB_PORT_INIT : state);
	if (state == IB_PORT_ACTIVE)
		swib_raise_event(adapter, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		swib_raise_event(adapter, IB_EVENT_PORT_ERR);
}

static void swib_set_port_info(struct swib_adapter *adapter,
			       struct swib_port *port,
			       const struct ib_port_info *want)
{
	struct ib_port_info *info = &port->info;
	const struct ib_port_info old = *info;

	info->gid_prefix = want->gid_prefix;
	info->lid = want->lid;
	info->sm_lid = want->sm_lid;
	info->clientrereg_resv_subnetto =
		want->clientrereg_resv_subnetto & PORT_INFO_SUBNET_TIMEOUT;

	/* These have no effect, but a manager sets them until they stick. */
	info->mkey_lease_period = want->mkey_lease_period;
	info->neighbormtu_mastersmsl = want->neighbormtu_mastersmsl;
	info->vlstallcnt_hoqlife = want->vlstallcnt_hoqlife;
	info->operationalvl_pei_peo_fpi_fpo =
		want->operationalvl_pei_peo_fpi_fpo;
	info->localphyerrors_overrunerrors = want->localphyerrors_overrunerrors;

	if (want->gid_prefix != old.gid_prefix)
		swib_raise_event(adapter, IB_EVENT_GID_CHANGE);
	if (want->lid != old.lid)
		swib_raise_event(adapter, IB_EVENT_LID_CHANGE);
	if (want->sm_lid != old.sm_lid)
		swib_raise_event(adapter, IB_EVENT_SM_CHANGE);
	if (want->clientrereg_resv_subnetto & PORT_INFO_REREGISTER)
		swib_raise_event(adapter, IB_EVENT_CLIENT_REREGISTER);

	swib_request_state(
		adapter, port,
		FIELD_GET(PORT_INFO_STATE, want->linkspeed_portstate));
}

static u16 swib_port_info(struct swib_adapter *adapter, u8 in_port,
			  struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod);
	struct ib_port_info info;
	struct swib_port *port;

	port = swib_find_port(adapter,
			      FIELD_GET(MODIFIER_PORT_INFO_PORT, modifier));
	if (!port)
		return STATUS_INVALID;

	if (swib_is_set(smp))
		swib_set_port_info(adapter, port, (void *)smp->data);
	info = port->info;
	info.local_port_num = in_port;
	return swib_reply(smp, &info, sizeof(info));
}

static u16 swib_pkey_table(struct swib_adapter *adapter, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod);
	struct swib_port *port;

	port = swib_find_port(adapter, FIELD_GET(MODIFIER_PKEY_PORT, modifier));
	if (!port || FIELD_GET(MODIFIER_PKEY_BLOCK, modifier))
		return STATUS_INVALID;

	if (swib_is_set(smp) &&
	    memcmp(port->pkeys, smp->data, sizeof(port->pkeys))) {
		memcpy(port->pkeys, smp->data, sizeof(port->pkeys));
		swib_raise_event(adapter, IB_EVENT_PKEY_CHANGE);
	}
	return swib_reply(smp, port->pkeys, sizeof(port->pkeys));
}

/* The modifier chooses a block of the table, as large as an SMP's data. */
static u16 swib_forwarding_table(struct ib_smp *smp, void *table, size_t size)
{
	u32 number = be32_to_cpu(smp->attr_mod);
	void *block;

	if (number >= size / IB_SMP_DATA_SIZE)
		return STATUS_INVALID;

	block = table + number * IB_SMP_DATA_SIZE;
	if (swib_is_set(smp))
		memcpy(block, smp->data, IB_SMP_DATA_SIZE);
	return swib_reply(smp, block, IB_SMP_DATA_SIZE);
}

static u16 swib_switch_attribute(struct ib_smp *smp)
{
	struct swib_switch *sw = &swib_switch;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_SWITCH_INFO:
		return swib_switch_info(smp);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return swib_forwarding_table(smp, sw->unicast_port,
					     sizeof(sw->unicast_port));
	case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
		return swib_forwarding_table(smp, sw->multicast_ports,
					     sizeof(sw->multicast_ports));
	default:
		return STATUS_UNSUPPORTED;
	}
}

static u16 swib_attribute(struct swib_adapter *adapter, u8 in_port,
			  struct ib_smp *smp)
{
	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		swib_describe_node(adapter, smp->data);
		return 0;
	case IB_SMP_ATTR_NODE_INFO:
		return swib_node_info(adapter, in_port, smp);
	case IB_SMP_ATTR_GUID_INFO:
		return swib_guid_info(adapter, smp);
	case IB_SMP_ATTR_PORT_INFO:
		return swib_port_info(adapter, in_port, smp);
	case IB_SMP_ATTR_PKEY_TABLE:
		return swib_pkey_table(adapter, smp);
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
	case IB_SMP_ATTR_VL_ARB_TABLE:
		return 0; /* With one lane there is nothing to keep. */
	default:
		return adapter ? STATUS_UNSUPPORTED :
				 swib_switch_attribute(smp);
	}
}

void swib_answer_smp(struct swib_adapter *adapter, u8 in_port,
		     struct ib_smp *smp)
{
	lockdep_assert_held(&swib_lock);
	smp->status = cpu_to_be16(swib_attribute(adapter, in_port, smp));
	smp->method = IB_MGMT_METHOD_GET_RESP;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status |= IB_SMP_DIRECTION;
}
