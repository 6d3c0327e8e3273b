/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who belongs to which tree: birth, exec, death and adoption. */
#pragma once

#include "rss.h"

VERIFIED_ONCE int count_birth(__u32 handle, __u64 at, bool is_process) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree) return 0;
  if (!tree->started_at) tree->started_at = at;
  ADD(tree->births, 1);
  ADD(tree->processes, is_process);
  if (tree->over_limit) enforce_limit(handle);
  return 0;
}

static __always_inline void announce_birth(struct task_struct *task, __u32 pid,
                                           struct tm_tree_set set, bool adopted) {
  struct tm_birth birth = {.event = event_header(TM_BIRTH, pid, set), .adopted = adopted};
  birth.is_process = BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
  birth.run_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
  birth.parent = visible_pid(BPF_CORE_READ(task, real_parent));
  BPF_CORE_READ_INTO(&birth.comm, task, comm);
  FOR_EACH_TREE (i, set) count_birth(set.handles[i], birth.event.at, birth.is_process);
  emit(&birth.event, sizeof birth);
}

/* Credits a seeded space to one tree, with `held` of its pages new to that tree. */
VERIFIED_ONCE int introduce_space(__u64 mm, __u32 handle, __s64 held) {
  struct space *space = find_space(mm);
  if (!space) return 0;
  for (__u32 gauge = 0; gauge < TM_GAUGES; gauge++)
    credit_tree(handle, gauge, space->pages[gauge], 0);
  __u32 peak = credit_tree(handle, TM_ANON, 0, held);
  int place = add_tree(&space->history.trees, handle);
  if (place >= 0) space->history.shares[place] = (struct tm_share){peak, 0};
  return 0;
}

/* Fork has filled the child's address space already, with pages that are all the parent's. */
VERIFIED_ONCE int fork_space(__u64 parent_mm, __u64 mm, __u32 owner) {
  struct space *parent = find_space(parent_mm);
  if (!parent) return 0;
  struct family *family = found_family(parent, space_size(parent));
  struct space *space = family ? create_space(mm, owner) : NULL;
  if (!space) {
    doubt_trees(&parent->history.trees, TM_DOUBT_CAPACITY);
    return 0;
  }
  seed_space(space, mm);
  space->lineage = parent->lineage;
  join_family(family, space, 0);
  FOR_EACH_TREE (i, parent->history.trees) introduce_space(mm, parent->history.trees.handles[i], 0);
  if (space->pages[TM_SWAP]) doubt_if_sharing(space, family);
  poll_silent_gauges(mm);
  return 0;
}

/* The tree that the current thread has asked its next child process to root, or 0. */
static __always_inline __u32 claim_root(void) {
  __u32 tid = visible_tid(bpf_get_current_task());
  __u32 *armed = bpf_map_lookup_elem(&spawners, &tid);
  if (!armed) return 0;
  __u32 handle = *armed;
  bpf_map_delete_elem(&spawners, &tid);
  return handle;
}

VERIFIED_ONCE int task_born(__u64 address) {
  struct task_struct *task = (struct task_struct *)address;
  struct tm_member *parent = find_member(bpf_get_current_task());
  if (!parent && !spawner_count) return 0;
  struct tm_member child;
  __builtin_memset(&child, 0, sizeof child);
  if (parent && has_open_tree(&parent->trees)) child.trees = parent->trees;
  __u32 rooted =
      spawner_count && BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid) ? claim_root() : 0;
  if (rooted) add_tree(&child.trees, rooted);
  if (!child.trees.handles[0]) return 0;

  child.mm = (__u64)BPF_CORE_READ(task, mm);
  child.pid = visible_pid(task);
  if (bpf_map_update_elem(&members, &address, &child, BPF_ANY)) {
    doubt_trees(&child.trees, TM_DOUBT_CAPACITY);
    return 0;
  }
  announce_birth(task, child.pid, child.trees, false);
  __u64 parent_mm = current_mm();
  if (child.mm == parent_mm) return 0;
  credit_thread_cache(bpf_get_current_task());
  fork_space(parent_mm, child.mm, child.pid);
  return 0;
}

