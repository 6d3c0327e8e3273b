/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A tree's gauges, peaks and memory limit.
 * A high-water mark can only stand just before a fall, so growth does no work for peaks.
 */
#pragma once

#include "events.h"

VERIFIED_ONCE int doubt_tree(__u32 handle, __u64 doubt) {
  struct tm_tree *tree = find_tree(handle);
  if (tree && doubt < TM_DOUBTS) tree->doubts[doubt] = 1;
  return 0;
}

static __always_inline void doubt_trees(const struct tm_tree_set *set, enum tm_doubt doubt) {
  FOR_EACH_TREE (i, *set) doubt_tree(set->handles[i], doubt);
}

/* Gives the handle's place in the set. If there is no room, gives -1 and the tree is in doubt. */
static __always_inline int add_tree(struct tm_tree_set *set, __u32 handle) {
  FOR_EACH (i, TM_MAX_NESTING) {
    if (set->handles[i] && find_tree(set->handles[i])) continue;
    set->handles[i] = handle;
    return i;
  }
  doubt_tree(handle, TM_DOUBT_NESTING);
  return -1;
}

static __always_inline bool has_tree(const struct tm_tree_set *set, __u32 handle) {
  FOR_EACH_TREE (i, *set) {
    if (set->handles[i] == handle) return true;
  }
  return false;
}

static __always_inline bool has_open_tree(const struct tm_tree_set *set) {
  FOR_EACH_TREE (i, *set) {
    if (find_tree(set->handles[i])) return true;
  }
  return false;
}

static __always_inline struct tm_peaks *find_peaks(__u32 handle) {
  __u32 index = (handle & TM_INDEX_MASK) * cpu_count + bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&peaks, &index);
}

static __always_inline __s64 clamp(__s64 value, __s64 low, __s64 high) {
  if (value > high) value = high;
  return value < low ? low : value;
}

/* How much of the tree's shared memory others may have freed. See shmem.h. */
static __always_inline __s64 doubted_shmem(const struct tm_tree *tree) {
  return clamp(shmem_freed[tree->shmem_bucket % TM_SHMEM_BUCKETS] - tree->shmem_mark, 0,
               tree->shmem);
}

VERIFIED_ONCE int record_peaks(__u32 handle) {
  struct tm_tree *tree = find_tree(handle);
  struct tm_peaks *seen = find_peaks(handle);
  if (!tree || !seen) return 0;
  __s64 rss = tm_resident(tree->pages);
  __s64 memory = tree->memory + tree->pages[TM_HUGETLB];
  __u32 bucket = tree->epoch % 2;
  RAISE(seen->bucket_rss[bucket], rss);
  RAISE(seen->bucket_memory[bucket], memory);
  RAISE(seen->page_tables, tree->pages[TM_PAGE_TABLES]);
  if (rss > seen->rss) {
    seen->rss = rss;
    seen->rss_at = bpf_ktime_get_ns();
    FOR_EACH (i, TM_RSS_COUNTERS) seen->rss_parts[i] = tree->pages[i];
  }
  if (memory > seen->memory) {
    RAISE(tree->peak, memory);
    seen->memory = memory;
    seen->memory_at = bpf_ktime_get_ns();
    seen->memory_shmem = tree->shmem;
    seen->memory_doubted = doubted_shmem(tree);
  }
  return 0;
}

/* Stops a member that grows past the limit where it stands, and wakes the agent for the rest. */
VERIFIED_ONCE int enforce_limit(__u32 handle) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree || tree->memory - doubted_shmem(tree) <= tree->memory_limit) return 0;
  if (!tree->over_limit) {
    tree->over_limit = 1;
    wake_agent();
  }
  struct tm_member *actor = find_member(bpf_get_current_task());
  if (actor && has_tree(&actor->trees, handle) && !(actor->guarded && tree->owner))
    bpf_send_signal(SIGKILL);
  return 0;
}

/* Moves one gauge by `pages` and the headline by `memory`. Gives the tree's newest peak.
 * Before a fall, call record_peaks. */
VERIFIED_ONCE int credit_tree(__u32 handle, __u64 gauge, __s64 pages, __s64 memory) {
  struct tm_tree *tree = find_tree(handle);
  if (!tree) return 0;
  if (pages) ADD(AT(tree->pages, gauge), pages);
  if (memory) ADD(tree->memory, memory);
  if (memory > 0 && tree->memory > tree->memory_limit) enforce_limit(handle);
  return tree->peak;
}
