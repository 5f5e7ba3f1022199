// SPDX-License-Identifier: MIT
#include "daemon/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))
#define FIRST_UNPRIVILEGED_PORT 1024

static bool port_is_privileged(bool enabled, uint64_t port)
{
	return enabled && port && port < FIRST_UNPRIVILEGED_PORT;
}

uint64_t privileges_needed(const struct config *config)
{
	/* Users' processes and segments are read, their dumps given to them, and the module used. */
	uint64_t needed = BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_DAC_OVERRIDE) |
			  BIT(CAP_CHOWN) | BIT(CAP_FOWNER) | BIT(CAP_NET_ADMIN);

	/* A module's type information and a uprobe both take CAP_SYS_ADMIN. */
	if (config->bpf != CONFIG_OFF || config->processes != CONFIG_OFF || config->attach)
		needed |= BIT(CAP_BPF) | BIT(CAP_PERFMON) | BIT(CAP_SYS_ADMIN) |
			  BIT(CAP_SYS_RESOURCE);
	if (config->probes)
		needed |= BIT(CAP_NET_RAW) | BIT(CAP_IPC_LOCK);
	if (port_is_privileged(config->http, config->http_port) ||
	    port_is_privileged(config->metrics.enabled, config->metrics.port))
		needed |= BIT(CAP_NET_BIND_SERVICE);
	return needed;
}

int privileges_keep(uint64_t kept, struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	/* With no new privileges, not even root gets them back by running a program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capget, &header, sets))
		return error_system(error, -errno, "cannot read the capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= (uint32_t)(kept >> 32 * i);
		sets[i].effective &= sets[i].permitted;
		sets[i].inheritable = 0;
	}
	return syscall(SYS_capset, &header, sets) ?
		       error_system(error, -errno, "cannot drop capabilities") :
		       0;
}
