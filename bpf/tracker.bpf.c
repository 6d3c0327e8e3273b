/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The hooks. They run for every task on the host, so each turns strangers away first. */
#include "adoption.h"
#include "cron.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Birth. Unlike sched_process_fork this sees io_uring threads, and unlike task_newtask it runs with
 * interrupts off, so that it is never preempted and skipped. The child cannot run before it
 * returns.
 */
SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_birth, struct task_struct *task) {
  task_born(task);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *program) {
  task_execed(task, program);
  return 0;
}

/* The kernel keeps each task's run time itself, so only the last switch needs any work. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev) {
  if (is_dead(prev)) task_died(true, prev);
  return 0;
}

/* Loaded only before 6.2. */
SEC("tp_btf/sched_switch")
int BPF_PROG(on_cached_switch, bool preempted, struct task_struct *prev) {
  credit_thread_cache(address_of(prev));
  return 0;
}

SEC("tp_btf/rss_stat")
int BPF_PROG(on_rss, struct mm_struct *changed, __u32 member) {
  __u64 mm = address_of(changed);
  struct space *space = find_space(mm);
  if (!space && !forked_spaces) return 0;
  struct cpu_state *cpu = this_cpu();
  __u64 counter = member;
  barrier_var(counter);
  if (!cpu || counter >= TM_RSS_COUNTERS) return 0;
  if (space && space->torn_down_by && !mm_is_unused(mm))
    drop_space(mm); /* The address has a new owner. */
  else if (space && space->history.trees.handles[0])
    rss_changed(space, cpu, mm, counter);
  if (forked_spaces && counter == TM_ANON) {
    cpu->anon_unmapped = 0;
    /* As with process_vm_writev, where the page is the target's and not the actor's. */
    cpu->counted_for = space && mm != current_mm() ? bpf_get_current_task() : 0;
  }
  return 0;
}

/* Deals with the statistic that changes most. Says whether `item` is about shared memory instead.
 */
static __always_inline bool sift_memcg_event(int item, int pages) {
  if (item != STAT(NR_ANON_MAPPED)) return item == STAT(NR_SHMEM) || is_swap_cache(item);
  if (!memcg_fires) memcg_fires = 1;
  if (!forked_spaces) return false;
  anon_mapping_changed(pages);
  return false;
}

SEC("tp_btf/mod_memcg_lruvec_state")
int BPF_PROG(on_memcg, struct mem_cgroup *memcg, int item, int pages) {
  if (sift_memcg_event(item, pages)) shmem_event(address_of(memcg), item, pages);
  return 0;
}

/* For kernels before 6.13, which lack that tracepoint. */
SEC("fentry/__mod_memcg_lruvec_state")
int BPF_PROG(on_memcg_call, struct lruvec *lruvec, int item, int pages) {
  if (rss_has_thread_caches() && forked_spaces && item == STAT(NR_ANON_MAPPED))
    credit_thread_cache(bpf_get_current_task());
  if (sift_memcg_event(item, pages)) shmem_event(memcg_of(address_of(lruvec)), item, pages);
  return 0;
}

/* Fires just before the memcg event of a shared page that is freed, and says which it is. */
SEC("tp_btf/mm_filemap_delete_from_page_cache")
int BPF_PROG(on_file_shrinks, void *folio) {
  struct cpu_state *cpu = this_cpu();
  if (cpu) cpu->leaving_folio = address_of(folio);
  return 0;
}

static __always_inline void before_unmapping(__u64 mm) {
  struct space *space = find_space(mm);
  if (space) poll_silent_gauges(space, mm);
}

/* Loaded only on hosts with huge pages to give: every unmapping takes this lock first. */
SEC("tp_btf/mmap_lock_start_locking")
int BPF_PROG(on_mmap_lock, struct mm_struct *mm) {
  before_unmapping(address_of(mm));
  return 0;
}

/* For 5.10, which lacks that tracepoint. */
SEC("fentry/__unmap_hugepage_range")
int BPF_PROG(on_huge_unmap, struct mmu_gather *unmapping) {
  before_unmapping(address_of(unmapping->mm));
  return 0;
}

/*
 * The daemon keeps these four attached for as long as it watches the host's cron. Each has a twin,
 * because from 7.0 the kernel skips a program while another run of it stands preempted on that CPU.
 */

SEC("tp_btf/sched_process_exec")
int BPF_PROG(cron_exec, struct task_struct *task) {
  cron_job_may_start(task);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(cron_exec_twin, struct task_struct *task) {
  cron_job_may_start(task);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(cron_exit, struct task_struct *task) {
  cron_job_may_end(task);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(cron_exit_twin, struct task_struct *task) {
  cron_job_may_end(task);
  return 0;
}

/*
 * The last two are never attached: the agent runs them itself, a task at a time. Iterators would do
 * the same, but some kernels that allow tracepoint programs refuse those.
 */

SEC("raw_tp")
int BPF_PROG(adopt, __u64 proc_fd, __u32 handle, __s64 held) {
  __u64 task = task_behind(proc_fd);
  return task ? adopt_task(task, handle, held) : 0;
}

/* Fills in the tree's `inspected`, which the agent has zeroed, if the task is still a member. */
SEC("raw_tp")
int BPF_PROG(inspect, struct task_struct *task, __u32 handle) {
  struct tm_member *member = find_member((__u64)task);
  struct tm_tree *tree = find_tree(handle);
  if (!member || !tree) return 0;
  struct tm_live_task *live = &tree->inspected;
  live->pid = member->pid;
  live->exiting = is_exiting(task);
  live->guarded = member->guarded;
  live->thread.tid = member->tid;
  read_thread(false, task, &live->thread);
  read_counters(false, task, live->counters);
  struct space *space = find_space(member->mm);
  if (space && space->owner == member->pid) {
    live->history = space->history;
    live->held = space_held(space);
    __builtin_memcpy(live->pages, space->pages, sizeof live->pages);
  }
  return 0;
}
