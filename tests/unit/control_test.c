// SPDX-License-Identifier: MIT
/* The control socket's server, through the real client and through raw connections. */
#include <glob.h>
#include <kselftest_harness.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "ctl/client.h"
#include "unit/support/control_rig.h"

#define FLOOD 1000
#define SERVERS 2 /* each has a thread, and a descriptor to wake it */

#define NEED_ROOT()   \
	if (getuid()) \
	SKIP(return, "only root can act as other users")

FIXTURE(control)
{
	struct rig rig;
	struct error error;
};

FIXTURE_SETUP(control)
{
	umask(077);
	rig_open(&self->rig);
}

FIXTURE_TEARDOWN(control)
{
	rig_close(&self->rig);
}

static int status_call(const struct rig *rig)
{
	struct json_object *status;
	int code = client_status(rig->socket, &status, NULL);

	json_object_put(status);
	return code;
}

static size_t count_matches(const char *pattern)
{
	glob_t found;
	size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

TEST_F(control, one_daemon_holds_the_socket)
{
	struct control *second;
	char lock[128];

	EXPECT_EQ(-EADDRINUSE, control_open(self->rig.socket, "/", &second, &self->error));
	EXPECT_NE(NULL, strstr(self->error.text, "already running"));
	snprintf(lock, sizeof(lock), "%s.lock", self->rig.socket);
	ASSERT_EQ(0, unlink(lock));
	EXPECT_EQ(-EADDRINUSE, control_open(self->rig.socket, "/", &second, &self->error));
	rig_start(&self->rig);
	EXPECT_EQ(0, status_call(&self->rig));
}

TEST_F(control, only_a_dead_socket_is_replaced)
{
	struct rig *rig = &self->rig;
	char long_path[200] = "";

	control_close(rig->control);
	EXPECT_EQ(-1, access(rig->socket, F_OK));
	ASSERT_EQ(0, mknod(rig->socket, S_IFREG | 0600, 0));
	EXPECT_EQ(-EEXIST, control_open(rig->socket, rig->spool, &rig->control, NULL));
	ASSERT_EQ(0, unlink(rig->socket));
	memset(long_path, '/', sizeof(long_path) - 1);
	EXPECT_EQ(-EINVAL, control_open(long_path, rig->spool, &rig->control, NULL));

	ASSERT_EQ(0, mknod(rig->socket, S_IFSOCK | 0600, 0));
	EXPECT_EQ(-ECONNREFUSED, status_call(rig));
	ASSERT_EQ(0, control_open(rig->socket, rig->spool, &rig->control, NULL));
	rig_start(rig);
	EXPECT_EQ(0, status_call(rig));
}

TEST_F(control, an_early_client_waits)
{
	int fd = rig_ask(&self->rig, PROTOCOL_STATUS);

	rig_start(&self->rig);
	EXPECT_EQ(0, rig_reply(fd));
}

TEST_F(control, orders_and_their_errors_pass)
{
	rig_start(&self->rig);
	EXPECT_EQ(0, client_attach(self->rig.socket, 77, NULL));
	EXPECT_EQ(77, (unsigned int)self->rig.attached_pid);
	EXPECT_EQ(-ESRCH, client_detach(self->rig.socket, 78, &self->error));
	EXPECT_STREQ("78 is not attached", self->error.text);
	EXPECT_EQ(0, client_detach(self->rig.socket, 77, NULL));
	EXPECT_EQ(0, client_reload(self->rig.socket, NULL));
	EXPECT_EQ(4, (unsigned int)self->rig.orders);
}

TEST_F(control, a_user_gives_no_orders)
{
	NEED_ROOT();
	rig_start(&self->rig);
	rig_become(RIG_USER);
	EXPECT_EQ(0, status_call(&self->rig));
	EXPECT_EQ(-EPERM, client_attach(self->rig.socket, 1, NULL));
	EXPECT_EQ(-EPERM, client_detach(self->rig.socket, 1, NULL));
	EXPECT_EQ(-EPERM, client_reload(self->rig.socket, NULL));
	EXPECT_EQ(-EPERM, client_stop(self->rig.socket, NULL));
	EXPECT_EQ(-EPERM, client_follow_switch(self->rig.socket, NULL));
	EXPECT_EQ(0, (unsigned int)self->rig.orders);
}

TEST_F(control, a_user_sees_only_their_jobs)
{
	struct spool_query as_other = { .own_only = true, .uid = RIG_OTHER_USER };
	struct rig *rig = &self->rig;

	NEED_ROOT();
	rig_add_job(rig, "1", RIG_USER, true);
	rig_add_job(rig, "2", RIG_USER, false);
	rig_add_job(rig, "3", RIG_OTHER_USER, true);
	rig_add_job(rig, "4", RIG_OTHER_USER, false);
	rig_start(rig);
	EXPECT_STREQ("1 2 3 4 ", rig_read_jobs(rig, (struct spool_query){ 0 }));
	EXPECT_STREQ("3 4 ", rig_read_jobs(rig, as_other));

	rig_become(RIG_USER);
	EXPECT_STREQ("1 2 ", rig_read_jobs(rig, (struct spool_query){ 0 }));
	EXPECT_STREQ("2 ", rig_read_jobs(rig, (struct spool_query){ .job = "2" }));
	EXPECT_STREQ("", rig_read_jobs(rig, (struct spool_query){ .job = "3" }));
	EXPECT_STREQ("", rig_read_jobs(rig, (struct spool_query){ .job = "4" }));
	EXPECT_STREQ("", rig_read_jobs(rig, (struct spool_query){ .job = "5" }));
	EXPECT_STREQ("", rig_read_jobs(rig, as_other));
}

TEST_F(control, a_job_that_is_just_ending_is_found)
{
	rig_add_job(&self->rig, "1", getuid(), true);
	self->rig.end_jobs_when_asked = true;
	rig_start(&self->rig);
	EXPECT_STREQ("1 ", rig_read_jobs(&self->rig, (struct spool_query){ 0 }));
}

TEST_F(control, a_damaged_file_hides_no_other)
{
	struct dump *strict = dump_new(), *salvaged = dump_new();
	struct spool_query all = { 0 };
	struct rig *rig = &self->rig;
	char pattern[128];
	glob_t found;

	rig_add_job(rig, "1", getuid(), true);
	rig_add_job(rig, "2", getuid(), false);
	rig_add_job(rig, "3", getuid(), false);
	snprintf(pattern, sizeof(pattern), "%s/2/*" DUMP_SUFFIX, rig->spool);
	ASSERT_EQ(0, glob(pattern, 0, NULL, &found));
	ASSERT_EQ(0, truncate(found.gl_pathv[0], 20));
	rig_start(rig);

	EXPECT_EQ(-EBADMSG, client_read_jobs(rig->socket, &all, 0, strict, NULL));
	EXPECT_EQ(0, client_read_jobs(rig->socket, &all, DUMP_SALVAGE | DUMP_HEADERS_ONLY, salvaged,
				      NULL));
	EXPECT_EQ(2, dump_stream_count(salvaged));
	ASSERT_EQ(1, dump_damage_count(salvaged));
	EXPECT_NE(NULL, strstr(dump_damage(salvaged, 0), found.gl_pathv[0]));
	globfree(&found);
	dump_free(strict);
	dump_free(salvaged);
}

TEST_F(control, a_lost_spool_hides_no_live_job)
{
	struct dump *dump = dump_new();
	struct spool_query all = { 0 };

	rig_add_job(&self->rig, "1", getuid(), true);
	ASSERT_EQ(0, rmdir(self->rig.spool));
	rig_start(&self->rig);
	EXPECT_EQ(-ENOENT, client_read_jobs(self->rig.socket, &all, 0, dump, NULL));
	EXPECT_EQ(0, client_read_jobs(self->rig.socket, &all, DUMP_SALVAGE, dump, NULL));
	EXPECT_EQ(1, dump_stream_count(dump));
	EXPECT_EQ(1, dump_damage_count(dump));
	dump_free(dump);
}

TEST_F(control, bad_requests_are_refused)
{
	struct {
		int status;
		size_t size; /* 0 for all of it */
		struct protocol_request request;
	} cases[] = {
		{ -EINVAL, 0, { PROTOCOL_PREAMBLE, PROTOCOL_JOBS } },
		{ -EPROTO, 8, { { 0x20544547, PROTOCOL_VERSION } } },
		{ -EPROTONOSUPPORT, 8, { { PROTOCOL_MAGIC, PROTOCOL_VERSION + 1 } } },
		{ -EOPNOTSUPP, 0, { PROTOCOL_PREAMBLE, 0 } },
		{ -EOPNOTSUPP, 0, { PROTOCOL_PREAMBLE, PROTOCOL_FOLLOW_SWITCH + 1 } },
		{ -EINVAL, 0, { PROTOCOL_PREAMBLE, PROTOCOL_STATUS, .flags = 4 } },
		{ -EINVAL, 0, { PROTOCOL_PREAMBLE, PROTOCOL_ATTACH, .pid = 0 } },
		{ -EINVAL, 0, { PROTOCOL_PREAMBLE, PROTOCOL_DETACH, .pid = UINT32_MAX } },
	};

	memset(cases[0].request.job, 'j', PROTOCOL_JOB_SIZE);
	rig_start(&self->rig);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = rig_connect(&self->rig);

		send(fd, &cases[i].request, cases[i].size ?: sizeof(cases[i].request), 0);
		EXPECT_EQ(cases[i].status, rig_reply(fd));
	}
	EXPECT_EQ(0, (unsigned int)self->rig.orders);
}

