/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Shared memory: tmpfs files, System V segments and shared anonymous mappings.
 *
 * A page is credited to the trees of the task that creates or frees it. No event says whose page an
 * outsider frees, only which memory cgroup paid for it. So `shmem_freed` counts all frees by (a
 * hash of) cgroup, and a tree's `shmem_mark` is the count that its own frees explain. The rest is
 * doubt.
 */
#pragma once

#include "trees.h"

static __always_inline __u32 shmem_bucket(__u64 memcg) {
  const __u64 golden_ratio = 0x9e3779b97f4a7c15;
  return ((memcg * golden_ratio) >> 32) % TM_SHMEM_BUCKETS;
}

/* A file that was last `written` before the tree began holds nothing of the tree's. */
VERIFIED_ONCE int tree_changed_shmem(__u32 handle, __u32 bucket, __s64 pages, __s64 written) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree) return 0;
  if (pages > 0 && (!tree->shmem || bucket != tree->shmem_bucket)) {
    tree->shmem_mark = shmem_freed[bucket % TM_SHMEM_BUCKETS] - doubted_shmem(tree);
    tree->shmem_bucket = bucket;
  }
  if (pages < 0 && bucket == tree->shmem_bucket) ADD(tree->shmem_mark, -pages);
  if (written < tree->opened_on) return 0;
  if (pages < 0) record_peaks(handle);
  if (pages < -tree->shmem) pages = -tree->shmem;
  ADD(tree->shmem, pages);
  credit_tree(handle, TM_SHMEM, 0, pages);
  return 0;
}

/* Tells a tree what one of its address spaces has mapped, before that changes. */
VERIFIED_ONCE int note_mappings(__u32 handle, __s64 rss, __s64 file, __s64 shmem) {
  struct tm_tree *tree = find_tree(handle);
  struct tm_peaks *seen = find_peaks(handle);
  if (!tree || !seen) return 0;
  __s64 own = clamp(shmem, 0, tree->shmem);
  RAISE(seen->process_mapped, file + shmem - own);
  RAISE(seen->process_rss, rss);
  return 0;
}

/* `folio` is the one that is being freed, or 0. */
VERIFIED_ONCE int actor_changed_shmem(__u32 bucket, __s64 pages, __u64 folio) {
  struct tm_member *actor = find_member(bpf_get_current_task());
  if (!actor) return 0;
  __s64 written = folio ? written_on(folio) : ~0ULL >> 1;
  FOR_EACH_TREE (i, actor->trees)
    tree_changed_shmem(actor->trees.handles[i], bucket, pages, written);
  return 0;
}

static __always_inline void shmem_changed(__u64 memcg, __s64 pages) {
  struct cpu_state *cpu = this_cpu();
  __u32 bucket = shmem_bucket(memcg);
  bool reclaiming = is_reclaiming();
  /* A swapped page still counts, but the end of one fires no event: so it becomes doubt. */
  if (pages < 0 || reclaiming) ADD(shmem_freed[bucket], -pages);
  if (!cpu) return;
  __u64 folio = pages < 0 ? cpu->leaving_folio : 0;
  cpu->leaving_folio = 0;
  if (reclaiming) return;
  cpu->shmem_risen = pages;
  cpu->shmem_risen_for = bpf_get_current_task();
  actor_changed_shmem(bucket, pages, folio);
}

/* A rise in shared memory that an equal fall in the swap cache follows was a page coming back. */
static __always_inline void swap_cache_changed(__u64 memcg, __s64 pages) {
  struct cpu_state *cpu = this_cpu();
  if (!cpu) return;
  bool swapped_in =
      pages < 0 && pages == -cpu->shmem_risen && cpu->shmem_risen_for == bpf_get_current_task();
  cpu->shmem_risen = 0;
  if (swapped_in && !is_reclaiming()) actor_changed_shmem(shmem_bucket(memcg), pages, 0);
}

VERIFIED_ONCE int shmem_event(__u64 memcg, int item, int pages) {
  if (item == STAT(NR_SHMEM))
    shmem_changed(memcg, pages);
  else
    swap_cache_changed(memcg, pages);
  return 0;
}
