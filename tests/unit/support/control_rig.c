// SPDX-License-Identifier: MIT
#include "unit/support/control_rig.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ctl/client.h"

static struct error rig_error;

static void must(long status)
{
	if (status >= 0)
		return;
	fprintf(stderr, "# the rig failed: %s (%s)\n", rig_error.text, strerror(errno));
	abort();
}

static void hang_if_told(struct rig *rig)
{
	if (!rig->hang)
		return;
	sem_post(&rig->hanging);
	sem_wait(&rig->released);
	sem_post(&rig->released);
}

static struct json_object *mock_status(void *context)
{
	struct rig *rig = context;
	struct json_object *status = json_object_new_object();
	char *padding = calloc(1, rig->status_padding_bytes + 1);

	must(padding ? 0 : -1);
	memset(padding, 'x', rig->status_padding_bytes);
	json_object_object_add(status, "padding", json_object_new_string(padding));
	free(padding);
	return status;
}

static int mock_live_jobs(void *context, const struct spool_query *query, unsigned int flags,
			  struct dump *dump, struct error *error)
{
	struct rig *rig = context;

	hang_if_told(rig);
	if (rig->end_jobs_when_asked)
		return spool_store(rig->spool, rig->live, error);
	for (size_t i = 0; i < dump_stream_count(rig->live); i++)
		if (spool_query_matches(query, dump_header(rig->live, i)))
			must(dump_merge_stream(dump, rig->live, i, error));
	return 0;
}

static int mock_attach(void *context, uint32_t pid, struct error *error)
{
	struct rig *rig = context;

	rig->orders++;
	rig->attached_pid = pid;
	return 0;
}

static int mock_detach(void *context, uint32_t pid, struct error *error)
{
	struct rig *rig = context;

	rig->orders++;
	if (pid != rig->attached_pid)
		return error_set(error, -ESRCH, "%u is not attached", pid);
	rig->attached_pid = 0;
	return 0;
}

static int mock_reload(void *context, struct error *error)
{
	struct rig *rig = context;

	rig->orders++;
	hang_if_told(rig);
	return 0;
}

static void mock_stop(void *context)
{
	struct rig *rig = context;

	rig->orders++;
	sem_post(&rig->stopping);
}

void rig_open(struct rig *rig)
{
	*rig = (struct rig){ .directory = "/tmp/control.XXXXXX", .live = dump_new() };
	must(mkdtemp(rig->directory) ? chmod(rig->directory, 0755) : -1);
	snprintf(rig->socket, sizeof(rig->socket), "%s/run/control", rig->directory);
	snprintf(rig->spool, sizeof(rig->spool), "%s/spool", rig->directory);
	sem_init(&rig->hanging, 0, 0);
	sem_init(&rig->released, 0, 0);
	sem_init(&rig->stopping, 0, 0);
	must(spool_recover(rig->spool, "node", 0, &rig_error));
	must(control_open(rig->socket, rig->spool, &rig->control, &rig_error));
}

void rig_start(struct rig *rig)
{
	static const struct control_ops ops = {
		.status = mock_status,
		.live_jobs = mock_live_jobs,
		.attach = mock_attach,
		.detach = mock_detach,
		.reload = mock_reload,
		.follow_switch = mock_reload,
		.stop = mock_stop,
	};

	must(control_start(rig->control, &ops, rig, &rig_error));
}

void rig_release(struct rig *rig)
{
	sem_post(&rig->released);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	return remove(path);
}

void rig_close(struct rig *rig)
{
	rig_become(getuid());
	rig_release(rig);
	control_close(rig->control);
	dump_free(rig->live);
	nftw(rig->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void rig_add_job(struct rig *rig, const char *id, uint32_t uid, bool live)
{
	char stream_id[DUMP_STREAM_ID_SIZE] = "";
	Vernier__Snapshot snapshot = VERNIER__SNAPSHOT__INIT;
	Vernier__Header header = VERNIER__HEADER__INIT;
	Vernier__Job job = VERNIER__JOB__INIT;
	struct dump *dump = live ? rig->live : dump_new();

	snprintf(stream_id, sizeof(stream_id), "%s", id);
	job.id = (char *)id;
	job.uid = uid;
	header.job = &job;
	header.host = "node";
	header.sequence = 1;
	header.stream_id = (ProtobufCBinaryData){ sizeof(stream_id), (uint8_t *)stream_id };
	header.state = live ? VERNIER__STREAM_STATE__STREAM_STATE_RUNNING :
			      VERNIER__STREAM_STATE__STREAM_STATE_ENDED;
	snapshot.header = &header;
	must(dump_add(dump, &snapshot, &rig_error));
	if (live)
		return;
	must(spool_store(rig->spool, dump, &rig_error));
	dump_free(dump);
}

/* A stream's id is its job's, so the dump's order is the ids' own. */
const char *rig_read_jobs(struct rig *rig, struct spool_query query)
{
	struct dump *dump = dump_new();
	char *end = rig_error.text;

	*end = '\0';
	if (!client_read_jobs(rig->socket, &query, 0, dump, &rig_error))
		for (size_t i = 0; i < dump_stream_count(dump); i++)
			end += sprintf(end, "%s ", dump_header(dump, i)->job->id);
	dump_free(dump);
	return rig_error.text;
}

/* The C library's call would change every thread, the server's too. */
void rig_become(uid_t uid)
{
	must(syscall(SYS_setresuid, -1, getuid(), -1));
	must(syscall(SYS_setresuid, -1, uid, -1));
}

int rig_connect(const struct rig *rig)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	must(protocol_address(rig->socket, geteuid() == getuid(), &address, &rig_error));
	must(connect(fd, &address, sizeof(address)));
	return fd;
}

int rig_ask(const struct rig *rig, enum protocol_command command)
{
	struct protocol_request request = { .preamble = PROTOCOL_PREAMBLE, .command = command };
	int fd = rig_connect(rig);

	send(fd, &request, sizeof(request), MSG_NOSIGNAL);
	return fd;
}

int rig_reply(int fd)
{
	struct protocol_reply reply;
	ssize_t size = recv(fd, &reply, sizeof(reply), MSG_WAITALL);

	close(fd);
	return size == sizeof(reply) ? reply.status : RIG_SILENCE;
}
