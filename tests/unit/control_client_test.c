// SPDX-License-Identifier: MIT
/* The client, against a server that misbehaves. */
#include <kselftest_harness.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "ctl/client.h"
#include "unit/support/control_rig.h"

struct script {
	struct protocol_reply reply;
	size_t reply_bytes; /* 0 for all of it */
	const char *text;
	bool with_live_jobs;
};

FIXTURE(client)
{
	struct rig rig;
	struct error error;
	int listener;
	struct script scripts[2]; /* one for each connection */
	pthread_t thread;
};

static int listen_on(const char *path)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	if (protocol_address(path, false, &address, NULL) || bind(fd, &address, sizeof(address)))
		return -1;
	return listen(fd, 8) ? -1 : fd;
}

FIXTURE_SETUP(client)
{
	rig_open(&self->rig);
	control_close(self->rig.control);
	self->rig.control = NULL;
	self->listener = listen_on(self->rig.socket);
	ASSERT_LE(0, self->listener);
}

FIXTURE_TEARDOWN(client)
{
	rig_close(&self->rig);
}

static void *play(void *argument)
{
	FIXTURE_DATA(client) *self = argument;
	struct protocol_request request;

	for (size_t i = 0; i < ARRAY_SIZE(self->scripts) && self->scripts[i].text; i++) {
		struct script script = self->scripts[i];
		int fd = accept(self->listener, NULL, NULL);

		script.reply.text_bytes = script.reply.text_bytes ?: strlen(script.text);
		recv(fd, &request, sizeof(request), MSG_WAITALL);
		send(fd, &script.reply, script.reply_bytes ?: sizeof(script.reply), MSG_NOSIGNAL);
		send(fd, script.text, strlen(script.text), MSG_NOSIGNAL);
		if (script.with_live_jobs)
			dump_write_fd(self->rig.live, fd, "socket", NULL);
		close(fd);
	}
	return NULL;
}

TEST_F(client, bad_replies_are_named)
{
	const struct {
		int status;
		const char *words;
		struct script script;
	} cases[] = {
		{ -EPROTO, "not Vernier's", { { { 1, 1 } }, 0, "" } },
		{ -EPROTONOSUPPORT, "version 9", { { { PROTOCOL_MAGIC, 9 } }, 8, "" } },
		{ -ECONNRESET, "hung up", { { PROTOCOL_PREAMBLE }, 12, "" } },
		{ -ECONNRESET, "hung up", { { PROTOCOL_PREAMBLE, .text_bytes = 9 }, 0, "{}" } },
		{ -EPROTO,
		  "the limit",
		  { { PROTOCOL_PREAMBLE, .text_bytes = UINT32_MAX }, 0, "" } },
		{ -EPROTO, "status 1", { { PROTOCOL_PREAMBLE, .status = 1 }, 0, "" } },
		{ -EPROTO, "JSON object", { { PROTOCOL_PREAMBLE }, 0, "[1]" } },
		{ -EIO, "100%s", { { PROTOCOL_PREAMBLE, .status = -EIO }, 0, "100%s" } },
	};
	struct json_object *status;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		self->scripts[0] = cases[i].script;
		pthread_create(&self->thread, NULL, play, self);
		EXPECT_EQ(cases[i].status, client_status(self->rig.socket, &status, &self->error));
		EXPECT_NE(NULL, strstr(self->error.text, cases[i].words));
		EXPECT_EQ(NULL, status);
		pthread_join(self->thread, NULL);
	}
}

TEST_F(client, a_busy_daemon_is_asked_again)
{
	self->scripts[0] = (struct script){ { PROTOCOL_PREAMBLE, -EBUSY, PROTOCOL_BUSY }, 0, "" };
	self->scripts[1] = (struct script){ { PROTOCOL_PREAMBLE }, 0, "" };
	pthread_create(&self->thread, NULL, play, self);
	EXPECT_EQ(0, client_reload(self->rig.socket, NULL));
	pthread_join(self->thread, NULL);
}

TEST_F(client, an_answer_cut_between_streams_is_a_failure)
{
	rig_add_job(&self->rig, "1", getuid(), true);
	self->scripts[0] =
		(struct script){ { PROTOCOL_PREAMBLE, .streams = 2 }, 0, self->rig.spool, true };
	pthread_create(&self->thread, NULL, play, self);
	EXPECT_STREQ("vernierd's answer broke off after 1 of 2 streams",
		     rig_read_jobs(&self->rig, (struct spool_query){ 0 }));
	pthread_join(self->thread, NULL);
}

TEST_F(client, a_silent_daemon_times_out)
{
	setenv("VERNIER_TIMEOUT", "1", 1);
	EXPECT_EQ(-ETIMEDOUT, client_reload(self->rig.socket, &self->error));
	EXPECT_NE(NULL, strstr(self->error.text, "did not answer within 1 s"));
	setenv("VERNIER_TIMEOUT", "soon", 1);
	EXPECT_EQ(-EINVAL, client_reload(self->rig.socket, NULL));
}

TEST_F(client, a_stranger_in_a_shared_directory_is_not_believed)
{
	char path[128];

	if (getuid())
		SKIP(return, "only root can act as other users");
	snprintf(path, sizeof(path), "%s/squatted", self->rig.directory);
	ASSERT_EQ(0, chmod(self->rig.directory, 01777));
	rig_become(RIG_USER);
	self->listener = listen_on(path);
	rig_become(0);
	EXPECT_EQ(-EPERM, client_reload(path, &self->error));
	EXPECT_NE(NULL, strstr(self->error.text, "uid 4001 listens there"));
	close(accept(self->listener, NULL, NULL));

	ASSERT_EQ(0, chown(self->rig.directory, RIG_USER, -1));
	self->scripts[0] = (struct script){ { PROTOCOL_PREAMBLE }, 0, "" };
	pthread_create(&self->thread, NULL, play, self);
	EXPECT_EQ(0, client_reload(path, NULL));
	pthread_join(self->thread, NULL);
}

TEST_HARNESS_MAIN
