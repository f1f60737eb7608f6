// SPDX-License-Identifier: GPL-2.0
/* Links, the switch, and the way of a packet through them */

#include "swib.h"

#define SWIB_LINK_LOCAL_PREFIX 0xfe80000000000000ULL
#define SWIB_SPEEDS (IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR)
#define SWIB_ONE_DATA_VL 1
#define SWIB_RESPONSE_TIME 16 /* 4.096 us << 16, about a quarter of a second */
#define SWIB_NO_ROUTE 0xff

DEFINE_SPINLOCK(swib_lock);
struct swib_switch swib_switch;
struct swib_adapter swib_adapters[SWIB_ADAPTERS];

/* A link that has trained waits in INIT for the subnet manager. */
static void swib_set_link(struct swib_port *port, bool up)
{
	swib_set_port_state(port, up ? IB_PORT_INIT : IB_PORT_DOWN);
	u8p_replace_bits(&port->info.portphysstate_linkdown,
			 up ? IB_PORT_PHYS_STATE_LINK_UP :
			      IB_PORT_PHYS_STATE_POLLING,
			 PORT_INFO_PHYS_STATE);
}

/* A 4X QDR port after power-on */
static void swib_init_port(struct swib_port *port)
{
	struct ib_port_info *info = &port->info;

	memset(port, 0, sizeof(*port));
	port->pkeys[0] = cpu_to_be16(IB_DEFAULT_PKEY_FULL);

	info->gid_prefix = cpu_to_be64(SWIB_LINK_LOCAL_PREFIX);
	info->guid_cap = 1;
	info->link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_enabled = info->link_width_supported;
	info->link_width_active = IB_WIDTH_4X;
	info->linkspeed_portstate =
		FIELD_PREP(PORT_INFO_SPEEDS_SUPPORTED, SWIB_SPEEDS);
	info->linkspeedactive_enabled =
		FIELD_PREP(PORT_INFO_SPEED, IB_SPEED_QDR) |
		FIELD_PREP(PORT_INFO_SPEEDS_ENABLED, SWIB_SPEEDS);
	info->portphysstate_linkdown =
		FIELD_PREP(PORT_INFO_DOWN_DEFAULT, IB_PORT_PHYS_STATE_POLLING);
	info->inittypereply_mtucap = FIELD_PREP(PORT_INFO_MTU_CAP, IB_MTU_2048);
	info->neighbormtu_mastersmsl =
		FIELD_PREP(PORT_INFO_NEIGHBOR_MTU, IB_MTU_2048);
	info->vlcap_inittype = FIELD_PREP(PORT_INFO_VL_CAP, SWIB_ONE_DATA_VL);
	info->operationalvl_pei_peo_fpi_fpo =
		FIELD_PREP(PORT_INFO_VLS, SWIB_ONE_DATA_VL);
	info->resv_resptimevalue = SWIB_RESPONSE_TIME;
	swib_set_link(port, false);
}

/* The adapter forgets all. Width and speed belong to the cable, and stay. */
void swib_reset_adapter_port(struct swib_adapter *adapter)
{
	const struct ib_port_info *far = &swib_far_end(adapter)->info;
	struct ib_port_info *info = &adapter->port.info;

	swib_init_port(&adapter->port);
	info->cap_mask = cpu_to_be32(IB_PORT_CLIENT_REG_SUP);
	info->link_width_active = far->link_width_active;
	info->linkspeedactive_enabled = far->linkspeedactive_enabled;
}

void swib_init_fabric(void)
{
	struct swib_switch *sw = &swib_switch;
	int i;

	sw->info.linear_fdb_cap = cpu_to_be16(SWIB_UNICAST_LIDS);
	sw->info.multicast_fdb_cap = cpu_to_be16(SWIB_MULTICAST_LIDS);
	memset(sw->unicast_port, SWIB_NO_ROUTE, sizeof(sw->unicast_port));
	for (i = 0; i < ARRAY_SIZE(sw->ports); i++)
		swib_init_port(&sw->ports[i]);
	swib_set_link(&sw->ports[0], true);
	swib_set_port_state(&sw->ports[0], IB_PORT_ACTIVE);

	for (i = 0; i < SWIB_ADAPTERS; i++) {
		struct swib_adapter *adapter = &swib_adapters[i];

		snprintf(adapter->name, sizeof(adapter->name), "swib%d", i);
		adapter->switch_port = i + 1;
		INIT_LIST_HEAD(&adapter->qps);
		init_waitqueue_head(&adapter->hang_ended);
	}
}

/* Call when the cable or the adapter has come or gone. */
void swib_update_link(struct swib_adapter *adapter)
{
	bool was_up = swib_port_state(&adapter->port) != IB_PORT_DOWN;
	bool up = adapter->ibdev && !adapter->cable_pulled;

	lockdep_assert_held(&swib_lock);
	if (up == was_up)
		return;

	swib_set_link(&adapter->port, up);
	swib_set_link(swib_far_end(adapter), up);
	/* There are no traps: the manager's next sweep finds this flag. */
	swib_switch.info.lifetime_state |= SWITCH_INFO_PORT_STATE_CHANGE;
	if (!up) {
		adapter->port.link_downed++;
		swib_far_end(adapter)->link_downed++;
		swib_raise_event(adapter, IB_EVENT_PORT_ERR);
	}
}