TEST_F(control, a_request_may_come_in_pieces)
{
	struct protocol_request request = { PROTOCOL_PREAMBLE, PROTOCOL_RELOAD };
	int fd = rig_connect(&self->rig);

	rig_start(&self->rig);
	for (size_t i = 0; i < sizeof(request); i++) {
		ASSERT_EQ(1, send(fd, (char *)&request + i, 1, 0));
		if (i % 50 == 3)
			EXPECT_EQ(0, status_call(&self->rig));
	}
	EXPECT_EQ(0, rig_reply(fd));
}

TEST_F(control, silence_and_slow_reading_are_cut_off)
{
	struct pollfd deaf = { .events = POLLRDHUP };

	control_set_timeouts(self->rig.control,
			     (struct control_timeouts){ 200 * NS_PER_MS, 200 * NS_PER_MS });
	self->rig.status_padding_bytes = 2 << 20;
	deaf.fd = rig_ask(&self->rig, PROTOCOL_STATUS);
	rig_start(&self->rig);
	EXPECT_EQ(-ETIMEDOUT, rig_reply(rig_connect(&self->rig)));
	EXPECT_EQ(1, poll(&deaf, 1, -1));
}

/* Opens FLOOD connections from @users uids in turn, or with 0 as the caller. */
static void flood(struct rig *rig, unsigned int users, bool silent)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	for (unsigned int i = 0; i < FLOOD; i++) {
		if (users)
			rig_become(RIG_USER + i % users);
		silent ? rig_connect(rig) : rig_ask(rig, PROTOCOL_JOBS);
	}
	rig_become(getuid());
}

