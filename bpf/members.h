/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Who belongs to which tree: birth, exec, death and adoption. */
#pragma once

#include "rss.h"

static __always_inline void announce_birth(struct tm_birth *birth) {
  FOR_EACH_TREE (i, birth->event.trees) {
    struct tm_tree *tree = find_tree(birth->event.trees.handles[i]);
    if (!tree) continue;
    if (!tree->started_at) {
      tree->started_at = birth->event.at;
      tree->root_pid = birth->event.pid;
    }
    ADD(tree->births, 1);
    ADD(tree->processes, birth->is_process);
  }
  emit(&birth->event, sizeof *birth);
}

/* Credits a seeded space to one tree, with `held` of its pages new to that tree. */
VERIFIED_ONCE int introduce_space(__u64 mm, __u64 place, __u32 handle, __s64 held) {
  struct space *space = find_space(mm);
  struct tm_tree *tree = find_tree(handle);
  if (!space || place >= TM_MAX_NESTING) return 0;
  if (!tree) {
    space->history.trees.handles[place] = handle; /* Closed, but a set has no gaps. */
    return 0;
  }
  FOR_EACH (gauge, TM_GAUGES) ADD(tree->pages[gauge], space->pages[gauge]);
  ADD(tree->memory, held);
  space->history.shares[place] = (struct tm_share){tree->peak, 0};
  space->history.trees.handles[place] = handle;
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
  FOR_EACH_TREE (i, parent->history.trees)
    introduce_space(mm, i, parent->history.trees.handles[i], 0);
  if (space->pages[TM_SWAP]) doubt_if_sharing(space, family);
  return 0;
}

/* Makes `child` the root of the tree, if any, that the current thread has asked for. */
static __always_inline void claim_root(struct tm_member *child, __u32 uid) {
  __u32 tid = visible_tid(bpf_get_current_task());
  __u32 *armed = bpf_map_lookup_elem(&spawners, &tid);
  struct tm_tree *tree = armed ? find_tree(*armed) : NULL;
  if (!tree) return;
  bpf_map_delete_elem(&spawners, &tid);
  /* The user who asked may be gone, and the id another's by now. */
  if (tree->owner && tree->owner != uid) return;
  if (tree->owner) child->account = tm_account_of(tree->owner);
  add_tree(&child->trees, tree->handle);
}

/* Says whether there was room. */
static __always_inline bool enlist(__u64 task, const struct tm_member *member) {
  bool within_quota = AT(account_tasks, member->account) < TM_USER_TASKS;
  if (!within_quota || bpf_map_update_elem(&members, &task, member, BPF_ANY)) {
    doubt_trees(&member->trees, within_quota ? TM_DOUBT_CAPACITY : TM_DOUBT_QUOTA);
    return false;
  }
  if (member->account) ADD(AT(account_tasks, member->account), 1);
  return true;
}

static __always_inline void task_born(struct task_struct *task) {
  struct tm_member *parent = find_member(bpf_get_current_task());
  if (!parent && !spawner_count) return;
  struct tm_member child;
  __builtin_memset(&child, 0, sizeof child);
  if (parent && has_open_tree(&parent->trees)) {
    child.trees = parent->trees;
    child.account = parent->account;
    child.guarded = parent->guarded;
  }
  /* Neither a thread nor the agent's own witness signals its parent when it ends. */
  if (spawner_count && task->exit_signal > 0) claim_root(&child, task->cred->euid.val);
  if (!child.trees.handles[0]) return;

  __u64 address = address_of(task);
  child.mm = address_of(task->mm);
  child.pid = visible_pid(address);
  child.tid = visible_tid(address);
  if (!enlist(address, &child)) return;
  struct tm_birth birth = {.event = event_header(TM_BIRTH, child.pid, child.trees),
                           .parent = visible_pid(address_of(task->real_parent)),
                           .is_process = is_process(true, task)};
  birth.event.guarded = child.guarded;
  announce_birth(&birth);
  if (parent && child.mm != parent->mm) fork_space(parent->mm, child.mm, child.pid);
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
    introduce_space(member->mm, i, member->trees.handles[i], space_size(space));
}

static __always_inline void announce_exec(struct task_struct *task,
                                          const struct tm_member *member) {
  struct tm_exec exec;
  exec.event = event_header(TM_EXEC, member->pid, member->trees);
  exec.event.guarded = member->guarded;
  bpf_get_current_comm(exec.comm, sizeof exec.comm);
  __u64 bytes = task->mm->arg_end - task->mm->arg_start;
  if (bytes > sizeof exec.command) bytes = sizeof exec.command;
  /* Older verifiers do not take a read of variable size as initialising the stack. */
  __builtin_memset(exec.command, 0, sizeof exec.command);
  bpf_probe_read_user(exec.command, bytes, (void *)task->mm->arg_start);
  emit(&exec.event, offsetof(struct tm_exec, command) + bytes);
}

static __always_inline void task_execed(struct task_struct *task, struct linux_binprm *program) {
  struct tm_member *member = find_member(address_of(task));
  if (!member) return;
  member->guarded |= BPF_CORE_READ_BITFIELD_PROBED(program, secureexec);
  member->mm = address_of(task->mm);
  member->tid = member->pid;
  __builtin_memset(member->cached, 0, sizeof member->cached);
  exec_space(member);
  announce_exec(task, member);
}

/* Adds a task's counters to a tree's, or with `sign` -1 takes them away. */
static __always_inline void bank_counters(struct tm_tree *tree, const __s64 *counters, __s64 sign) {
  FOR_EACH (i, TM_COUNTERS) ADD(tree->counters[i], sign * counters[i]);
}

/* At a task's last switch, when its run time includes tearing down its memory. */
static __always_inline void task_died(bool typed, struct task_struct *task) {
  __u64 address = address_of(task);
  struct tm_member *member = find_member(address);
  if (!member) return;
  struct tm_exit exit;
  exit.event = event_header(TM_EXIT, member->pid, member->trees);
  exit.thread.tid = member->tid;
  __u64 account = member->account;
  /* Out of the map first, so that a list of the living and the totals never both count it. */
  if (bpf_map_delete_elem(&members, &address)) return;
  if (account) ADD(AT(account_tasks, account), -1);

  __s64 counters[TM_COUNTERS];
  read_counters(typed, task, counters);
  __builtin_memcpy(exit.times, counters, sizeof exit.times);
  read_thread(typed, task, &exit.thread);
  exit.wait_status = FIELD(typed, task, exit_code);
  exit.oom_killed =
      exit.wait_status == SIGKILL && is_process(typed, task) && BPF_CORE_READ(task, signal, oom_mm);
  /* The record goes first, so that an agent which sees the tree empty finds every exit. */
  emit(&exit.event, sizeof exit);
  FOR_EACH_TREE (i, exit.event.trees) {
    struct tm_tree *tree = find_tree(exit.event.trees.handles[i]);
    if (!tree) continue;
    bank_counters(tree, counters, 1);
    ADD(tree->oom_kills, exit.oom_killed);
    tree->last_death_at = exit.event.at;
    if (exit.event.pid == tree->root_pid) tree->root_died_at = exit.event.at;
    ADD(tree->deaths, 1);
    if (tree->wakes_when_empty && tree->deaths == tree->births) wake_agent();
  }
}
