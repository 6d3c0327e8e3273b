/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The life of an address space, and how its changes reach its family and its trees. */
#pragma once

#include "families.h"
#include "shmem.h"

/* Applies a change to the space and its trees, noting first what it held at any peak just ended. */
static __always_inline void credit_space(struct space *space, __u64 gauge, __s64 pages,
                                         __s64 memory) {
  struct tm_space_history *history = &space->history;
  __u32 held = space_held(space);
  FOR_EACH_TREE (i, history->trees) {
    if ((pages | memory) < 0) record_peaks(history->trees.handles[i]);
    __u32 peak = credit_tree(history->trees.handles[i], gauge, pages, memory);
    if (peak != history->shares[i].peak) history->shares[i] = (struct tm_share){peak, held};
  }
  if (pages) ADD(AT(space->pages, gauge), pages);
}

static __always_inline void note_own_peaks(struct space *space) {
  __s64 rss = tm_resident(space->pages);
  RAISE(space->history.peak_rss, rss);
  RAISE(space->history.peak_held, space_held(space));
  FOR_EACH_TREE (i, space->history.trees)
    note_mappings(space->history.trees.handles[i], rss, space->pages[TM_FILE],
                  space->pages[TM_SHMEM]);
}

/* Pages that other members gave up before the newest peak were this one's at that peak. */
VERIFIED_ONCE int take_over_pages(__u64 mm, __u64 falling) {
  struct space *space = find_space(mm);
  struct family *family = space ? find_family(space) : NULL;
  if (!family) return 0;
  if (falling) record_peaks(space->history.trees.handles[0]);
  __u32 peak = newest_peak(space);
  if (family->uncharged_since_peak != peak && space->history.shares[0].peak != peak)
    settle_charge(space, family, 0);
  return 0;
}

VERIFIED_ONCE int change_space(__u64 mm, __u64 gauge, __s64 pages) {
  struct space *space = pages ? find_space(mm) : NULL;
  if (!space) return 0;
  struct family *family = find_family(space);
  if (family && family->uncharged > 0) take_over_pages(mm, pages < 0);
  if (pages < 0) note_own_peaks(space);
  __s64 memory = 0;
  if (is_size(gauge)) memory = family ? resize_family(family, space, mm, gauge, pages) : pages;
  credit_space(space, gauge, pages, memory);
  if (!family || !is_size(gauge)) return 0;
  if (memory) ADD(space->charge, memory);
  settle_charge(space, family, 0);
  return 0;
}

/* The same, for what nearly every event is: a page fault in a process that shares nothing. */
static __always_inline void change_space_quickly(struct space *space, __u64 mm, __u64 gauge,
                                                 __s64 pages) {
  if (pages > 0 && gauge == TM_ANON && !space->in_family)
    credit_space(space, TM_ANON, pages, pages);
  else
    change_space(mm, gauge, pages);
}

/* Page tables and hugetlb pages fire no event of their own. */
static __always_inline void poll_silent_gauges(struct space *space, __u64 mm) {
  change_space(mm, TM_PAGE_TABLES, mm_page_tables(mm) - space->pages[TM_PAGE_TABLES]);
  __s64 huge = mm_hugetlb_pages(mm) - space->pages[TM_HUGETLB];
  if (!huge) return;
  change_space(mm, TM_HUGETLB, huge);
  doubt_trees(&space->history.trees, TM_DOUBT_HUGETLB);
}

/* Takes whatever is left of a space out of its trees, and forgets it. */
VERIFIED_ONCE int drop_space(__u64 mm) {
  struct space *space = find_space(mm);
  if (!space) return 0;
  FOR_EACH (gauge, TM_GAUGES) change_space(mm, gauge, -space->pages[gauge]);
  struct family *family = find_family(space);
  if (family) credit_space(space, TM_ANON, 0, leave_family(family, space));
  struct tm_space_end end = {event_header(TM_SPACE_END, space->owner, space->history.trees),
                             space->history};
  bpf_map_delete_elem(&spaces, &mm);
  emit(&end.event, sizeof end);
  return 0;
}

/* The kernel reuses an mm_struct at once, so a space goes as soon as it is unused and empty. */
static __always_inline void drop_space_if_empty(struct space *space, __u64 mm) {
  if (!mm_is_unused(mm)) return;
  __u64 task = bpf_get_current_task();
  if (!space->torn_down_by) space->torn_down_by = task;
  /* Before 6.2 every thread has flushed its cache by now, whatever was last seen in it. */
  const __s64 *pages = rss_has_cpu_slots() ? space->pages : space->shared_counts;
  if (space->torn_down_by == task &&
      !(pages[TM_FILE] | pages[TM_ANON] | pages[TM_SWAP] | pages[TM_SHMEM]))
    drop_space(mm);
}

/* An empty record that belongs to no tree yet, so that events pass it by. */
static __always_inline struct space *create_space(__u64 mm, __u32 owner) {
  __u32 first = 0;
  struct space *blank = bpf_map_lookup_elem(&blank_space, &first);
  if (!blank || bpf_map_update_elem(&spaces, &mm, blank, BPF_NOEXIST)) return NULL;
  struct space *space = find_space(mm);
  if (space) space->owner = owner;
  return space;
}

/* A page gained its first mapping or lost its last, by the current task's doing. */
VERIFIED_ONCE int anon_mapping_changed(__s64 pages) {
  __u64 task = bpf_get_current_task();
  struct cpu_state *cpu = this_cpu();
  if (!cpu) return 0;
  if (pages > 0 && cpu->counted_for == task) {
    cpu->counted_for = 0;
    return 0;
  }
  struct tm_member *actor = find_member(task);
  /* Within exec, a task maps pages into its new address space while it still has the old record. */
  struct space *space =
      actor && (pages < 0 || actor->mm == current_mm()) ? find_space(actor->mm) : NULL;
  struct family *family = space ? find_family(space) : NULL;
  if (!family || family->members < 2) {
    cpu->anon_unmapped -= pages;
    return 0;
  }
  if (is_reclaiming()) return 0;
  if (family->uncharged > 0) take_over_pages(actor->mm, pages < 0);
  if (pages < 0) RAISE(space->history.peak_held, space_held(space));
  ADD(family->figure, pages);
  credit_space(space, TM_ANON, 0, pages);
  ADD(space->charge, pages);
  /* It has copied a page that it made, and left the original to the others. */
  if (pages > 0 && space->charge > space_size(space) + pages) settle_charge(space, family, pages);
  return 0;
}
