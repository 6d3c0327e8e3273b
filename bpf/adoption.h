/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Brings tasks that are running already into a tree. */
#pragma once

#include "members.h"

/* Which adopted spaces share pages is unknown, so a tree's are all one family. */
VERIFIED_ONCE int adopt_space(__u64 mm, __u32 owner, __u32 handle, __s64 held) {
  struct space *space = find_space(mm);
  if (space) {
    struct tm_tree_set trees = space->history.trees;
    if (has_tree(&trees, handle)) return 0;
    return introduce_space(mm, add_tree(&trees, handle), handle, space_held(space));
  }
  space = create_space(mm, owner);
  if (!space) return doubt_tree(handle, TM_DOUBT_CAPACITY);
  seed_space(space, mm);
  space->lineage = ~(__u64)handle;
  struct family *family = bpf_map_lookup_elem(&families, &space->lineage);
  held = clamp(held, 0, space_size(space));
  if (family)
    join_family(family, space, held);
  else
    found_family(space, held);
  introduce_space(mm, 0, handle, held);
  poll_silent_gauges(space, mm);
  return 0;
}

static __always_inline bool is_exiting(struct task_struct *task) {
  return BPF_CORE_READ(task, flags) & PF_EXITING;
}

/* Says whether the task is new to the tree. */
VERIFIED_ONCE int adopt_member(__u64 address, __u32 handle) {
  struct task_struct *task = (struct task_struct *)address;
  __u32 pid = visible_pid(address);
  __u64 mm = (__u64)BPF_CORE_READ(task, mm);
  struct tm_tree *tree = find_tree(handle);
  if (!tree || !mm || is_exiting(task)) return 0;

  struct tm_member blank;
  __builtin_memset(&blank, 0, sizeof blank);
  blank.mm = mm;
  blank.pid = pid;
  blank.tid = visible_tid(address);
  bpf_map_update_elem(&members, &address, &blank, BPF_NOEXIST);
  struct tm_member *member = find_member(address);
  if (!member) return doubt_tree(handle, TM_DOUBT_CAPACITY);
  if (has_tree(&member->trees, handle) || add_tree(&member->trees, handle) < 0) return 0;

  __s64 counters[TM_COUNTERS];
  read_counters(false, task, counters);
  bank_counters(tree, counters, -1);
  struct tm_birth birth = {.event = event_header(TM_BIRTH, pid, (struct tm_tree_set){{handle}}),
                           .run_ns = counters[TM_RUN_NS],
                           .parent = visible_pid((__u64)BPF_CORE_READ(task, real_parent)),
                           .is_process = is_process(false, task),
                           .adopted = 1};
  announce_birth(&birth);
  return 1;
}

/* It may have made its last switch while it was being adopted, unseen. */
VERIFIED_ONCE int release_if_exiting(__u64 address) {
  struct task_struct *task = (struct task_struct *)address;
  if (is_exiting(task)) task_died(false, task);
  return 0;
}

/* `held` is its process's share of the anonymous pages that it maps. Says whether it is new. */
static __always_inline bool adopt_task(__u64 address, __u32 handle, __s64 held) {
  struct tm_member *member = adopt_member(address, handle) ? find_member(address) : NULL;
  if (!member) return false;
  adopt_space(member->mm, member->pid, handle, held);
  release_if_exiting(address);
  return true;
}
