// SPDX-License-Identifier: MIT
/* The module's life-cycle events, against what this program does to its queue pairs. */
#include <kselftest_harness.h>
#include <pthread.h>
#include <sys/stat.h>

#include "selftests/support/module_link.h"
#include "selftests/support/module_watch.h"

#define ALL_FACTS                                                                     \
	(VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_HAS_STATE | VERNIER_EVENT_HAS_PATH | \
	 VERNIER_EVENT_HAS_REMOTE_QP)
#define DELIVERY (VERNIER_EVENT_DELIVERED | VERNIER_EVENT_NEVER_DELIVERED)

/* The harness defines a fixture's functions without declaring them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

FIXTURE(life)
{
	struct watch watch;
	struct link link;
};

FIXTURE_SETUP(life)
{
	watch_init(&self->watch);
}

FIXTURE_TEARDOWN(life)
{
	watch_stop(&self->watch);
}

static void *link_make(void *link)
{
	link_open(link, IBV_QPT_RC);
	link_connect(link, 100, false);
	return NULL;
}

/* A peer in the reset state answers nothing. */
static void link_break(struct link *link)
{
	link_end_move(&link->far, IBV_QPS_RESET);
	for (int i = 0; i < 4; i++)
		link_post(link, IBV_WR_RDMA_WRITE, 64, true);
	link_require(link_wait(link) == IBV_WC_RETRY_EXC_ERR, "retries running out");
}

static void near_adopt(FIXTURE_DATA(life) * self)
{
	watch_adopt(&self->watch, ibv_get_device_index(self->link.near.context->device),
		    self->link.near.qp->qp_num);
}

static void expect_facts(struct __test_metadata *_metadata, const struct link *link,
			 const struct vernier_event *event)
{
	struct stat cgroup;

	ASSERT_EQ(0, stat("/sys/fs/cgroup", &cgroup));
	EXPECT_EQ(ALL_FACTS, event->flags & ALL_FACTS);
	EXPECT_EQ((uint32_t)getpid(), event->pid);
	EXPECT_STREQ("module_events", event->owner_name);
	EXPECT_EQ(cgroup.st_ino, event->cgroup_id);
	EXPECT_GT(event->process_start_ns, 0U);
	EXPECT_LT(event->process_start_ns, clock_ns(CLOCK_BOOTTIME));
	EXPECT_EQ(IBV_QPT_RC, event->qp_type);
	EXPECT_EQ(IBV_QPS_RTS, event->qp_state);
	EXPECT_EQ(1U, event->port);
	EXPECT_EQ(link->near.qp->qp_num, event->qp_number);
	EXPECT_EQ(link->far.qp->qp_num, event->remote_qp_number);
	EXPECT_EQ(0, memcmp(link->near.gid.raw, event->local_gid, VERNIER_GID_SIZE));
	EXPECT_EQ(0, memcmp(link->far.gid.raw, event->remote_gid, VERNIER_GID_SIZE));
	EXPECT_EQ((uint32_t)LINK_FLOW_LABEL, event->flow_label);
	EXPECT_EQ(LINK_TRAFFIC_CLASS, event->traffic_class);
}

