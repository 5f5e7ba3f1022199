// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "device.h"
#include "hooks.h"
#include "main.h"
#include "netlink.h"
#include "session.h"

static struct genl_family family;

static const struct nla_policy policy[VERNIER_ATTR_LIMIT] = {
	[VERNIER_ATTR_SESSION] = { .type = NLA_U32 },
	[VERNIER_ATTR_ABI_MAJOR] = { .type = NLA_U32 },
	[VERNIER_ATTR_SWITCHES] =
		NLA_POLICY_MASK(NLA_U32, VERNIER_SWITCH_SOFT_ROCE | VERNIER_SWITCH_KERNEL_USERS),
	[VERNIER_ATTR_MESSAGE_CAPACITY] = { .type = NLA_U32 },
	[VERNIER_ATTR_EVENT_CAPACITY] = { .type = NLA_U32 },
	[VERNIER_ATTR_DEVICE] = { .type = NLA_NUL_STRING, .len = VERNIER_MAX_PATTERN_LENGTH },
	[VERNIER_ATTR_EXCLUDE_DEVICE] = { .type = NLA_NUL_STRING,
					  .len = VERNIER_MAX_PATTERN_LENGTH },
	[VERNIER_ATTR_QP] = NLA_POLICY_EXACT_LEN(sizeof(struct vernier_qp_name)),
};

static bool capacity_valid(u32 capacity, u32 most)
{
	return is_power_of_2(capacity) && capacity >= VERNIER_MIN_CAPACITY && capacity <= most;
}

static int options_parse(struct genl_info *info, struct session_options *options)
{
	struct nlattr **attributes = info->attrs;

	if (GENL_REQ_ATTR_CHECK(info, VERNIER_ATTR_ABI_MAJOR) ||
	    GENL_REQ_ATTR_CHECK(info, VERNIER_ATTR_MESSAGE_CAPACITY) ||
	    GENL_REQ_ATTR_CHECK(info, VERNIER_ATTR_EVENT_CAPACITY))
		return -EINVAL;
	if (nla_get_u32(attributes[VERNIER_ATTR_ABI_MAJOR]) != VERNIER_ABI_MAJOR)
		return -EPROTONOSUPPORT;

	if (attributes[VERNIER_ATTR_SWITCHES])
		options->switches = nla_get_u32(attributes[VERNIER_ATTR_SWITCHES]);
	options->message_capacity = nla_get_u32(attributes[VERNIER_ATTR_MESSAGE_CAPACITY]);
	options->event_capacity = nla_get_u32(attributes[VERNIER_ATTR_EVENT_CAPACITY]);
	options->patterns = genlmsg_data(info->genlhdr);
	options->patterns_length = genlmsg_len(info->genlhdr);

	if (!capacity_valid(options->message_capacity, VERNIER_MAX_MESSAGE_CAPACITY) ||
	    !capacity_valid(options->event_capacity, VERNIER_MAX_EVENT_CAPACITY)) {
		GENL_SET_ERR_MSG(info, "a ring's capacity is out of range, or no power of two");
		return -EINVAL;
	}
	return 0;
}

static int command_start(struct session *session, struct genl_info *info, struct sk_buff *reply)
{
	struct session_options options = {};
	int error;

	error = options_parse(info, &options);
	if (error)
		return error;
	error = session_start(session, &options);
	if (error)
		return error;

	if (nla_put_u32(reply, VERNIER_ATTR_ABI_MAJOR, VERNIER_ABI_MAJOR) ||
	    nla_put_u32(reply, VERNIER_ATTR_ABI_MINOR, VERNIER_ABI_MINOR) ||
	    nla_put_u32(reply, VERNIER_ATTR_MESSAGE_RINGS, num_possible_cpus()) ||
	    nla_put_u32(reply, VERNIER_ATTR_MESSAGE_RING_BYTES, session->message_ring_bytes) ||
	    nla_put_u32(reply, VERNIER_ATTR_EVENT_RING_BYTES, session->event_ring_bytes))
		return -EMSGSIZE;
	return 0;
}

