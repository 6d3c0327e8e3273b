/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few kernel fields that the hooks read, and every difference between kernels.
 * They are declared by hand because a build host may have no BTF; CO-RE finds their offsets.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "tidemark/bpf_records.h"

enum {
  TASK_DEAD = 0x80,
  PF_EXITING = 0x4,
  PF_MEMALLOC = 0x800,
  SIGKILL = 9,
  MAX_PID_NS_LEVEL = 32,
};

enum node_stat_item { NR_ANON_MAPPED, NR_SHMEM, NR_SWAPCACHE };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
  int counter;
} atomic_t;

typedef struct {
  __s64 counter;
} atomic_long_t;

struct percpu_counter {
  __s64 count;
  __s32 *counters;
};

struct mm_struct {
  atomic_t mm_users;
  atomic_long_t pgtables_bytes;
  atomic_long_t hugetlb_usage;
  unsigned long arg_start;
  unsigned long arg_end;
  struct percpu_counter rss_stat[TM_RSS_COUNTERS];
};

struct mm_rss_stat {
  atomic_long_t count[TM_RSS_COUNTERS];
};

struct mm_struct___before_6_2 {
  struct mm_rss_stat rss_stat;
};

struct mmu_gather {
  struct mm_struct *mm;
};

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace *ns;
};

struct hlist_node {
  struct hlist_node *next;
};

struct hlist_head {
  struct hlist_node *first;
};

struct pid {
  unsigned int level;
  struct hlist_head tasks[1];
  struct upid numbers[1];
};

struct sched_entity {
  __u64 sum_exec_runtime;
};

struct sched_info {
  __u64 run_delay;
};

struct task_io_accounting {
  __u64 rchar;
  __u64 wchar;
  __u64 read_bytes;
  __u64 write_bytes;
};

typedef struct {
  __u32 val;
} kuid_t;

struct cred {
  kuid_t euid;
};

struct linux_binprm {
  unsigned int secureexec : 1;
};

struct signal_struct {
  struct mm_struct *oom_mm;
};

struct task_struct {
  unsigned int __state;
  unsigned int flags;
  struct sched_entity se;
  struct sched_info sched_info;
  struct mm_struct *mm;
  int exit_code;
  int exit_signal;
  unsigned int in_execve : 1;
  int pid;
  int tgid;
  struct task_struct *real_parent;
  struct task_struct *group_leader;
  struct pid *thread_pid;
  struct hlist_node pid_links[1];
  struct files_struct *files;
  __u64 utime;
  __u64 stime;
  unsigned long nvcsw;
  unsigned long nivcsw;
  unsigned long min_flt;
  unsigned long maj_flt;
  const struct cred *cred;
  struct signal_struct *signal;
  struct task_io_accounting ioac;
};

struct task_struct___before_5_14 {
  long state;
};

struct task_rss_stat {
  int count[TM_RSS_COUNTERS];
};

struct task_struct___before_6_2 {
  struct task_rss_stat rss_stat;
};

struct lruvec {
  unsigned long flags;
};

struct mem_cgroup;

struct mem_cgroup_per_node {
  struct lruvec lruvec;
  struct mem_cgroup *memcg;
};

struct bpf_array {
  void *pptrs[1];
};

struct timespec64 {
  __s64 tv_sec;
  long tv_nsec;
};

struct inode {
  __s64 i_mtime_sec;
  __u32 i_mtime_nsec;
};

struct inode___before_6_11 {
  struct timespec64 __i_mtime;
};

struct inode___before_6_7 {
  struct timespec64 i_mtime;
};

struct address_space {
  struct inode *host;
};

struct folio {
  struct address_space *mapping;
};

struct page {
  struct address_space *mapping;
};

struct proc_inode {
  struct pid *pid;
  struct inode vfs_inode;
};

struct file {
  struct inode *f_inode;
};

struct fdtable {
  struct file **fd;
};

struct files_struct {
  struct fdtable *fdt;
};

#pragma clang attribute pop

/* Set by the agent before the programs load. */
const volatile __u32 cpu_count = 1;
const volatile __u32 page_shift = 12;
const volatile __u32 agent_pid_namespace = 0;

#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))

/* The one atomic of 5.10. A compiler might choose one that returns a value, which needs 5.12. */
#define ADD(place, amount) \
  asm volatile("lock *(u64 *)(%0 + 0) += %1" ::"r"(&(place)), "r"((__s64)(amount)) : "memory")

/*
 * Verified once for each program, whatever its callers' states, which keeps loading quick.
 * 5.10 allows such a function only scalar arguments, so it is handed keys and not pointers.
 */
#define VERIFIED_ONCE __noinline

/* Keeps the index in plain sight: the verifier cannot bound what the optimiser would make of it. */
#define FOR_EACH(index, count) \
  for (__u64 index = 0; ({     \
         barrier_var(index);   \
         index < (count);      \
       });                     \
       index++)

/* An array's element. Older verifiers forget a bound that was checked after a spill, so the
 * check is made in the very register that indexes. */
#define AT(array, index)                                  \
  (array)[({                                              \
    __u64 checked = (index);                              \
    asm volatile("if %0 < %1 goto +1; %0 = 0"             \
                 : "+r"(checked)                          \
                 : "i"(sizeof(array) / sizeof *(array))); \
    checked;                                              \
  })]

#define STAT(item) ((int)bpf_core_enum_value(enum node_stat_item, item))

/* A pointer that the verifier tracks, as a plain number. Negating it twice is the cheapest way. */
static __always_inline __u64 address_of(const void *pointer) {
  __u64 address = (__u64)pointer;
  asm("%0 = -%0; %0 = -%0" : "+r"(address));
  return address;
}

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

static __always_inline bool is_reclaiming(void) {
  struct task_struct *task = current_task();
  return BPF_CORE_READ(task, flags) & PF_MEMALLOC;
}

static __always_inline bool is_in_exec(void) {
  struct task_struct *task = current_task();
  return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline __u64 current_mm(void) {
  struct task_struct *task = current_task();
  return (__u64)BPF_CORE_READ(task, mm);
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
         (__u64)counter * bpf_core_type_size(struct percpu_counter);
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
