// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>

#include "unit/support/analysed.h"

/* Rank 0 sends one byte to queue pair 9 at 10.0.0.2, from queue pair 5, from 1100s to 1200s. */
#define SENDER                                                          \
	RANK_ON(a, 10.0.0.1, 0), "peers { gid 10.0.0.2 qp_number 9 } ", \
		QUEUE_PAIR(5, 1, "created_ns 1100s destroyed_ns 1200s"), SERIES(send, 1, 1x1)
#define BACK "peers { gid 10.0.0.1 qp_number 5 } "

/* Rank 1 and a second process, rank 2, with the same port. */
#define TWO_RANKS RANK_ON(b, 10.0.0.2, 1), "processes { pid 8 rank_known 1 rank 2 } "

/* As attach alone sees it: numbers and no addresses. */
#define BY_NUMBER(host, rank, number, remote)                                                     \
	"header { host " #host " } ports { device d } processes { pid 7 rank_known 1 rank " #rank \
	" } peers { qp_number " #remote " } " QUEUE_PAIR(number, 1, "created_ns 1100s")

ANALYSED_FIXTURE(resolve)

TEST_F(resolve, a_peer_is_named_as_well_as_the_streams_allow)
{
	analyse(&self->it, SENDER);
	EXPECT_PAIRS(VERBS, "0>10.0.0.2:1:1");
	analyse(&self->it, "header { host b stream_id b sequence 1 } ports { gids 10.0.0.2 }");
	EXPECT_PAIRS(VERBS, "0>b:1:1");
	analyse(&self->it, "header { host b stream_id b sequence 2 } ports { gids 10.0.0.2 } ",
		"processes { pid 42 } ", BACK, QUEUE_PAIR(9, 1, ""));
	EXPECT_PAIRS(VERBS, "0>b/42:1:1");
	analyse(&self->it, "header { host b stream_id b sequence 3 } ports { gids 10.0.0.2 } ",
		"processes { pid 42 rank_known 1 rank 3 } ", BACK, QUEUE_PAIR(9, 1, ""));
	EXPECT_PAIRS(VERBS, "0>3:1:1");
}

TEST_F(resolve, a_kernel_user_in_another_job_goes_by_its_name)
{
	analyse(&self->it, SENDER,
		"header { host b job { id kernel:nvmet_rdma } } ports { gids 10.0.0.2 } ",
		"processes { name nvmet_rdma } ", BACK, QUEUE_PAIR(9, 1, ""));
	EXPECT_PAIRS(VERBS, "0>b/nvmet_rdma:1:1");
}

TEST_F(resolve, a_reused_number_goes_to_the_one_that_points_back)
{
	analyse(&self->it, SENDER, TWO_RANKS, BACK, "peers { gid 10.0.0.1 qp_number 6 } ",
		QUEUE_PAIR(9, 2, "created_ns 1050s destroyed_ns 1190s"),
		"queue_pairs { process 2 port 1 number 9 peer 1 coverage full created_ns 1195s }");
	EXPECT_PAIRS(VERBS, "0>2:1:1");
}

TEST_F(resolve, numbers_reused_at_both_ends_go_by_lifetime)
{
	analyse(&self->it, SENDER, TWO_RANKS, BACK,
		QUEUE_PAIR(9, 1, "created_ns 1010s destroyed_ns 1101s"),
		"queue_pairs { process 2 port 1 number 9 peer 1 coverage full "
		"created_ns 1102s destroyed_ns 1201s } ",
		QUEUE_PAIR(9, 1, "created_ns 1202s"));
	EXPECT_PAIRS(VERBS, "0>2:1:1");
}

TEST_F(resolve, an_earlier_job_with_the_same_numbers_is_not_the_peer)
{
	analyse(&self->it, SENDER,
		"header { host b job { id 2 } } ports { gids 10.0.0.2 } processes { pid 1 } ", BACK,
		QUEUE_PAIR(9, 1, "created_ns 1010s destroyed_ns 1090s"));
	EXPECT_PAIRS(VERBS, "0>b:1:1");
}

