// SPDX-License-Identifier: MIT
/* Collectives built from puts, each followed by a flag. */
#include <shmem.h>

#include "mpi/by_hand_run.h"

#define MAX_PES 16
#define MAILBOX_WORDS (MAX_PES * HAND_MAX_BLOCK)

/* By source. Between two barriers, each message lies behind the last. */
static int64_t mailboxes[MAX_PES][MAILBOX_WORDS];
static long arrived[MAX_PES];

struct progress {
	long messages;
	int words;
};

static struct progress sent[MAX_PES], received[MAX_PES];

static void hand_send(int to, const int64_t *words, int count)
{
	int self = shmem_my_pe();

	shmem_putmem(&mailboxes[self][sent[to].words], words, count * sizeof(*words), to);
	sent[to].words += count;
	shmem_fence();
	shmem_long_p(&arrived[self], ++sent[to].messages, to);
}

static void hand_receive(int from, int64_t *words, int count)
{
	shmem_long_wait_until(&arrived[from], SHMEM_CMP_GE, ++received[from].messages);
	memcpy(words, &mailboxes[from][received[from].words], count * sizeof(*words));
	received[from].words += count;
}

static void hand_swap(int to, const int64_t *out, int out_count, int from, int64_t *in,
		      int in_count)
{
	hand_send(to, out, out_count);
	hand_receive(from, in, in_count);
}

static void hand_barrier(void)
{
	shmem_barrier_all();
	for (int i = 0; i < MAX_PES; i++)
		sent[i].words = received[i].words = 0;
}

int main(void)
{
	static struct hand hand;
	bool right;

	shmem_init();
	hand.rank = shmem_my_pe();
	hand.size = shmem_n_pes();
	if (hand.size > MAX_PES)
		shmem_global_exit(2);
	right = hand_run_all(&hand);
	right &= hand_run_unnamed(&hand);
	shmem_finalize();
	return !right;
}
