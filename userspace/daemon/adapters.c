// SPDX-License-Identifier: MIT
/* The sampling thread, and its list of devices. */
#include "daemon/adapters.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/adapters_parts.h"
#include "core/attribute.h"
#include "core/thread.h"

#define CLOSE_TIMEOUT_NS (2 * NS_PER_SECOND)
#define ABSENT_DEVICES_MAX 64
/* Each queue pair listed is a command to the firmware, which the jobs need too. */
#define LONG_LIST 256
#define LONG_LIST_REST_FACTOR 19

struct adapters {
	pthread_t thread;
	int fd;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	const struct config *config; /* NULL once closed */
	unsigned int users; /* the caller and the thread: the last to leave frees */
	unsigned int requested;
	VECTOR(struct adapter_sample *) finished;

	/* The thread's own. */
	char *class_directory;
	bool with_counters;
	VECTOR(struct adapter) devices;
	struct nl_sock *socket; /* during a sample, once needed */
	uint64_t next_listing_ns;
};

static bool device_wanted(struct adapters *adapters, const char *name)
{
	bool wanted;

	pthread_mutex_lock(&adapters->lock);
	wanted = adapters->config && config_wants_device(adapters->config, name);
	pthread_mutex_unlock(&adapters->lock);
	return wanted;
}

static struct adapter *device_find(struct adapters *adapters, const char *name)
{
	vector_for_each(device, &adapters->devices)
		if (!strcmp(device->name, name))
			return device;
	return NULL;
}

static int device_note(struct adapters *adapters, const struct dirent *entry)
{
	struct adapter added = { .inode = entry->d_ino, .present = true }, *device;

	attribute_copy(added.name, sizeof(added.name), entry->d_name, SIZE_MAX);
	device = device_find(adapters, added.name);
	if (device) {
		if (device->inode != added.inode)
			adapter_release(device);
		device->inode = added.inode;
		device->present = true;
		return 0;
	}
	if (asprintf(&added.directory, "%s/%s", adapters->class_directory, entry->d_name) < 0)
		return -ENOMEM;
	if (!vector_push(&adapters->devices, added))
		return 0;
	free(added.directory);
	return -ENOMEM;
}

static void devices_drop_absent(struct adapters *adapters)
{
	size_t absent = 0;

	for (size_t i = adapters->devices.count; i--;) {
		struct adapter *device = &adapters->devices.items[i];

		if (device->present)
			continue;
		adapter_release(device);
		if (++absent > ABSENT_DEVICES_MAX) {
			adapter_free(device);
			vector_remove(&adapters->devices, i);
		}
	}
}

static int devices_scan(struct adapters *adapters)
{
	DIR *directory = opendir(adapters->class_directory);
	struct dirent *entry;
	int status = 0;

	if (!directory && errno != ENOENT)
		return -errno;
	vector_for_each(device, &adapters->devices)
		device->present = false;
	while (directory && !status && (entry = readdir(directory)))
		if (entry->d_name[0] != '.' && device_wanted(adapters, entry->d_name))
			status = device_note(adapters, entry);
	if (directory)
		closedir(directory);
	devices_drop_absent(adapters);
	return status;
}

static int visit_device(void *context, nldev_fields fields)
{
	char name[VERNIER_DEVICE_NAME_SIZE];
	struct adapter *device;

	nldev_text(fields, RDMA_NLDEV_ATTR_DEV_NAME, name, sizeof(name));
	device = device_find(context, name);
	if (device && device->present) {
		device->index = nldev_number(fields, RDMA_NLDEV_ATTR_DEV_INDEX);
		device->index_known = true;
	}
	return 0;
}

/* Make ready to ask RDMA netlink about @device. */
static int netlink_reach(struct adapters *adapters, const struct adapter *device)
{
	struct nldev_request request = {
		.command = RDMA_NLDEV_CMD_GET,
		.visit = visit_device,
		.context = adapters,
	};
	int status = adapters->socket ? 0 : nldev_open(&adapters->socket);

	if (!status && !device->index_known)
		status = nldev_ask(adapters->socket, &request);
	return status ?: device->index_known ? 0 : -ENODEV;
}

static void netlink_leave(struct adapters *adapters)
{
	nldev_close(adapters->socket);
	adapters->socket = NULL;
}

static void sample_ports(struct adapters *adapters, struct adapter_sample *sample)
{
	vector_for_each(device, &adapters->devices) {
		int status;

		if (!device->present)
			continue;
		status = adapter_read_ports(device, adapters->with_counters, sample);
		if (status) {
			sample->parts &= ~SAMPLE_PORTS;
			error_system(&sample->problem, status, "%s/ports", device->directory);
		}
		/* Few drivers have these, and the ports are whole without them. */
		if (adapters->with_counters && device->has_queue_pairs &&
		    (netlink_reach(adapters, device) ||
		     adapter_read_bound(device, adapters->socket, sample)))
			netlink_leave(adapters);
	}
}

static void sample_queue_pairs(struct adapters *adapters, struct adapter_sample *sample)
{
	uint64_t started_ns = clock_ns(CLOCK_MONOTONIC), ended_ns;

	vector_for_each(device, &adapters->devices) {
		int status;

		if (!device->present)
			continue;
		status = netlink_reach(adapters, device) ?:
				 adapter_list_queue_pairs(device, adapters->socket, sample);
		if (!status)
			continue;
		sample->parts &= ~SAMPLE_QUEUE_PAIRS;
		if (status == -EAGAIN) {
			error_set(&sample->problem, status,
				  "%s: queue pairs were destroyed faster than they could be listed",
				  device->name);
			continue;
		}
		error_system(&sample->problem, status,
			     "%s: cannot list queue pairs by RDMA netlink", device->name);
		device->index_known = false;
		netlink_leave(adapters);
	}
	ended_ns = clock_ns(CLOCK_MONOTONIC);
	if (sample->queue_pairs.count > LONG_LIST)
		adapters->next_listing_ns =
			ended_ns + (ended_ns - started_ns) * LONG_LIST_REST_FACTOR;
}