/* Exec has filled the new address space with pages that are all its own. */
static __always_inline void exec_space(struct tm_member *member) {
  struct cpu_state *cpu = this_cpu();
  struct space *space = cpu ? create_space(member->mm, member->pid) : NULL;
  if (!space) {
    doubt_trees(&member->trees, TM_DOUBT_CAPACITY);
    return;
  }
  seed_space(space, member->mm);
  space->lineage = ++cpu->lineages * cpu_count + bpf_get_smp_processor_id();
  FOR_EACH_TREE (i, member->trees)
    introduce_space(member->mm, member->trees.handles[i], space_size(space));
}

static __always_inline void announce_exec(struct task_struct *task,
                                          const struct tm_member *member) {
  struct tm_exec exec;
  exec.event = event_header(TM_EXEC, member->pid, member->trees);
  bpf_get_current_comm(exec.comm, sizeof exec.comm);
  __u64 bytes = task->mm->arg_end - task->mm->arg_start;
  if (bytes > sizeof exec.command) bytes = sizeof exec.command;
  /* Older verifiers do not take a read of variable size as initialising the stack. */
  __builtin_memset(exec.command, 0, sizeof exec.command);
  bpf_probe_read_user(exec.command, bytes, (void *)task->mm->arg_start);
  emit(&exec.event, offsetof(struct tm_exec, command) + bytes);
}

VERIFIED_ONCE int replace_space(__u64 task) {
  struct tm_member *member = find_member(task);
  if (!member) return 0;
  drop_space_torn_down_by(member->mm, task);
  member->mm = current_mm();
  __builtin_memset(member->cached, 0, sizeof member->cached);
  exec_space(member);
  credit_thread_cache(task);
  return 0;
}

/* Adds a task's counters to a tree's, or with `sign` -1 takes them away. */
VERIFIED_ONCE int bank_counters(__u32 handle, __u64 task, __s64 sign) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree) return 0;
  __s64 counters[TM_COUNTERS] = {};
  read_counters((struct task_struct *)task, counters);
  for (int i = 0; i < TM_COUNTERS; i++) ADD(tree->counters[i], sign * counters[i]);
  return 0;
}

/* Says whether that was the tree's last task. */
VERIFIED_ONCE int count_death(__u32 handle, bool oom_killed) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree) return 0;
  ADD(tree->oom_kills, oom_killed);
  ADD(tree->deaths, 1);
  return READ_ONCE(tree->deaths) == READ_ONCE(tree->births);
}

/* At a task's last switch, when its run time includes tearing down its memory. */
VERIFIED_ONCE int task_died(__u64 address) {
  struct tm_member *found = find_member(address);
  if (!found) return 0;
  struct tm_member member = *found;
  /* Out of the map first, so that a list of the living and the totals never both count it. */
  if (bpf_map_delete_elem(&members, &address)) return 0;
  drop_space_torn_down_by(member.mm, address);

  struct task_struct *task = (struct task_struct *)address;
  struct tm_exit exit = {.event = event_header(TM_EXIT, member.pid, member.trees)};
  exit.run_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
  exit.wait_status = BPF_CORE_READ(task, exit_code);
  exit.oom_killed = exit.wait_status == SIGKILL && BPF_CORE_READ(task, signal, oom_mm) &&
                    BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
  /* The record goes first, so that an agent which sees the tree empty finds every exit. */
  emit(&exit.event, sizeof exit);
  bool emptied = false;
  FOR_EACH_TREE (i, member.trees) {
    bank_counters(member.trees.handles[i], address, 1);
    emptied |= count_death(member.trees.handles[i], exit.oom_killed);
  }
  if (emptied) wake_agent();
  return 0;
}
