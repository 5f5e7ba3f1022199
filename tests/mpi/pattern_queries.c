// SPDX-License-Identifier: MIT
/* A program that reads its own histograms. Rank 0 of three prints "LABEL: ANSWER" for each query. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <vernier.h>

#define ROOM 8
#define QUERY(...)                                                                        \
	(&(struct vernier_query){ sizeof(struct vernier_query), .peer = VERNIER_ANY_PEER, \
				  __VA_ARGS__ })
#define QUERY_PEER(rank, ...) \
	(&(struct vernier_query){ sizeof(struct vernier_query), .peer = (rank), __VA_ARGS__ })

static int rank;

static void send_to(int peer, int bytes)
{
	static char buffer[1000];

	if (!rank)
		MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
	if (rank == peer)
		MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void buckets_print(const char *label, const struct vernier_query *query)
{
	struct vernier_bucket buckets[ROOM];
	int count = vernier_histogram_read(query, buckets, ROOM);

	printf("%s: %d", label, count);
	for (int i = 0; i < count && i < ROOM; i++)
		printf(" %" PRIu64 "-%" PRIu64 ":%" PRIu64 ":%" PRIu64, buckets[i].lowest,
		       buckets[i].highest, buckets[i].count, buckets[i].sum);
	putchar('\n');
}

static void peers_print(const char *label, const struct vernier_query *query)
{
	struct vernier_peer peers[ROOM];
	int count = vernier_peers_read(query, peers, ROOM);

	printf("%s: %d", label, count);
	for (int i = 0; i < count && i < ROOM; i++)
		printf(" %" PRId64 ":%" PRIu64 ":%" PRIu64, peers[i].rank, peers[i].count,
		       peers[i].sum);
	putchar('\n');
}

/* Times vary, so only how many there are. */
static void count_print(const char *label, const struct vernier_query *query)
{
	struct vernier_bucket buckets[64];
	int count = vernier_histogram_read(query, buckets, 64);
	int64_t total = count < 0 ? count : 0;

	while (count-- > 0)
		total += (int64_t)buckets[count].count;
	printf("%s: %" PRId64 "\n", label, total);
}

static void selections_print(void)
{
	buckets_print("all", QUERY());
	buckets_print("outside", QUERY(.pattern = ""));
	buckets_print("halo", QUERY(.pattern = "halo"));
	buckets_print("outermost halo", QUERY(.pattern = "/halo"));
	buckets_print("inner halo", QUERY(.pattern = "step/halo"));
	buckets_print("part of a name", QUERY(.pattern = "alo"));
	buckets_print("step", QUERY(.pattern = "step"));
	buckets_print("step and inside", QUERY(.pattern = "step", .flags = VERNIER_NESTED));
	buckets_print("collectives", QUERY(.op = VERNIER_OP_COLLECTIVE));
	buckets_print("peer 2", QUERY_PEER(2));
	buckets_print("peer 2, in part", QUERY_PEER(2, .flags = VERNIER_PARTIAL));
	buckets_print("shmem", QUERY(.layer = VERNIER_LAYER_SHMEM));
	buckets_print("receives", QUERY(.op = VERNIER_OP_RECV));
	peers_print("peers", QUERY(.op = VERNIER_OP_SEND, .layer = VERNIER_LAYER_MPI));
	buckets_print("partners", QUERY(.pattern = "step", .histogram = VERNIER_PARTNERS));
	buckets_print("fan-in", QUERY(.pattern = "step", .histogram = VERNIER_FAN_IN));
	buckets_print("bytes", QUERY(.pattern = "step", .histogram = VERNIER_INSTANCE_BYTES));
	buckets_print("distances", QUERY(.pattern = "step", .histogram = VERNIER_RANK_DISTANCES));
	count_print("instances", QUERY(.pattern = "halo", .histogram = VERNIER_INSTANCE_DURATIONS));
	count_print("durations", QUERY(.histogram = VERNIER_DURATIONS));
	count_print("halo durations", QUERY(.pattern = "halo", .histogram = VERNIER_DURATIONS));
	count_print("halo gaps", QUERY(.pattern = "step/halo", .histogram = VERNIER_GAPS));
}

static void edges_print(void)
{
	struct vernier_bucket buckets[2] = { [1].count = 99 };
	struct {
		struct vernier_query query;
		uint64_t later;
	} newer = { *QUERY(), 0 };

	printf("no room: %d\n", vernier_histogram_read(QUERY(), NULL, 0));
	printf("little room: %d", vernier_histogram_read(QUERY(), buckets, 1));
	printf(" %" PRIu64 " %" PRIu64 "\n", buckets[0].count, buckets[1].count);
	printf("invalid: %d %d %d %d %d\n", vernier_histogram_read(NULL, buckets, 1),
	       vernier_histogram_read(QUERY(), NULL, 1),
	       vernier_histogram_read(&(struct vernier_query){ 0 }, buckets, 1),
	       vernier_histogram_read(QUERY_PEER(-2), buckets, 1),
	       vernier_histogram_read(QUERY_PEER(1, .histogram = VERNIER_PARTNERS), buckets, 1));
	newer.query.size = sizeof(newer);
	printf("newer: %d", vernier_histogram_read(&newer.query, NULL, 0));
	newer.later = 1;
	printf(" %d %d %d\n", vernier_histogram_read(&newer.query, NULL, 0),
	       vernier_histogram_read(QUERY(.histogram = 1000), NULL, 0),
	       vernier_histogram_read(QUERY(.flags = 1 << 20), NULL, 0));
}

int main(int argc, char **argv)
{
	int value = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	send_to(1, 0);
	send_to(2, 100);
	for (int i = 0; i < 2; i++) {
		vernier_pattern_begin("step");
		MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
		vernier_pattern_begin_n("halos", 4);
		send_to(1, 120);
		send_to(2, 1000);
		vernier_pattern_end();
		vernier_pattern_end();
	}
	vernier_pattern_begin("halo");
	send_to(1, 70);
	vernier_pattern_end();
	if (!rank) {
		selections_print();
		edges_print();
	}
	return MPI_Finalize();
}
