/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Brings tasks that are running already into a tree. */
#pragma once

#include "members.h"

/* Which adopted spaces share pages is unknown, so a tree's are all one family. */
VERIFIED_ONCE int adopt_space(__u64 mm, __u32 owner, __u32 handle, __s64 held) {
  struct space *space = find_space(mm);
  if (space)
    return has_tree(&space->history.trees, handle) ? 0
                                                   : introduce_space(mm, handle, space_held(space));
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
  introduce_space(mm, handle, held);
  return poll_silent_gauges(mm);
}

static __always_inline bool is_exiting(struct task_struct *task) {
  return BPF_CORE_READ(task, flags) & PF_EXITING;
}

/* `held` is its process's share of the anonymous pages that it maps. Says whether it is new. */
VERIFIED_ONCE int adopt_task(__u64 address, __u32 handle, __s64 held) {
  struct task_struct *task = (struct task_struct *)address;
  __u32 pid = visible_pid(task);
  __u64 mm = (__u64)BPF_CORE_READ(task, mm);
  if (!mm || is_exiting(task)) return 0;

  struct tm_member blank;
  __builtin_memset(&blank, 0, sizeof blank);
  blank.mm = mm;
  blank.pid = pid;
  bpf_map_update_elem(&members, &address, &blank, BPF_NOEXIST);
  struct tm_member *member = find_member(address);
  if (!member) return doubt_tree(handle, TM_DOUBT_CAPACITY);
  if (has_tree(&member->trees, handle) || add_tree(&member->trees, handle) < 0) return 0;

  bank_counters(handle, address, -1);
  announce_birth(task, pid, (struct tm_tree_set){{handle}}, true);
  adopt_space(mm, pid, handle, held);
  credit_thread_cache(address);
  /* It may have made its last switch in the meantime, unseen. */
  if (is_exiting(task)) task_died(address);
  return 1;
}
