// SPDX-License-Identifier: GPL-2.0
/*
 * The performance management agent (IBA 16.1), of the adapters and of the
 * switch. A NULL adapter stands for the switch. It only answers Gets.
 */

#include "swib.h"

#define SWIB_PMA_CLASS_VERSION 1

static u16 swib_class_port_info(struct ib_pma_mad *mad)
{
	/* No capabilities, so that readers keep to the basic counters. */
	const struct ib_class_port_info info = {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = SWIB_PMA_CLASS_VERSION,
	};

	memcpy_and_pad(mad->data, sizeof(mad->data), &info, sizeof(info), 0);
	return 0;
}

static struct swib_port *swib_select_port(struct swib_adapter *adapter,
					  u8 number)
{
	if (adapter)
		return number == SWIB_ADAPTER_PORT ? &adapter->port : NULL;
	return number <= SWIB_ADAPTERS ? &swib_switch.ports[number] : NULL;
}

static u16 swib_port_counters(struct swib_adapter *adapter,
			      struct ib_pma_mad *mad)
{
	struct ib_pma_portcounters *counters = (void *)mad->data;
	u8 number = counters->port_select;
	const struct swib_port *port = swib_select_port(adapter, number);

	if (!port)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	memset(mad->data, 0, sizeof(mad->data));
	counters->port_select = number;
	/* Error counters stick at their maximum. */
	counters->symbol_error_counter =
		cpu_to_be16(min_t(u32, port->symbol_errors, U16_MAX));
	counters->link_downed_counter = min_t(u32, port->link_downed, U8_MAX);
	counters->port_xmit_packets = cpu_to_be32(port->packets_sent);
	counters->port_rcv_packets = cpu_to_be32(port->packets_received);
	return 0;
}

static u16 swib_pma_attribute(struct swib_adapter *adapter,
			      struct ib_pma_mad *mad)
{
	if (mad->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;

	switch (mad->mad_hdr.attr_id) {
	case IB_PMA_CLASS_PORT_INFO:
		return swib_class_port_info(mad);
	case IB_PMA_PORT_COUNTERS:
		return swib_port_counters(adapter, mad);
	default:
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
}

void swib_answer_pma(struct swib_adapter *adapter, struct ib_pma_mad *mad)
{
	lockdep_assert_held(&swib_lock);
	mad->mad_hdr.status = cpu_to_be16(swib_pma_attribute(adapter, mad));
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
}
