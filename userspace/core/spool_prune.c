// SPDX-License-Identifier: MIT
#include "core/spool_prune.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/map.h"
#include "core/spool_directory.h"
#include "core/spool_name.h"
#include "core/util.h"
#include "core/vector.h"

#define MIN_FILE_BYTES 4096

/* One host's files in one job's directory. Names are not kept, as there may be many. */
struct holding {
	uint64_t newest_ns;
	uint64_t bytes;
	uint32_t uid;
	bool running;
};

struct user {
	uint64_t key;
	uint64_t bytes;
	uint64_t cutoff_ns; /* their jobs up to this time go */
	size_t next; /* their oldest holding that stays so far */
};

struct pruning {
	struct spool_directory top;
	struct spool_name host;
	uint64_t expiry_ns;
	VECTOR(struct holding) holdings;
	struct map users;
	struct spool_pruning *result;
};

static DIR *listing_open(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing && fd >= 0)
		close(fd);
	return listing;
}

/* The user owns the directory of their links, and may have put anything there. */
static void link_remove(const struct pruning *pruning, uid_t uid, const char *name)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), SPOOL_USERS "/%u", uid);
	fd = openat(pruning->top.fd, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	unlinkat(fd, name, 0);
	close(fd);
}

/* Remove the final dumps from before @before_ns, count them in @removed, and return the rest. */
static struct holding job_sweep(struct pruning *pruning, const char *name, uint64_t before_ns,
				uint64_t *removed)
{
	DIR *job = listing_open(pruning->top.fd, name);
	const uint64_t removed_before = *removed;
	struct holding holding = { 0 };
	struct stat file;

	for (const struct dirent *entry; job && (entry = readdir(job));) {
		const char *suffix = spool_name_suffix(entry->d_name, pruning->host.text);
		uint64_t time_ns;
		bool final;

		if (!suffix || fstatat(dirfd(job), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(file.st_mode))
			continue;
		final = !strcmp(suffix, DUMP_SUFFIX);
		time_ns = file.st_mtime > 0 ? (uint64_t)file.st_mtime * NS_PER_SECOND +
						      (uint64_t)file.st_mtim.tv_nsec :
					      0;
		if (final && time_ns < before_ns && !unlinkat(dirfd(job), entry->d_name, 0)) {
			link_remove(pruning, file.st_uid, entry->d_name);
			++*removed;
			continue;
		}
		holding.running |= !final;
		holding.uid = file.st_uid;
		holding.newest_ns = max_u64(holding.newest_ns, time_ns);
		holding.bytes += max_u64((uint64_t)file.st_blocks * 512, MIN_FILE_BYTES);
	}
	if (job)
		closedir(job);
	if (*removed > removed_before)
		unlinkat(pruning->top.fd, name, AT_REMOVEDIR);
	return holding;
}

static int job_survey(struct pruning *pruning, const char *name)
{
	struct holding holding =
		job_sweep(pruning, name, pruning->expiry_ns, &pruning->result->expired_files);
	struct user *user;

	pruning->result->kept_bytes += holding.bytes;
	if (!holding.bytes || holding.running)
		return 0;
	user = map_insert(&pruning->users, &(uint64_t){ holding.uid }, NULL);
	if (user)
		user->bytes += holding.bytes;
	return user ? vector_push(&pruning->holdings, holding) : -ENOMEM;
}

static int job_displace(struct pruning *pruning, const char *name)
{
	uint64_t *removed = &pruning->result->displaced_files;
	struct holding holding = job_sweep(pruning, name, 0, removed);
	const struct user *user = map_find(&pruning->users, &(uint64_t){ holding.uid });

	if (user && user->cutoff_ns > holding.newest_ns && !holding.running)
		pruning->result->kept_bytes -= min_u64(
			pruning->result->kept_bytes,
			holding.bytes - job_sweep(pruning, name, UINT64_MAX, removed).bytes);
	return 0;
}

static int jobs_visit(struct pruning *pruning, int (*visit)(struct pruning *, const char *))
{
	DIR *top = listing_open(pruning->top.fd, ".");
	int status = top ? 0 : -errno;

	for (const struct dirent *entry; top && !status && (entry = readdir(top));)
		if (entry->d_name[0] != '.')
			status = visit(pruning, entry->d_name);
	if (top)
		closedir(top);
	return status;
}

static int holding_compare(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	if (a->uid != b->uid)
		return a->uid < b->uid ? -1 : 1;
	return (a->newest_ns > b->newest_ns) - (a->newest_ns < b->newest_ns);
}

static void cutoffs_choose(struct pruning *pruning, uint64_t excess_bytes)
{
	const struct holding *holdings = pruning->holdings.items;

	qsort(pruning->holdings.items, pruning->holdings.count, sizeof(*holdings), holding_compare);
	map_for_each(struct user, user, &pruning->users)
		while (holdings[user->next].uid != user->key)
			user->next++;
	while (excess_bytes) {
		struct user *largest = NULL;

		map_for_each(struct user, user, &pruning->users)
			if (user->bytes > (largest ? largest->bytes : 0))
				largest = user;
		if (!largest)
			return;
		largest->cutoff_ns = holdings[largest->next].newest_ns + 1;
		largest->bytes -= holdings[largest->next].bytes;
		excess_bytes -= min_u64(excess_bytes, holdings[largest->next++].bytes);
	}
}

int spool_prune(const char *spool, const char *host, struct spool_limits limits, uint64_t now_ns,
		struct spool_pruning *result, struct error *error)
{
	struct pruning pruning = { .host = spool_name_escape(host),
				   .expiry_ns = now_ns - min_u64(now_ns, limits.age_ns),
				   .users = MAP_OF(struct user),
				   .result = result };
	int status;

	*result = (struct spool_pruning){ 0 };
	if (access(spool, F_OK) && errno == ENOENT)
		return 0;
	status = spool_directory_top(&pruning.top, spool, error);
	if (status)
		return status;
	status = jobs_visit(&pruning, job_survey);
	if (!status && result->kept_bytes > limits.bytes && pruning.holdings.count) {
		cutoffs_choose(&pruning, result->kept_bytes - limits.bytes / 10 * 9);
		status = jobs_visit(&pruning, job_displace);
	}
	spool_directory_close(&pruning.top);
	vector_free(&pruning.holdings);
	map_free(&pruning.users);
	return status ? error_system(error, status, "%s: cannot prune", spool) : 0;
}