static struct adapter_sample *sample_make(struct adapters *adapters, unsigned int parts)
{
	struct adapter_sample *sample = calloc(1, sizeof(*sample));
	int status;

	if (!sample)
		return NULL;
	sample->started_ns = clock_ns(CLOCK_MONOTONIC);
	status = devices_scan(adapters);
	if (status) {
		error_system(&sample->problem, status, "%s", adapters->class_directory);
		return sample;
	}
	sample->parts = parts;
	if (parts & SAMPLE_QUEUE_PAIRS)
		sample_queue_pairs(adapters, sample);
	if (parts & SAMPLE_PORTS)
		sample_ports(adapters, sample);
	netlink_leave(adapters);
	return sample;
}

void adapter_sample_free(struct adapter_sample *sample)
{
	if (!sample)
		return;
	vector_for_each(port, &sample->ports) {
		vector_free(&port->gids);
		vector_free(&port->counters);
	}
	vector_for_each(set, &sample->bound) {
		vector_free(&set->qp_numbers);
		vector_free(&set->counters);
	}
	vector_free(&sample->ports);
	vector_free(&sample->queue_pairs);
	vector_free(&sample->bound);
	free(sample);
}

static void adapters_free(struct adapters *adapters)
{
	vector_for_each(sample, &adapters->finished)
		adapter_sample_free(*sample);
	vector_for_each(device, &adapters->devices)
		adapter_free(device);
	vector_free(&adapters->finished);
	vector_free(&adapters->devices);
	if (adapters->fd >= 0)
		close(adapters->fd);
	free(adapters->class_directory);
	free(adapters);
}

static void adapters_leave(struct adapters *adapters)
{
	bool last;

	pthread_mutex_lock(&adapters->lock);
	last = !--adapters->users;
	pthread_mutex_unlock(&adapters->lock);
	if (last)
		adapters_free(adapters);
}

/* Wait for parts that are asked for and due, and take them off the list. 0 once closed. */
static unsigned int requests_await(struct adapters *adapters)
{
	struct timespec due = { adapters->next_listing_ns / NS_PER_SECOND,
				adapters->next_listing_ns % NS_PER_SECOND };
	unsigned int parts = 0;

	pthread_mutex_lock(&adapters->lock);
	while (adapters->config) {
		parts = adapters->requested;
		if (clock_ns(CLOCK_MONOTONIC) < adapters->next_listing_ns)
			parts &= ~SAMPLE_QUEUE_PAIRS;
		if (parts)
			break;
		if (adapters->requested)
			pthread_cond_timedwait(&adapters->wake, &adapters->lock, &due);
		else
			pthread_cond_wait(&adapters->wake, &adapters->lock);
	}
	adapters->requested &= ~parts;
	pthread_mutex_unlock(&adapters->lock);
	return parts;
}

static void *adapters_run(void *context)
{
	struct adapters *adapters = context;
	unsigned int parts;

	while ((parts = requests_await(adapters))) {
		struct adapter_sample *sample = sample_make(adapters, parts);

		pthread_mutex_lock(&adapters->lock);
		if (sample && !vector_push(&adapters->finished, sample))
			eventfd_write(adapters->fd, 1);
		else
			adapter_sample_free(sample);
		pthread_mutex_unlock(&adapters->lock);
	}
	adapters_leave(adapters);
	return NULL;
}

int adapters_open(const struct config *config, const char *root, struct adapters **result,
		  struct error *error)
{
	struct adapters *adapters = calloc(1, sizeof(*adapters));
	pthread_condattr_t monotonic;
	int status;

	if (!adapters ||
	    asprintf(&adapters->class_directory, "%s/sys/class/infiniband", root) < 0) {
		free(adapters);
		return error_no_memory(error);
	}
	adapters->config = config;
	adapters->with_counters = config->counters != CONFIG_OFF;
	adapters->users = 2;
	pthread_mutex_init(&adapters->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&adapters->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);

	adapters->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	status = adapters->fd < 0 ? -errno :
				    thread_start(&adapters->thread, adapters_run, adapters);
	if (status) {
		adapters_free(adapters);
		return error_system(error, status,
				    "cannot start the thread that reads the adapters");
	}
	*result = adapters;
	return 0;
}

void adapters_close(struct adapters *adapters)
{
	if (!adapters)
		return;
	pthread_mutex_lock(&adapters->lock);
	adapters->config = NULL;
	pthread_cond_signal(&adapters->wake);
	pthread_mutex_unlock(&adapters->lock);
	thread_finish(adapters->thread, CLOSE_TIMEOUT_NS);
	adapters_leave(adapters);
}

void adapters_request(struct adapters *adapters, unsigned int parts)
{
	pthread_mutex_lock(&adapters->lock);
	adapters->requested |= parts;
	pthread_mutex_unlock(&adapters->lock);
	pthread_cond_signal(&adapters->wake);
}

int adapters_fd(const struct adapters *adapters)
{
	return adapters->fd;
}

struct adapter_sample *adapters_take(struct adapters *adapters)
{
	struct adapter_sample *sample = NULL;
	eventfd_t one;

	pthread_mutex_lock(&adapters->lock);
	if (adapters->finished.count) {
		sample = adapters->finished.items[0];
		memmove(adapters->finished.items, adapters->finished.items + 1,
			--adapters->finished.count * sizeof(struct adapter_sample *));
		eventfd_read(adapters->fd, &one);
	}
	pthread_mutex_unlock(&adapters->lock);
	return sample;
}
