// SPDX-License-Identifier: GPL-2.0
/*
 * Entry probes use ftrace directly. A kprobe would cost more, and is skipped
 * when it fires in an interrupt that came during another kprobe's handler, as
 * soft-RoCE's tasklets do all the time. All of them share one ftrace_ops, since
 * taking one down waits for every task on the machine to pass a quiescent state.
 */
#include <linux/rculist.h>

#include "compat.h"
#include "probe.h"

/* On every architecture, ftrace's call site is this close to the start of its function. */
#define CALL_SITE_REACH 32

/* Calls in progress that a return probe can follow. A queue pair's modification sleeps. */
#define RETURN_PROBE_SLOTS max(256U, 4 * num_possible_cpus())

static LIST_HEAD(entry_probes);
static bool tracing;

static void probe_on_entry(unsigned long site, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *registers)
{
	struct probe_call call = {
		.first = (void *)ftrace_regs_get_argument(registers, 0),
		.second = (void *)ftrace_regs_get_argument(registers, 1),
		.third = ftrace_regs_get_argument(registers, 2),
	};
	struct probe *probe;

	/* No guard against recursion: no handler calls a function that is hooked. */
	rcu_read_lock();
	list_for_each_entry_rcu(probe, &entry_probes, link) {
		if (site - probe->address < CALL_SITE_REACH) {
			probe->handlers.enter(&call);
			break;
		}
	}
	rcu_read_unlock();
}

static struct ftrace_ops tracer = {
	.func = probe_on_entry,
	/* PERMANENT: kernel.ftrace_enabled cannot blind it behind the sessions' backs. */
	.flags = COMPAT_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT,
};

/*
 * Ask kprobes where @symbol may be probed. The address is only ever traced, never
 * called. ftrace_set_filter() would take the name, but does not say what it found.
 */
static int probe_locate(const char *symbol, unsigned long *address)
{
	struct kprobe locator = { .symbol_name = symbol, .flags = KPROBE_FLAG_DISABLED };
	int error = register_kprobe(&locator);

	if (error)
		return error;
	*address = (unsigned long)locator.addr;
	unregister_kprobe(&locator);
	return 0;
}

static int probe_arm_entry(struct probe *probe, const char *symbol)
{
	int error = symbol ? probe_locate(symbol, &probe->address) : 0;

	error = error ?:
			ftrace_set_filter_ip(&tracer, probe->address, 0, list_empty(&entry_probes));
	/* The hooks for messages are armed last, and so are found first. */
	if (!error)
		list_add_rcu(&probe->link, &entry_probes);
	return error;
}

/* An empty filter would mean every function, so the tracer runs only while it has an entry. */
int probes_start(void)
{
	int error;

	if (tracing || list_empty(&entry_probes))
		return 0;
	error = register_ftrace_function(&tracer);
	tracing = !error;
	return error;
}

void probes_stop(void)
{
	if (tracing)
		unregister_ftrace_function(&tracer);
	tracing = false;
}

struct return_frame {
	struct probe_handlers handlers;
	struct probe_call call;
};

static int probe_before_call(struct kretprobe_instance *instance, struct pt_regs *registers)
{
	struct kretprobe *return_probe = get_kretprobe(instance);
	struct return_frame *frame = (struct return_frame *)instance->data;

	if (!return_probe)
		return 1;
	frame->handlers = container_of(return_probe, struct probe, return_probe)->handlers;
	frame->call = (struct probe_call){
		.first = (void *)regs_get_kernel_argument(registers, 0),
		.second = (void *)regs_get_kernel_argument(registers, 1),
		.third = regs_get_kernel_argument(registers, 2),
	};
	if (frame->handlers.enter) {
		rcu_read_lock();
		frame->handlers.enter(&frame->call);
		rcu_read_unlock();
	}
	return 0;
}

static int probe_after_call(struct kretprobe_instance *instance, struct pt_regs *registers)
{
	struct return_frame *frame = (struct return_frame *)instance->data;

	rcu_read_lock();
	frame->handlers.leave(&frame->call, regs_return_value(registers));
	rcu_read_unlock();
	return 0;
}

static int probe_arm_return(struct probe *probe, const char *symbol)
{
	struct kretprobe *return_probe = &probe->return_probe;
	int error;

	/*
	 * The tracer keeps kernel.ftrace_enabled on. With that off a kprobe is silent, and
	 * removing it leaves a stale flag for which ftrace later shuts itself down for good.
	 */
	if (!tracing)
		return -EBUSY;
	return_probe->kp.symbol_name = symbol;
	return_probe->kp.addr = (kprobe_opcode_t *)probe->address;
	return_probe->entry_handler = probe_before_call;
	return_probe->handler = probe_after_call;
	return_probe->data_size = sizeof(struct return_frame);
	return_probe->maxactive = RETURN_PROBE_SLOTS;
	error = register_kretprobe(return_probe);
	probe->address = (unsigned long)return_probe->kp.addr;
	return error;
}

int probe_arm(struct probe *probe, const char *symbol, void *address)
{
	probe->address = symbol ? 0 : (unsigned long)address;
	return probe->handlers.leave ? probe_arm_return(probe, symbol) :
				       probe_arm_entry(probe, symbol);
}

void probe_disarm(struct probe *probe)
{
	if (probe->handlers.leave) {
		unregister_kretprobe(&probe->return_probe);
		return;
	}
	list_del_rcu(&probe->link);
	if (list_empty(&entry_probes))
		probes_stop();
	else
		ftrace_set_filter_ip(&tracer, probe->address, 1, 0);
}

unsigned long probe_missed(const struct probe *probe)
{
	return READ_ONCE(probe->return_probe.nmissed) + READ_ONCE(probe->return_probe.kp.nmissed);
}

void probes_exit(void)
{
	ftrace_free_filter(&tracer);
}