static bool swib_is_smp(const struct swib_packet *packet)
{
	return packet->dest_qpn == SWIB_SMI_QPN;
}

static bool swib_is_directed(const struct swib_packet *packet)
{
	return swib_is_smp(packet) &&
	       packet->data.mad.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool swib_is_gmp(const struct swib_packet *packet, u8 mgmt_class)
{
	return packet->dest_qpn == SWIB_GSI_QPN &&
	       packet->data.mad.mgmt_class == mgmt_class;
}

/* Two limited members of a partition cannot talk (IBA 10.9.3). */
static int swib_match_pkey(const struct swib_port *port, u16 pkey)
{
	u16 partition = pkey & ~SWIB_PKEY_FULL_MEMBER;
	int i;

	for (i = 0; partition && i < SWIB_PKEYS; i++) {
		u16 own = be16_to_cpu(port->pkeys[i]);

		if ((own & ~SWIB_PKEY_FULL_MEMBER) == partition &&
		    ((own | pkey) & SWIB_PKEY_FULL_MEMBER))
			return i;
	}
	return -ENOENT;
}

/* Subnet management works on any trained link, and knows no partitions. */
static void swib_enter_adapter(struct swib_adapter *adapter,
			       const struct swib_packet *packet)
{
	int pkey_index = 0;

	if (!swib_is_smp(packet)) {
		if (swib_port_state(&adapter->port) < IB_PORT_ARMED)
			return;
		pkey_index = swib_match_pkey(&adapter->port, packet->pkey);
		if (pkey_index < 0)
			return;
	}
	swib_receive(adapter, packet, pkey_index);
}

static void swib_leave_switch(u8 out_port, const struct swib_packet *packet)
{
	struct swib_adapter *adapter;

	if (out_port < 1 || out_port > SWIB_ADAPTERS)
		return;

	adapter = &swib_adapters[out_port - 1];
	if (swib_port_state(&adapter->port) == IB_PORT_DOWN)
		return;

	swib_far_end(adapter)->packets_sent++;
	adapter->port.packets_received++;
	swib_enter_adapter(adapter, packet);
}

/* IBA 14.2.2. The adapters' share of this is ib_core's work. */
static void swib_route_directed(u8 in_port, struct swib_packet *packet)
{
	struct ib_smp *smp = &packet->data.smp;

	if (!smp->hop_ptr || smp->hop_ptr >= IB_SMP_MAX_PATH_HOPS - 1)
		return;

	if (ib_get_smp_direction(smp)) {
		swib_leave_switch(smp->return_path[--smp->hop_ptr], packet);
		return;
	}

	smp->return_path[smp->hop_ptr] = in_port;
	if (smp->hop_ptr < smp->hop_cnt) {
		swib_leave_switch(smp->initial_path[++smp->hop_ptr], packet);
		return;
	}

	swib_answer_smp(NULL, in_port, smp);
	swib_leave_switch(in_port, packet);
}

static void swib_route_multicast(u8 in_port, const struct swib_packet *packet)
{
	u16 group = packet->dlid - SWIB_MULTICAST_LID_BASE;
	u16 members;
	u8 port;

	if (group >= SWIB_MULTICAST_LIDS)
		return;

	members = be16_to_cpu(swib_switch.multicast_ports[group]);
	for (port = 1; port <= SWIB_ADAPTERS; port++)
		if (port != in_port && (members & BIT(port)))
			swib_leave_switch(port, packet);
}

static void swib_answer_as_switch(u8 in_port, struct swib_packet *packet)
{
	if (swib_is_smp(packet))
		swib_answer_smp(NULL, in_port, &packet->data.smp);
	else if (swib_is_gmp(packet, IB_MGMT_CLASS_PERF_MGMT))
		swib_answer_pma(NULL, &packet->data.pma);
	else
		return;

	swap(packet->slid, packet->dlid);
	swap(packet->src_qpn, packet->dest_qpn);
	packet->pkey |= SWIB_PKEY_FULL_MEMBER;
	swib_leave_switch(in_port, packet);
}

static void swib_enter_switch(u8 in_port, struct swib_packet *packet)
{
	swib_switch.ports[in_port].packets_received++;

	if (swib_is_directed(packet))
		swib_route_directed(in_port, packet);
	else if (packet->dlid >= SWIB_MULTICAST_LID_BASE)
		swib_route_multicast(in_port, packet);
	else if (packet->dlid == be16_to_cpu(swib_switch.ports[0].info.lid))
		swib_answer_as_switch(in_port, packet);
	else if (packet->dlid < SWIB_UNICAST_LIDS)
		swib_leave_switch(swib_switch.unicast_port[packet->dlid],
				  packet);
}

/* Carries @packet to its receivers, or loses it. The switch may change it. */
void swib_transmit(struct swib_adapter *adapter, struct swib_packet *packet)
{
	lockdep_assert_held(&swib_lock);
	if (swib_port_state(&adapter->port) == IB_PORT_DOWN)
		return;
	if (adapter->drop_sa && swib_is_gmp(packet, IB_MGMT_CLASS_SUBN_ADM))
		return;

	if (packet->dlid == packet->slid && !swib_is_directed(packet)) {
		swib_enter_adapter(adapter, packet);
		return;
	}

	adapter->port.packets_sent++;
	swib_enter_switch(adapter->switch_port, packet);
}
