/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few kernel fields that the hooks read. They are declared by hand because a build host may
 * have no BTF; CO-RE finds their offsets.
 */
#pragma once

#include <linux/types.h>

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

struct file;

struct mm_struct {
  atomic_t mm_users;
  atomic_long_t pgtables_bytes;
  atomic_long_t hugetlb_usage;
  unsigned long arg_start;
  unsigned long arg_end;
  unsigned long env_end;
  struct file *exe_file;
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
  kuid_t uid;
  kuid_t euid;
};

struct linux_binprm {
  unsigned int secureexec : 1;
};

struct signal_struct {
  atomic_t live;
  struct mm_struct *oom_mm;
};

struct cpumask {
  unsigned long bits[1];
};

struct task_struct {
  unsigned int __state;
  unsigned int flags;
  struct sched_entity se;
  struct sched_info sched_info;
  struct cpumask cpus_mask;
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
  __u64 start_time;
  unsigned long min_flt;
  unsigned long maj_flt;
  const struct cred *cred;
  __u64 self_exec_id;
  char comm[TM_COMM_BYTES];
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

struct qstr {
  const unsigned char *name;
};

struct dentry {
  struct qstr d_name;
};

struct path {
  struct dentry *dentry;
};

struct file {
  struct path f_path;
  struct inode *f_inode;
};

struct fdtable {
  struct file **fd;
};

struct files_struct {
  struct fdtable *fdt;
};

#pragma clang attribute pop
