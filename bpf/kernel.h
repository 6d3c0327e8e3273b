/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads the kernel, and holds every difference between its versions. */
#pragma once

#include "kernel_types.h"
#include "verifier.h"

/* Set by the agent before the programs load. */
const volatile __u32 cpu_count = 1;
const volatile __u32 page_shift = 12;
const volatile __u32 agent_pid_namespace = 0;

#define STAT(item) ((int)bpf_core_enum_value(enum node_stat_item, item))

static __always_inline struct task_struct *current_task(void) {
  return (struct task_struct *)bpf_get_current_task();
}

/* What is called state before 5.14 is __state after. `task` must come from a hook's arguments. */
static __always_inline bool is_dead(struct task_struct *task) {
  if (bpf_core_field_exists(task->__state)) return task->__state == TASK_DEAD;
  return ((struct task_struct___before_5_14 *)task)->state == TASK_DEAD;
}

/* Memory cgroups count the swap cache from 5.12. */
static __always_inline bool is_swap_cache(int item) {
  return bpf_core_enum_value_exists(enum node_stat_item, NR_SWAPCACHE) &&
         item == STAT(NR_SWAPCACHE);
}

/* From 5.11 the current task comes typed, and a field of it costs no call. */
#define CURRENT(field)                                                         \
  (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf) \
       ? bpf_get_current_task_btf()->field                                     \
       : ({                                                                    \
           struct task_struct *self = current_task();                          \
           BPF_CORE_READ(self, field);                                         \
         }))

static __always_inline bool is_reclaiming(void) {
  return CURRENT(flags) & PF_MEMALLOC;
}

