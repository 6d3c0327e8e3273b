/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The jobs of the host's cron. For each, cron forks a keeper that stays root, whose child becomes
 * the user and execs the shell. That exec roots a tree which the agent has opened beforehand.
 */
#pragma once

#include "members.h"
#include "tidemark/bpf_cron_records.h"

/* Only the daemon creates these. */
MAP(cron_slots, HASH, struct tm_cron_slot, __u32, TM_CRON_JOBS, 0); /* The handles that wait. */
MAP(cron_jobs, HASH, __u32, struct tm_cron_end, TM_CRON_JOBS, 0);   /* By the kernel's own pid. */

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 2 << 20);
} cron_starts SEC(".maps");

/* By its file, since anyone can choose a comm, and since an upgrade changes the inode. */
static __always_inline bool runs_cron(struct task_struct *task) {
  const unsigned char *file = BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name);
  char name[8];
  return bpf_probe_read_kernel_str(name, sizeof name, file) == sizeof "cron" && name[0] == 'c' &&
         name[1] == 'r' && name[2] == 'o' && name[3] == 'n';
}

static __always_inline bool is_in_agents_pid_namespace(struct task_struct *task) {
  struct pid *pid = BPF_CORE_READ(task, thread_pid);
  struct upid *own =
      (struct upid *)((__u64)pid + bpf_core_field_offset(struct pid, numbers) +
                      (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid));
  return BPF_CORE_READ(own, ns, ns.inum) == agent_pid_namespace;
}

/* Only the first exec is cron's doing. A later one is the job's, and can say anything. */
static __always_inline bool is_cron_job(struct task_struct *task) {
  struct task_struct *keeper = task->real_parent;
  if (task->self_exec_id != keeper->self_exec_id + 1) return false;
  keeper = (struct task_struct *)address_of(keeper);
  return runs_cron(keeper) && BPF_CORE_READ(keeper, cred, uid.val) == 0 &&
         is_in_agents_pid_namespace(keeper);
}

/* Deleting is what takes a slot, so that no two jobs get one tree. Gives the handle, or 0. */
VERIFIED_ONCE int take_slot(__u32 uid, __u32 number) {
  struct tm_cron_slot slot = {uid, number};
  __u32 *waiting = bpf_map_lookup_elem(&cron_slots, &slot);
  __u32 handle = waiting ? *waiting : 0;
  return handle && !bpf_map_delete_elem(&cron_slots, &slot) ? handle : 0;
}

/* The tracker's own exec hook runs next, finds a member, and does the rest. */
VERIFIED_ONCE int root_cron_tree(__u32 handle, __u32 uid) {
  __u64 address = bpf_get_current_task();
  struct task_struct *task = current_task();
  struct tm_member blank;
  __builtin_memset(&blank, 0, sizeof blank);
  blank.pid = visible_pid(address);
  blank.account = tm_account_of(uid);
  blank.trees.handles[0] = handle;
  struct tm_member *known = find_member(address); /* Cron itself may be measured. */
  if (known ? add_tree(&known->trees, handle) < 0 : !enlist(address, &blank)) return 0;
  struct tm_birth birth = {.event = event_header(TM_BIRTH, blank.pid, blank.trees),
                           .parent = visible_pid((__u64)BPF_CORE_READ(task, real_parent)),
                           .is_process = true};
  announce_birth(&birth);
  return 0;
}

/* Gives the number of the slot that it took. */
VERIFIED_ONCE int measure_cron_job(__u32 uid) {
  FOR_EACH (number, TM_CRON_SLOTS) {
    __u32 handle = take_slot(uid, number);
    if (!handle) continue;
    root_cron_tree(handle, uid);
    return number;
  }
  return TM_CRON_SLOTS;
}

static __always_inline void read_cron_text(struct task_struct *task, struct tm_cron_start *start) {
  __u64 first = BPF_CORE_READ(task, mm, arg_start);
  __u64 bytes = BPF_CORE_READ(task, mm, env_end) - first;
  start->argument_bytes = BPF_CORE_READ(task, mm, arg_end) - first;
  if (bytes > sizeof start->text) bytes = sizeof start->text;
  start->text_bytes = bpf_probe_read_user(start->text, bytes, (void *)first) ? 0 : bytes;
}

/* A second call for one exec does nothing. */
static __always_inline void cron_job_may_start(struct task_struct *task) {
  if (!is_cron_job(task)) return;
  __u32 job = task->tgid;
  struct tm_cron_end running = {};
  if (bpf_map_update_elem(&cron_jobs, &job, &running, BPF_NOEXIST)) return;
  struct tm_cron_start *start = bpf_ringbuf_reserve(&cron_starts, sizeof *start, 0);
  if (!start) {
    bpf_map_delete_elem(&cron_jobs, &job);
    return;
  }
  start->at = bpf_ktime_get_ns();
  start->job = job;
  start->pid = visible_pid(address_of(task));
  /* The real uid: a crontab can name a setuid program as its SHELL. */
  __u32 uid = bpf_get_current_uid_gid();
  start->slot = (struct tm_cron_slot){uid, measure_cron_job(uid)};
  read_cron_text(current_task(), start);
  bpf_ringbuf_submit(start, 0);
}

/* Only a parent can wait for a status, so it is left where the agent can read it. */
static __always_inline void cron_job_may_end(struct task_struct *task) {
  __u32 job = task->tgid;
  struct tm_cron_end *end = bpf_map_lookup_elem(&cron_jobs, &job);
  if (!end || end->at || task->signal->live.counter) return;
  end->wait_status = task->exit_code;
  end->at = bpf_ktime_get_ns();
}
