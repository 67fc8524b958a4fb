// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sets up a NIC's VF through the PF's driver, as `ip link set ... vf` does. This is the driver's
 * work and not the command's so that it is undone with the cell, even if the command was killed.
 */
#include "function.h"
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <cloister/vf-rate.h>

#define LINK_TRIES   200
#define LINK_WAIT_MS 50
#define NOT_REPORTED U32_MAX

/* The caller holds the RTNL, here and for all that takes an interface. */
static struct net_device *find_interface(struct pci_dev *physical)
{
	struct net_device *interface;
	struct net *net;

	for_each_net(net)
	{
		for_each_netdev(net, interface)
		{
			if (interface->dev.parent == &physical->dev &&
			    interface->netdev_ops->ndo_get_vf_config)
				return interface;
		}
	}
	return NULL;
}

static struct net_device *lock_interface(struct pci_dev *physical)
{
	struct net_device *interface;

	rtnl_lock();
	down_read(&net_rwsem);
	interface = find_interface(physical);
	up_read(&net_rwsem);
	return interface;
}

static int read_settings(struct net_device *interface, u32 vf, struct ifla_vf_info *settings)
{
	*settings = (struct ifla_vf_info){ .spoofchk = NOT_REPORTED };
	return interface->netdev_ops->ndo_get_vf_config(interface, (int)vf, settings);
}

#define SET(operation, ...) \
	(ops->operation ? ops->operation(interface, (int)to->vf, __VA_ARGS__) : -EOPNOTSUPP)

struct first_failure {
	int error;
	enum cloister_refusal step;
};

static void note(struct first_failure *first, enum cloister_refusal step, int error)
{
	if (!first->error)
		*first = (struct first_failure){ error, step };
}

/*
 * Changes only what differs, since drivers refuse even the default of what they lack. It goes on
 * after a refusal, so that a restore puts back all that it can.
 */
static int write_settings(struct net_device *interface, struct ifla_vf_info *to,
			  enum cloister_refusal *step)
{
	const struct net_device_ops *ops = interface->netdev_ops;
	struct first_failure first = {};
	struct ifla_vf_info from;
	int error = read_settings(interface, to->vf, &from);

	if (error)
		return error;
	note(&first, CLOISTER_REFUSAL_VF_MAC, SET(ndo_set_vf_mac, to->mac));
	if (from.vlan != to->vlan || from.qos != to->qos)
		note(&first, CLOISTER_REFUSAL_VF_VLAN,
		     SET(ndo_set_vf_vlan, to->vlan, to->qos, to->vlan_proto ?: htons(ETH_P_8021Q)));
	if (from.spoofchk != to->spoofchk)
		note(&first, CLOISTER_REFUSAL_VF_SPOOF_CHECK,
		     SET(ndo_set_vf_spoofchk, to->spoofchk));
	if (from.trusted != to->trusted) /* a trusted VF may take any address */
		note(&first, CLOISTER_REFUSAL_VF_SPOOF_CHECK, SET(ndo_set_vf_trust, to->trusted));
	if (from.max_tx_rate != to->max_tx_rate || from.min_tx_rate != to->min_tx_rate)
		note(&first, CLOISTER_REFUSAL_VF_RATE,
		     SET(ndo_set_vf_rate, (int)to->min_tx_rate, (int)to->max_tx_rate));
	*step = first.step;
	return first.error;
}

static bool address_is_taken(struct net_device *interface, const struct function *function)
{
	const struct cloister_function_claim *claim = &function->claim;
	struct ifla_vf_info other;

	for (int vf = 0; vf < pci_num_vf(function->named); vf++) {
		if (vf != claim->vf && !read_settings(interface, vf, &other) &&
		    other.vlan == claim->vlan && !memcmp(other.mac, claim->mac, ETH_ALEN))
			return true;
	}
	return !memcmp(interface->dev_addr, claim->mac, ETH_ALEN);
}

static int configure(struct net_device *interface, struct function *function,
		     enum cloister_refusal *step)
{
	const struct cloister_function_claim *claim = &function->claim;
	struct ifla_vf_info wanted = { .vf = claim->vf,
				       .vlan = claim->vlan,
				       .max_tx_rate = claim->rate };
	int error = read_settings(interface, claim->vf, &function->nic);

	if (error)
		return error;
	if (address_is_taken(interface, function))
		return -EADDRINUSE;
	function->nic.vf = claim->vf;
	function->nic_changed = true;
	memcpy(wanted.mac, claim->mac, ETH_ALEN);
	wanted.spoofchk = function->nic.spoofchk == NOT_REPORTED ? NOT_REPORTED : true;
	return write_settings(interface, &wanted, step);
}

/* A rate is set as a share of the link's, and enabling VFs takes the link down for a while. */
static void wait_for_link(struct pci_dev *physical)
{
	for (unsigned int tries = 0; tries < LINK_TRIES; tries++) {
		struct net_device *interface = lock_interface(physical);
		bool settled = !interface || netif_carrier_ok(interface);

		rtnl_unlock();
		if (settled || msleep_interruptible(LINK_WAIT_MS))
			return;
	}
}

int nic_configure(struct function *function, struct cloister_request *request)
{
	enum cloister_refusal step = CLOISTER_REFUSAL_VF_MAC;
	struct net_device *interface;
	int error;

	if (function->claim.rate)
		wait_for_link(function->named);
	interface = lock_interface(function->named);
	error = interface ? configure(interface, function, &step) : -EOPNOTSUPP;
	rtnl_unlock();
	return error ? refuse_function(request, step, function->claim.id, -error) : 0;
}

static int change_rate(struct function *function, struct cloister_request *request, u32 rate)
{
	struct net_device *interface = lock_interface(function->named);
	int error = -EOPNOTSUPP;

	if (interface && interface->netdev_ops->ndo_set_vf_rate)
		error = interface->netdev_ops->ndo_set_vf_rate(interface, (int)function->claim.vf,
							       0, (int)rate);
	rtnl_unlock();
	if (error)
		return refuse_function(request, CLOISTER_REFUSAL_VF_RATE, function->claim.id,
				       -error);
	function->claim.rate = rate;
	return 0;
}

/* A look must not wait for other cells' work. A destroy takes both locks before the functions go.
 */
int nic_serve_rate(struct cell *cell, struct cloister_vf_rate_request *vf, bool sets)
{
	struct function *function;
	struct mutex *lock = sets ? &pool_lock : &cell->state_lock;
	int error = cell_lock(cell, lock, &vf->request);

	if (error)
		return error;
	error = -ENODEV;
	list_for_each_entry(function, &cell->functions, link) {
		if (function->claim.slot != vf->slot || function->claim.use != CLOISTER_USE_NIC_VF)
			continue;
		error = sets && vf->rate != function->claim.rate
				? change_rate(function, &vf->request, vf->rate)
				: 0;
		vf->rate = function->claim.rate;
	}
	mutex_unlock(lock);
	return error;
}

void nic_restore(struct function *function)
{
	struct net_device *interface;
	enum cloister_refusal step;

	if (!function->nic_changed)
		return;
	interface = lock_interface(function->named);
	if (interface && write_settings(interface, &function->nic, &step))
		pci_warn(function->device, "cannot give it all of its earlier settings back\n");
	rtnl_unlock();
}