TEST_F(resolve, clocks_that_differ_do_not_part_a_job)
{
	analyse(&self->it, SENDER, RANK_ON(b, 10.0.0.2, 1), BACK,
		QUEUE_PAIR(9, 1, "created_ns 1230s destroyed_ns 1330s"));
	EXPECT_PAIRS(VERBS, "0>1:1:1");
}

TEST_F(resolve, the_same_numbers_towards_another_host_are_not_ours)
{
	analyse(&self->it, SENDER, RANK_ON(b, 10.0.0.2, 1), "peers { gid 10.0.0.3 qp_number 5 } ",
		QUEUE_PAIR(9, 1, ""));
	EXPECT_PAIRS(VERBS, "0>b:1:1");
}

TEST_F(resolve, a_series_over_two_far_processes_names_only_their_host)
{
	analyse(&self->it, SENDER, QUEUE_PAIR(6, 1, "created_ns 1300s"), TWO_RANKS, BACK,
		"peers { gid 10.0.0.1 qp_number 6 } ",
		QUEUE_PAIR(9, 1, "created_ns 1100s destroyed_ns 1200s"),
		"queue_pairs { process 2 port 1 number 9 peer 2 coverage full created_ns 1300s }");
	EXPECT_PAIRS(VERBS, "0>b:1:1");
}

TEST_F(resolve, lids_hold_within_their_subnet_and_mask)
{
	analyse(&self->it,
		"header { } ports { subnet_prefix 1 lid 4 } "
		"processes { pid 7 } peers { lid 11 qp_number 9 } ",
		"peers { lid 12 qp_number 9 } ", QUEUE_PAIR(5, 1, ""), SERIES(send, 1, 1x2),
		SERIES(send, 2, 1x1),
		"header { host b } ports { subnet_prefix 1 lid 8 lmc 2 } processes { pid 1 } ",
		QUEUE_PAIR(9, 0, ""),
		"header { host c } ports { subnet_prefix 2 lid 11 } processes { pid 2 } ",
		QUEUE_PAIR(9, 0, ""));
	EXPECT_PAIRS(VERBS, "a/7>b/1:1:2 a/7>lid 12:1:1");
}

TEST_F(resolve, an_address_on_two_hosts_needs_the_queue_pair)
{
	analyse(&self->it, SENDER, RANK_ON(b, 10.0.0.2, 1), RANK_ON(c, 10.0.0.2, 2));
	EXPECT_PAIRS(VERBS, "0>10.0.0.2:1:1");
	analyse(&self->it, RANK_ON(c, 10.0.0.2, 2), BACK, QUEUE_PAIR(9, 1, ""));
	EXPECT_PAIRS(VERBS, "0>2:1:1");
}

TEST_F(resolve, a_datagram_finds_its_queue_pair)
{
	analyse(&self->it, RANK_ON(a, fe80::1, 0),
		"peers { gid fe80::2 qp_number 9 } peers { gid ff0e::1 qp_number 0xffffff } ",
		QUEUE_PAIR(5, 0, ""), SERIES(send, 1, 2x8), SERIES(send, 2, 1x8),
		RANK_ON(b, fe80::2, 1), QUEUE_PAIR(9, 0, ""));
	EXPECT_PAIRS(VERBS, "0>1:2:16 0>ff0e::1:1:8");
}

TEST_F(resolve, numbers_alone_need_a_unique_mutual_match)
{
	analyse(&self->it, BY_NUMBER(a, 0, 17, 17), SERIES(send, 1, 1x1));
	EXPECT_PAIRS(VERBS, "0>qp 17:1:1");
	analyse(&self->it, BY_NUMBER(b, 1, 17, 17), BY_NUMBER(c, 2, 17, 18));
	EXPECT_PAIRS(VERBS, "0>1:1:1");
	analyse(&self->it, BY_NUMBER(d, 3, 17, 17));
	EXPECT_PAIRS(VERBS, "0>qp 17:1:1");
}

TEST_F(resolve, an_end_with_addresses_meets_one_without)
{
	analyse(&self->it, SENDER, BY_NUMBER(b, 1, 9, 5), SERIES(send, 1, 1x2),
		SERIES(recv, 1, 1x1));
	EXPECT_PAIRS(VERBS, "1>0:1:2 0>1:1:1");
}

TEST_HARNESS_MAIN