static int command_adopt(struct session *session, struct genl_info *info)
{
	const struct nlattr *attribute;
	int left;

	nlmsg_for_each_attr(attribute, info->nlhdr, GENL_HDRLEN, left) {
		const struct vernier_qp_name *name = nla_data(attribute);

		if (nla_type(attribute) != VERNIER_ATTR_QP)
			continue;
		if (name->reserved)
			return -EINVAL;
		rdma_devices_adopt(session, name);
		cond_resched();
	}
	return 0;
}

static int command_get_counts(struct session *session, struct sk_buff *reply)
{
	struct vernier_counts counts;

	session_count(session, &counts);
	return nla_put(reply, VERNIER_ATTR_COUNTS, sizeof(counts), &counts);
}

static int command_get_hooks(struct session *session, struct sk_buff *reply)
{
	struct hook_report report;
	unsigned int i;

	for (i = 0; hooks_report(session, i, &report); i++) {
		struct nlattr *nest = nla_nest_start(reply, VERNIER_ATTR_HOOK);

		if (!nest || nla_put_string(reply, VERNIER_HOOK_ATTR_NAME, report.name) ||
		    nla_put_string(reply, VERNIER_HOOK_ATTR_SEES, report.sees) ||
		    nla_put_u32(reply, VERNIER_HOOK_ATTR_STATE, report.state))
			return -EMSGSIZE;
		if (report.reason && nla_put_string(reply, VERNIER_HOOK_ATTR_REASON, report.reason))
			return -EMSGSIZE;
		if (report.error && nla_put_u32(reply, VERNIER_HOOK_ATTR_ERROR, -report.error))
			return -EMSGSIZE;
		nla_nest_end(reply, nest);
	}
	return 0;
}

static int command_run(struct session *session, struct genl_info *info, struct sk_buff *reply)
{
	u8 command = info->genlhdr->cmd;

	if (command == VERNIER_COMMAND_START)
		return session->started ? -EALREADY : command_start(session, info, reply);
	if (!session->started)
		return -ENOTCONN;
	if (command == VERNIER_COMMAND_ADOPT)
		return command_adopt(session, info);
	if (command == VERNIER_COMMAND_GET_COUNTS)
		return command_get_counts(session, reply);
	return command_get_hooks(session, reply);
}

static int command_answer(struct session *session, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	int error = -EMSGSIZE;
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	if (header) {
		mutex_lock(&control_mutex);
		error = command_run(session, info, reply);
		mutex_unlock(&control_mutex);
	}
	if (error || info->genlhdr->cmd == VERNIER_COMMAND_ADOPT) {
		nlmsg_free(reply);
		return error;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* This runs in the sender's context, so a session answers only to whoever holds its file. */
static int command_receive(struct sk_buff *request, struct genl_info *info)
{
	struct session *session;
	struct file *file;
	int error;

	if (GENL_REQ_ATTR_CHECK(info, VERNIER_ATTR_SESSION))
		return -EINVAL;
	file = fget(nla_get_u32(info->attrs[VERNIER_ATTR_SESSION]));
	if (!file)
		return -EBADF;
	session = session_of_file(file);
	error = session ? command_answer(session, info) : -EBADF;
	fput(file);
	return error;
}

static const struct genl_small_ops operations[] = {
	{ .cmd = VERNIER_COMMAND_START, .doit = command_receive, .flags = GENL_ADMIN_PERM },
	{ .cmd = VERNIER_COMMAND_ADOPT, .doit = command_receive, .flags = GENL_ADMIN_PERM },
	{ .cmd = VERNIER_COMMAND_GET_COUNTS, .doit = command_receive, .flags = GENL_ADMIN_PERM },
	{ .cmd = VERNIER_COMMAND_GET_HOOKS, .doit = command_receive, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family __ro_after_init = {
	.name = VERNIER_FAMILY,
	.version = VERNIER_ABI_MAJOR,
	.maxattr = VERNIER_ATTR_LIMIT - 1,
	.policy = policy,
	/* Arming waits for RCU, which must not hold up other families. */
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

int __init commands_init(void)
{
	return genl_register_family(&family);
}

void commands_exit(void)
{
	genl_unregister_family(&family);
}