static __always_inline bool is_in_exec(void) {
  struct task_struct *task = current_task();
  return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline __u64 current_mm(void) {
  return address_of(CURRENT(mm));
}

static __always_inline __s64 read_s64(__u64 address) {
  __s64 value;
  bpf_probe_read_kernel(&value, sizeof value, (void *)address);
  return value;
}

static __always_inline __s32 read_s32(__u64 address) {
  __s32 value;
  bpf_probe_read_kernel(&value, sizeof value, (void *)address);
  return value;
}

/*
 * An RSS counter is a shared count plus changes that have not been flushed into it.
 * Those wait in a slot for each CPU from 6.2, and in a cache for each thread before.
 */
static __always_inline bool rss_has_cpu_slots(void) {
  return !bpf_core_type_exists(struct mm_rss_stat);
}

static __always_inline bool rss_has_thread_caches(void) {
  return bpf_core_field_exists(struct task_struct___before_6_2, rss_stat);
}

static __always_inline __u64 rss_counter_address(__u64 mm, __u64 counter) {
  return mm + bpf_core_field_offset(struct mm_struct, rss_stat) +
         counter * bpf_core_type_size(struct percpu_counter);
}

static __always_inline __s64 rss_shared_count(__u64 mm, __u64 counter) {
  if (rss_has_cpu_slots())
    return read_s64(rss_counter_address(mm, counter) +
                    bpf_core_field_offset(struct percpu_counter, count));
  return read_s64(mm + bpf_core_field_offset(struct mm_struct___before_6_2, rss_stat) +
                  counter * sizeof(__s64));
}

/* Add a CPU's offset to get the address of its slot. */
static __always_inline __u64 rss_slots_address(__u64 mm, __u64 counter) {
  return read_s64(rss_counter_address(mm, counter) +
                  bpf_core_field_offset(struct percpu_counter, counters));
}

static __always_inline __s32 rss_thread_cache(__u64 task, __u64 counter) {
  return read_s32(task + bpf_core_field_offset(struct task_struct___before_6_2, rss_stat.count) +
                  counter * sizeof(int));
}

static __always_inline bool mm_is_unused(__u64 mm) {
  return !read_s32(mm + bpf_core_field_offset(struct mm_struct, mm_users));
}

static __always_inline __s64 mm_page_tables(__u64 mm) {
  return read_s64(mm + bpf_core_field_offset(struct mm_struct, pgtables_bytes)) >> page_shift;
}

static __always_inline __s64 mm_hugetlb_pages(__u64 mm) {
  if (!bpf_core_field_exists(struct mm_struct, hugetlb_usage)) return 0;
  return read_s64(mm + bpf_core_field_offset(struct mm_struct, hugetlb_usage));
}

static __always_inline __u64 memcg_of(__u64 lruvec) {
  return read_s64(lruvec - bpf_core_field_offset(struct mem_cgroup_per_node, lruvec) +
                  bpf_core_field_offset(struct mem_cgroup_per_node, memcg));
}

/* When the file was last written that a folio, or before 5.16 a page, belongs to. */
static __always_inline __s64 written_on(__u64 folio) {
  const __s64 second = 1000000000;
  struct inode *file = bpf_core_type_exists(struct folio)
                           ? BPF_CORE_READ((struct folio *)folio, mapping, host)
                           : BPF_CORE_READ((struct page *)folio, mapping, host);
  if (bpf_core_field_exists(file->i_mtime_sec))
    return BPF_CORE_READ(file, i_mtime_sec) * second + BPF_CORE_READ(file, i_mtime_nsec);
  struct timespec64 time = bpf_core_field_exists(struct inode___before_6_7, i_mtime)
                               ? BPF_CORE_READ((struct inode___before_6_7 *)file, i_mtime)
                               : BPF_CORE_READ((struct inode___before_6_11 *)file, __i_mtime);
  return time.tv_sec * second + time.tv_nsec;
}

/* The thread whose folder in /proc the current task has open as `fd`, or 0 if it is gone. */
static __always_inline __u64 task_behind(__u64 fd) {
  struct task_struct *self = current_task();
  struct file *file =
      (struct file *)read_s64((__u64)BPF_CORE_READ(self, files, fdt, fd) + fd * sizeof(void *));
  struct proc_inode *folder =
      (struct proc_inode *)((__u64)BPF_CORE_READ(file, f_inode) -
                            bpf_core_field_offset(struct proc_inode, vfs_inode));
  __u64 link = (__u64)BPF_CORE_READ(folder, pid, tasks[0].first);
  return link ? link - bpf_core_field_offset(struct task_struct, pid_links) : 0;
}

/* A hook's argument is `typed`: it can be read with one instruction, where others need a call. */
#define FIELD(typed, pointer, field) ((typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

/* Counters that this kernel was built without are 0. */
static __always_inline void read_counters(bool typed, struct task_struct *task,
                                          __s64 counters[TM_COUNTERS]) {
  bool has_wait = bpf_core_field_exists(task->sched_info.run_delay);
  bool has_io = bpf_core_field_exists(task->ioac.read_bytes);
  counters[TM_RUN_NS] = FIELD(typed, task, se.sum_exec_runtime);
  counters[TM_USER_NS] = FIELD(typed, task, utime);
  counters[TM_SYSTEM_NS] = FIELD(typed, task, stime);
  counters[TM_MINOR_FAULTS] = FIELD(typed, task, min_flt);
  counters[TM_MAJOR_FAULTS] = FIELD(typed, task, maj_flt);
  counters[TM_VOLUNTARY_SWITCHES] = FIELD(typed, task, nvcsw);
  counters[TM_INVOLUNTARY_SWITCHES] = FIELD(typed, task, nivcsw);
  counters[TM_WAIT_NS] = has_wait ? FIELD(typed, task, sched_info.run_delay) : 0;
  counters[TM_READ_BYTES] = has_io ? FIELD(typed, task, ioac.rchar) : 0;
  counters[TM_WRITTEN_BYTES] = has_io ? FIELD(typed, task, ioac.wchar) : 0;
  counters[TM_STORAGE_READ_BYTES] = has_io ? FIELD(typed, task, ioac.read_bytes) : 0;
  counters[TM_STORAGE_WRITTEN_BYTES] = has_io ? FIELD(typed, task, ioac.write_bytes) : 0;
}

/* All but the id, which a thread has given up by its last switch. */
static __always_inline void read_thread(bool typed, struct task_struct *task,
                                        struct tm_thread *thread) {
  thread->started_at = FIELD(typed, task, start_time);
  bpf_core_read(thread->comm, sizeof thread->comm, &task->comm);
  bpf_core_read(thread->affinity, sizeof thread->affinity, &task->cpus_mask);
}

static __always_inline bool is_process(bool typed, struct task_struct *task) {
  return FIELD(typed, task, pid) == FIELD(typed, task, tgid);
}

/* A thread's id as the agent's pid namespace numbers it, or 0 if it is not visible there. */
VERIFIED_ONCE int visible_tid(__u64 task_address) {
  struct task_struct *task = (struct task_struct *)task_address;
  struct pid *pid = BPF_CORE_READ(task, thread_pid);
  __u32 levels = BPF_CORE_READ(pid, level) + 1;
  __u64 numbers = (__u64)pid + bpf_core_field_offset(struct pid, numbers);
#pragma nounroll
  for (__u32 level = 0; level <= MAX_PID_NS_LEVEL && level < levels; level++) {
    struct upid *number = (struct upid *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(number, ns, ns.inum) == agent_pid_namespace) return BPF_CORE_READ(number, nr);
  }
  return 0;
}

VERIFIED_ONCE int visible_pid(__u64 task_address) {
  struct task_struct *task = (struct task_struct *)task_address;
  return visible_tid((__u64)BPF_CORE_READ(task, group_leader));
}
