/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counts each anonymous page once.
 *
 * Only address spaces related by fork without exec, a family, can share such pages. A family of one
 * holds exactly its size. In a larger one the memory cgroup's NR_ANON_MAPPED tells when a page
 * gains its first mapping or loses its last. That event names no address space, so it is believed
 * only for what a member does to its own; what reclaim and outsiders do is read from the change in
 * size.
 */
#pragma once

#include "trees.h"

static __always_inline bool is_size(__u64 gauge) {
  return gauge == TM_ANON || gauge == TM_SWAP;
}

/* Swapped or not. */
static __always_inline __s64 space_size(const struct space *space) {
  return space->pages[TM_ANON] + space->pages[TM_SWAP];
}

/* The part of the tree's memory that is put down to this address space. */
static __always_inline __s64 space_held(const struct space *space) {
  return clamp(space->in_family ? space->charge : space_size(space), 0, ~0U);
}

static __always_inline struct family *find_family(const struct space *space) {
  return space->in_family ? bpf_map_lookup_elem(&families, &space->lineage) : NULL;
}

static __always_inline __u32 newest_peak(const struct space *space) {
  struct tm_tree *tree = find_tree(space->history.trees.handles[0]);
  return tree ? tree->peak : 0;
}

/* Pages outlive their mapping by the member that made them, so other members take over the charge.
 */
static __always_inline void settle_charge(struct space *space, struct family *family,
                                          __s64 growing) {
  __s64 taken =
      clamp(space->charge + family->uncharged, 0, space_size(space) + growing) - space->charge;
  if (!taken) return;
  if (taken < 0 && family->uncharged <= 0) family->uncharged_since_peak = newest_peak(space);
  ADD(space->charge, taken);
  ADD(family->uncharged, -taken);
}

/* No event says whether a swap entry is shared, which matters once more than a trifle is. */
static __always_inline void doubt_if_sharing(struct space *space, const struct family *family) {
  const __s64 trifle = ((1 << 20) >> page_shift) + ((__u64)family->figure / 200);
  if (family->sum - family->figure > trifle)
    doubt_trees(&space->history.trees, TM_DOUBT_SHARED_SWAP);
}

/* The part of a change in size that no believable memcg event will report. */
VERIFIED_ONCE int unreported_change(__u64 mm, __u64 gauge, __s64 pages) {
  struct cpu_state *cpu = this_cpu();
  if (!cpu || !memcg_fires || is_reclaiming()) return pages;
  __u64 task = bpf_get_current_task();
  struct tm_member *actor = find_member(task);
  bool own = actor && actor->mm == mm;
  __s64 risen = cpu->anon_risen;
  cpu->anon_risen = own && gauge == TM_ANON ? pages : 0;
  if (gauge == TM_SWAP) {
    if (pages > 0 || pages != -risen) return pages;
    cpu->counted_for = task; /* A swap-in. */
    return 0;
  }
  /* Exec books its arguments to the old address space, then takes them off as they move out. */
  if (own) return pages < 0 && is_in_exec() && mm == current_mm() ? pages : 0;
  return pages > 0 ? pages : -clamp(cpu->anon_unmapped, 0, -pages);
}

/* Takes a change in a member's size, before it is applied. Gives the change in the figure. */
static __always_inline __s64 resize_family(struct family *family, struct space *space, __u64 mm,
                                           __u64 gauge, __s64 pages) {
  ADD(family->sum, pages);
  __s64 step = pages;
  if (family->members > 1) {
    __s64 figure = READ_ONCE(family->figure);
    __s64 next = figure + unreported_change(mm, gauge, pages);
    /* The memcg event for growth comes before or after this one, so growth leaves room for it. */
    if (pages > 0)
      RAISE(next, space_size(space));
    else
      next = clamp(next, space_size(space) + pages, family->sum);
    step = next - figure;
    if (gauge == TM_SWAP) doubt_if_sharing(space, family);
  }
  if (step) ADD(family->figure, step);
  return step;
}

/* Makes `space` the first member of its family, unless there is one. */
static __always_inline struct family *found_family(struct space *space, __s64 held) {
  struct family first;
  __builtin_memset(&first, 0, sizeof first);
  first.members = 1;
  first.sum = space_size(space);
  first.figure = held;
  if (!space->in_family && !bpf_map_update_elem(&families, &space->lineage, &first, BPF_NOEXIST)) {
    space->charge = held;
    space->in_family = 1;
  }
  return bpf_map_lookup_elem(&families, &space->lineage);
}

/* `held` is how many of the newcomer's pages no other member maps. */
static __always_inline void join_family(struct family *family, struct space *space, __s64 held) {
  ADD(family->sum, space_size(space));
  ADD(family->figure, held);
  ADD(family->members, 1);
  ADD(forked_spaces, 1);
  space->charge = held;
  space->in_family = 1;
}

/* For an address space whose size is 0. Gives the change in the figure. */
static __always_inline __s64 leave_family(struct family *family, struct space *space) {
  ADD(family->members, -1);
  /* The last member shares with nobody, so any drift ends here. */
  __s64 step = READ_ONCE(family->members) <= 1 ? FOLLOW(family->figure, READ_ONCE(family->sum)) : 0;
  ADD(family->uncharged, space->charge + step);
  if (READ_ONCE(family->members) || bpf_map_delete_elem(&families, &space->lineage))
    ADD(forked_spaces, -1);
  return step;
}