TEST_F(control, silent_connections_give_way)
{
	size_t before = count_matches("/proc/self/fd/*") + SERVERS;

	control_set_timeouts(self->rig.control, (struct control_timeouts){ 3600 * NS_PER_SECOND,
									   3600 * NS_PER_SECOND });
	rig_start(&self->rig);
	flood(&self->rig, 0, true);
	EXPECT_EQ(0, status_call(&self->rig));
	EXPECT_GE(before + FLOOD + 32, count_matches("/proc/self/fd/*"));
}

TEST_F(control, one_user_crowds_out_no_other)
{
	NEED_ROOT();
	self->rig.hang = true;
	rig_start(&self->rig);
	flood(&self->rig, 1, false);
	rig_become(RIG_OTHER_USER);
	EXPECT_EQ(0, rig_reply(rig_ask(&self->rig, PROTOCOL_STATUS)));
	rig_become(RIG_USER);
	EXPECT_EQ(-EBUSY, rig_reply(rig_ask(&self->rig, PROTOCOL_STATUS)));
}

TEST_F(control, users_do_not_lock_root_out)
{
	size_t before = count_matches("/proc/self/fd/*") + SERVERS;

	NEED_ROOT();
	self->rig.hang = true;
	rig_start(&self->rig);
	flood(&self->rig, 100, false);
	EXPECT_EQ(0, rig_reply(rig_ask(&self->rig, PROTOCOL_STATUS)));
	/* This thread, two servers, four hung workers, and perhaps still root's. */
	EXPECT_GE(8, count_matches("/proc/self/task/*"));
	EXPECT_GE(before + FLOOD + 33, count_matches("/proc/self/fd/*"));
}

