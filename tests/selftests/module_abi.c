// SPDX-License-Identifier: MIT
/* What the module refuses, and what a reader that errs can do to it. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "daemon/source_module_session.h"
#include "selftests/support/module_link.h"

#define NOBODY 65534

static const struct config small = { .soft_roce = true, .ring_size_bytes = 4096 };

/* The harness defines a fixture's functions without declaring them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

FIXTURE(abi)
{
	struct module_session session;
	struct vernier_counts counts;
};

FIXTURE_SETUP(abi)
{
	ASSERT_EQ(0, module_session_open(&self->session, NULL));
}

FIXTURE_TEARDOWN(abi)
{
	module_session_close(&self->session);
}

static int start_with(struct module_session *session, uint32_t major, uint32_t switches,
		      uint32_t capacity)
{
	struct nl_msg *request = module_request_new(session, VERNIER_COMMAND_START, 0);

	nla_put_u32(request, VERNIER_ATTR_ABI_MAJOR, major);
	nla_put_u32(request, VERNIER_ATTR_SWITCHES, switches);
	nla_put_u32(request, VERNIER_ATTR_MESSAGE_CAPACITY, capacity);
	nla_put_u32(request, VERNIER_ATTR_EVENT_CAPACITY, 64);
	return module_request_send(session, request, NULL, NULL);
}

static int command_send(struct module_session *session, enum vernier_command command)
{
	return module_request_send(session, module_request_new(session, command, 0), NULL, NULL);
}

static int map_error(int fd, size_t bytes, int flags, off_t offset)
{
	return mmap(NULL, bytes, PROT_READ, flags, fd, offset) == MAP_FAILED ? errno : 0;
}

TEST_F(abi, bad_requests_are_refused)
{
	struct module_session *session = &self->session, stranger = *session;
	size_t bytes;

	EXPECT_EQ(-ENOTCONN, command_send(session, VERNIER_COMMAND_GET_COUNTS));
	EXPECT_EQ(ENOTCONN, map_error(session->fd, 4096, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, command_send(session, VERNIER_COMMAND_START));
	EXPECT_EQ(-EPROTONOSUPPORT, start_with(session, VERNIER_ABI_MAJOR + 1, 0, 64));
	EXPECT_EQ(-EINVAL, start_with(session, VERNIER_ABI_MAJOR, 1U << 31, 64));
	EXPECT_EQ(-EINVAL, start_with(session, VERNIER_ABI_MAJOR, 0, 0));
	EXPECT_EQ(-EINVAL, start_with(session, VERNIER_ABI_MAJOR, 0, 100));
	EXPECT_EQ(-EINVAL, start_with(session, VERNIER_ABI_MAJOR, 0, 1U << 25));
	EXPECT_EQ(-ENOMEM, start_with(session, VERNIER_ABI_MAJOR, 0, VERNIER_MAX_MESSAGE_CAPACITY));
	stranger.fd = STDOUT_FILENO;
	EXPECT_EQ(-EBADF, command_send(&stranger, VERNIER_COMMAND_GET_COUNTS));

	ASSERT_EQ(0, module_session_start(session, &small, 64, NULL));
	bytes = session->mapping_bytes;
	EXPECT_EQ(-EALREADY, start_with(session, VERNIER_ABI_MAJOR, 0, 64));
	EXPECT_EQ(EINVAL, map_error(session->fd, bytes + 4096, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, map_error(session->fd, bytes, MAP_SHARED, 4096));
	EXPECT_EQ(EINVAL, map_error(session->fd, bytes, MAP_PRIVATE, 0));
}

TEST_F(abi, a_pattern_that_the_kernel_would_misread_is_refused)
{
	struct config config = small;
	struct error error;

	ASSERT_EQ(0, vector_push(&config.exclude_devices, "rxe[^0]"));
	EXPECT_EQ(-EINVAL, module_session_start(&self->session, &config, 64, &error));
	EXPECT_NE(NULL, strstr(error.text, "\"rxe[^0]\""));
	vector_free(&config.exclude_devices);
}

TEST_F(abi, a_user_is_refused_whatever_the_mode_and_even_with_the_file)
{
	struct module_session *session = &self->session, second;

	ASSERT_EQ(0, module_session_start(session, &small, 64, NULL));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EACCES, module_session_open(&second, NULL));
	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, chmod(VERNIER_NODE, 0666));

	EXPECT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(-EPERM, module_session_open(&second, NULL));
	EXPECT_EQ(EPERM, map_error(session->fd, session->mapping_bytes, MAP_SHARED, 0));
	for (int command = VERNIER_COMMAND_START; command <= VERNIER_COMMAND_GET_HOOKS; command++)
		EXPECT_EQ(-EPERM, command_send(session, command));

	ASSERT_EQ(0, seteuid(0));
	ASSERT_EQ(0, chmod(VERNIER_NODE, 0600));
	EXPECT_EQ(0, map_error(session->fd, session->mapping_bytes, MAP_SHARED, 0));
}

TEST_F(abi, sessions_are_limited_and_come_back)
{
	int last = -1, fd, opened = 1;

	while ((fd = open(VERNIER_NODE, O_RDWR)) >= 0 && opened <= VERNIER_MAX_SESSIONS) {
		last = fd;
		opened++;
	}
	EXPECT_EQ(EBUSY, errno);
	EXPECT_EQ(VERNIER_MAX_SESSIONS, opened);
	close(last);
	EXPECT_LE(0, open(VERNIER_NODE, O_RDWR));
}

TEST_F(abi, a_full_event_ring_drops_and_counts)
{
	struct link link;

	ASSERT_EQ(0, module_session_start(&self->session, &small, 4, NULL));
	link_open(&link, IBV_QPT_RC);
	link_connect(&link, 0, true);
	link_close(&link);
	ASSERT_EQ(0, module_session_count(&self->session, &self->counts));
	EXPECT_EQ(10U, self->counts.events.made);
	EXPECT_EQ(6U, self->counts.events.ring_full);
	EXPECT_EQ(4U, vernier_ring_mark(&self->session.events));
}

TEST_F(abi, a_spoilt_mapping_costs_only_its_records)
{
	struct link link;

	ASSERT_EQ(0, module_session_start(&self->session, &small, 64, NULL));
	link_open(&link, IBV_QPT_RC);
	link_connect(&link, 0, true);
	memset(self->session.mapping, 0xa5, self->session.mapping_bytes);
	link_post(&link, IBV_WR_SEND, 100, true);
	EXPECT_EQ(IBV_WC_SUCCESS, link_wait(&link));
	link_close(&link);
	ASSERT_EQ(0, module_session_count(&self->session, &self->counts));
	EXPECT_EQ(2U, self->counts.messages.made);
	EXPECT_EQ(2U, self->counts.messages.ring_full);
	EXPECT_EQ(2U, self->counts.events.ring_full);
}

TEST_HARNESS_MAIN
