// SPDX-License-Identifier: MIT
#include "daemon/adapters_ethtool.h"

#include <errno.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/attribute.h"

#define STATISTICS_MAX (1 << 20)

struct query {
	int fd;
	const char *interface;
};

/*
 * The kernel writes as many statistics as the driver has by then, whatever room
 * it was offered. So the room ends at a page that turns an overrun into EFAULT.
 */
struct fenced {
	char *mapping;
	size_t mapping_size;
};

static void *fenced_allocate(struct fenced *fenced, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE), room = (size + page - 1) / page * page;

	fenced->mapping_size = room + page;
	fenced->mapping = mmap(NULL, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (fenced->mapping == MAP_FAILED)
		return NULL;
	if (!mprotect(fenced->mapping, room, PROT_READ | PROT_WRITE))
		return fenced->mapping + room - size;
	munmap(fenced->mapping, fenced->mapping_size);
	return NULL;
}

static int query_send(const struct query *query, void *command)
{
	struct ifreq request = { .ifr_data = command };

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", query->interface);
	return ioctl(query->fd, SIOCETHTOOL, &request) ? -errno : 0;
}

static int query_count(const struct query *query, uint32_t *count)
{
	union {
		struct ethtool_sset_info info;
		char room[sizeof(struct ethtool_sset_info) + sizeof(*count)];
	} command = { .info = { .cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1 << ETH_SS_STATS } };
	int status = query_send(query, &command);

	*count = 0;
	if (!status && command.info.sset_mask)
		memcpy(count, command.room + offsetof(struct ethtool_sset_info, data),
		       sizeof(*count));
	return *count > STATISTICS_MAX ? -E2BIG : status;
}

static int query_names(const struct query *query, struct ethtool_reader *reader,
		       bool (*wanted)(const char *name))
{
	struct fenced fenced;
	struct ethtool_gstrings *names = fenced_allocate(
		&fenced, sizeof(*names) + (size_t)reader->offered * ETH_GSTRING_LEN);
	int status;

	if (!names)
		return -ENOMEM;
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	names->len = reader->offered;
	status = query_send(query, names);
	if (!status && names->len != reader->offered)
		status = -EAGAIN;
	for (uint32_t i = 0; !status && i < reader->offered; i++) {
		struct ethtool_statistic statistic = { .position = i };

		attribute_copy(statistic.name, sizeof(statistic.name),
			       (char *)names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		if (wanted(statistic.name))
			status = vector_push(&reader->statistics, statistic);
	}
	munmap(fenced.mapping, fenced.mapping_size);
	return status;
}

static int query_values(const struct query *query, struct ethtool_reader *reader)
{
	struct fenced fenced;
	struct ethtool_stats *values =
		fenced_allocate(&fenced, sizeof(*values) + reader->offered * sizeof(uint64_t));
	int status;

	if (!values)
		return -ENOMEM;
	values->cmd = ETHTOOL_GSTATS;
	values->n_stats = reader->offered;
	status = query_send(query, values);
	if (!status && values->n_stats != reader->offered)
		status = -EAGAIN;
	vector_for_each(statistic, &reader->statistics)
		statistic->value = values->data[statistic->position];
	munmap(fenced.mapping, fenced.mapping_size);
	return status;
}

int ethtool_read(struct ethtool_reader *reader, const char *interface,
		 bool (*wanted)(const char *name))
{
	/* Any socket carries the request, and this family is never configured out. */
	struct query query = { socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), interface };
	uint32_t count = 0;
	int status = query.fd < 0 ? -errno : query_count(&query, &count);

	if (!status && count != reader->offered) {
		ethtool_reset(reader);
		reader->offered = count;
		status = count ? query_names(&query, reader, wanted) : 0;
	}
	if (!status && reader->statistics.count)
		status = query_values(&query, reader);
	if (status)
		ethtool_reset(reader);
	if (query.fd >= 0)
		close(query.fd);
	return status;
}

void ethtool_reset(struct ethtool_reader *reader)
{
	vector_free(&reader->statistics);
	reader->offered = 0;
}