/* A loopback connection with unsent data, whose close waits until *@far_end is closed. */
static int lingering_socket(int *far_end)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct linger linger = { .l_onoff = 1, .l_linger = 60 };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	static char filler[65536];

	*far_end = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(*far_end, &address, size) || listen(*far_end, 1) ||
	    getsockname(*far_end, &address, &size) || connect(fd, &address, size))
		return -1;
	while (send(fd, filler, sizeof(filler), MSG_DONTWAIT) > 0)
		;
	return setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)) ? -1 : fd;
}

TEST_F(control, a_descriptor_that_is_slow_to_close_holds_up_no_administrator)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} rights = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ "V", 1 },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = sizeof(rights) };
	struct pollfd user = { .events = POLLIN };
	int far_end, slow;

	NEED_ROOT();
	slow = lingering_socket(&far_end);
	ASSERT_LE(0, slow);
	memcpy(CMSG_DATA(&rights.header), &slow, sizeof(slow));
	rig_become(RIG_USER);
	ASSERT_EQ(1, sendmsg(rig_connect(&self->rig), &message, 0));
	user.fd = rig_ask(&self->rig, PROTOCOL_STATUS);
	close(slow);
	rig_become(0);
	rig_start(&self->rig);
	EXPECT_EQ(0, poll(&user, 1, 200));
	EXPECT_EQ(0, status_call(&self->rig));
	control_close(self->rig.control);
	self->rig.control = NULL;
	EXPECT_EQ(0, poll(&user, 1, 0));
}

TEST_F(control, stop_passes_hung_workers_and_is_answered_last)
{
	struct pollfd stop = { .events = POLLIN };
	struct rig *rig = &self->rig;
	int waiting;

	rig->hang = true;
	rig_start(rig);
	for (int i = 0; i < 4; i++) {
		rig_ask(rig, PROTOCOL_RELOAD);
		sem_wait(&rig->hanging);
	}
	waiting = rig_ask(rig, PROTOCOL_STATUS);
	stop.fd = rig_ask(rig, PROTOCOL_STOP);
	sem_wait(&rig->stopping);
	EXPECT_EQ(0, poll(&stop, 1, 50));

	rig_release(rig);
	control_close(rig->control);
	rig->control = NULL;
	EXPECT_EQ(0, rig_reply(stop.fd));
	close(waiting);
}

TEST_F(control, a_stop_that_lost_dumps_says_so)
{
	int fd = rig_ask(&self->rig, PROTOCOL_STOP);

	rig_start(&self->rig);
	sem_wait(&self->rig.stopping);
	control_fail_stop(self->rig.control, &(struct error){ "a dump is lost" });
	control_close(self->rig.control);
	self->rig.control = NULL;
	EXPECT_EQ(-EIO, rig_reply(fd));
}

TEST_F(control, nothing_is_done_for_a_client_that_left_the_queue)
{
	struct rig *rig = &self->rig;

	rig->hang = true;
	rig_start(rig);
	for (int i = 0; i < 4; i++) {
		rig_ask(rig, PROTOCOL_JOBS);
		sem_wait(&rig->hanging);
	}
	close(rig_ask(rig, PROTOCOL_RELOAD));
	rig_release(rig);
	EXPECT_EQ(0, status_call(rig));
	EXPECT_EQ(0, (unsigned int)rig->orders);
}

/* Of the other threads: getrusage() counts all, and this one. */
static long server_wakeups(void)
{
	struct rusage all, own;

	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	return all.ru_nvcsw - own.ru_nvcsw;
}

TEST_F(control, an_idle_server_sleeps)
{
	int fd = rig_ask(&self->rig, PROTOCOL_STATUS);
	char answer[256];
	long before;

	control_set_timeouts(self->rig.control,
			     (struct control_timeouts){ 100 * NS_PER_MS, 100 * NS_PER_MS });
	rig_start(&self->rig);
	/* The connection ends once its worker is gone. */
	while (read(fd, answer, sizeof(answer)) > 0)
		;
	before = server_wakeups();
	usleep(1500000);
	/* The two servers may not have been asleep yet. */
	EXPECT_GE(before + 2, server_wakeups());
}

TEST_HARNESS_MAIN