TEST_F(life, from_creation_to_destruction)
{
	struct ibv_qp_attr backwards = { .qp_state = IBV_QPS_INIT };
	struct vernier_event change, again;

	watch_start(&self->watch);
	link_make(&self->link);
	EXPECT_NE(0, ibv_modify_qp(self->link.near.qp, &backwards, IBV_QP_STATE));
	EXPECT_EQ(1U, watch_count(&self->watch, VERNIER_EVENT_QP_NEW, "rxe0"));
	EXPECT_EQ(3U, watch_count(&self->watch, VERNIER_EVENT_QP_CHANGE, "rxe0"));
	change = watch_latest(&self->watch, VERNIER_EVENT_QP_CHANGE, "rxe0");
	expect_facts(_metadata, &self->link, &change);

	near_adopt(self);
	again = watch_latest(&self->watch, VERNIER_EVENT_QP_NEW, "rxe0");
	EXPECT_EQ(change.qp_id, again.qp_id);
	EXPECT_EQ(ALL_FACTS | VERNIER_EVENT_COUNTING, again.flags);

	link_close(&self->link);
	EXPECT_EQ(change.qp_id, watch_latest(&self->watch, VERNIER_EVENT_QP_DESTROY, "rxe0").qp_id);
	EXPECT_EQ(0U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
}

TEST_F(life, an_older_queue_pair_of_a_thread_that_ended)
{
	struct vernier_event found;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, link_make, &self->link));
	pthread_join(thread, NULL);
	watch_start(&self->watch);
	watch_adopt(&self->watch, ibv_get_device_index(self->link.near.context->device), 0xabcdef);
	watch_adopt(&self->watch, 9999, self->link.near.qp->qp_num);
	EXPECT_EQ(0U, self->watch.events.count);

	near_adopt(self);
	found = watch_latest(&self->watch, VERNIER_EVENT_QP_NEW, "rxe0");
	expect_facts(_metadata, &self->link, &found);
	EXPECT_TRUE(found.flags & VERNIER_EVENT_EXISTING);
	link_close(&self->link);
	EXPECT_EQ(found.qp_id, watch_latest(&self->watch, VERNIER_EVENT_QP_DESTROY, "rxe0").qp_id);
}

TEST_F(life, the_first_error_says_whether_anything_got_through)
{
	watch_start(&self->watch);
	for (size_t delivered = 0; delivered < 2; delivered++) {
		struct vernier_event error;

		link_make(&self->link);
		if (delivered) {
			link_post(&self->link, IBV_WR_SEND, 64, true);
			ASSERT_EQ(IBV_WC_SUCCESS, link_wait(&self->link));
		}
		link_break(&self->link);
		link_close(&self->link);
		EXPECT_EQ(delivered + 1, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
		error = watch_latest(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0");
		EXPECT_TRUE(error.flags & VERNIER_EVENT_HAS_STATUS);
		EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, error.status);
		EXPECT_EQ(delivered ? VERNIER_EVENT_DELIVERED : VERNIER_EVENT_NEVER_DELIVERED,
			  error.flags & DELIVERY);
	}
	EXPECT_EQ(0U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe1"));
}

TEST_F(life, without_soft_roce_a_failure_is_found_though_its_process_exits)
{
	struct vernier_event error;
	int status;
	pid_t child;

	self->watch.config.soft_roce = false;
	watch_start(&self->watch);
	child = fork();
	if (!child) {
		link_make(&self->link);
		link_break(&self->link);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_EQ(1U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
	EXPECT_EQ(0U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe1"));
	error = watch_latest(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0");
	EXPECT_EQ((uint32_t)child, error.pid);
	EXPECT_EQ(0U, error.flags & (VERNIER_EVENT_HAS_STATUS | DELIVERY));
	EXPECT_EQ(0U, self->watch.delivered);
}

TEST_F(life, without_soft_roce_adoption_does_not_hide_a_failure)
{
	self->watch.config.soft_roce = false;
	watch_start(&self->watch);
	link_make(&self->link);
	link_break(&self->link);
	near_adopt(self);
	EXPECT_EQ(1U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
	link_close(&self->link);
	EXPECT_EQ(1U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
}

TEST_F(life, an_orderly_end_is_no_failure)
{
	watch_start(&self->watch);
	link_make(&self->link);
	link_end_move(&self->link.near, IBV_QPS_ERR);
	link_post(&self->link, IBV_WR_SEND, 64, true);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, link_wait(&self->link));
	link_end_move(&self->link.far, IBV_QPS_ERR);
	near_adopt(self);
	link_close(&self->link);
	EXPECT_EQ(0U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe0"));
	EXPECT_EQ(0U, watch_count(&self->watch, VERNIER_EVENT_QP_ERROR, "rxe1"));
	EXPECT_EQ(0U, self->watch.delivered);
}

TEST_HARNESS_MAIN
