/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The maps. All are preallocated: memory runs short just when the figures matter most. */
#pragma once

#include "kernel.h"

/* An address space. Keyed by mm_struct address. */
struct space {
  struct tm_space_history history;
  __s64 pages[TM_GAUGES];
  __s64 shared_counts[TM_RSS_COUNTERS]; /* As last seen. */
  __u64 slots_address[TM_RSS_COUNTERS];
  __u64 lineage; /* The key of its family; inherited by fork, new at exec. */
  __u64 torn_down_by;
  __s64 charge; /* Its part of the family's figure. */
  __u32 in_family;
  __u32 owner;
  __s16 slots[][TM_RSS_COUNTERS]; /* For each CPU, as last seen. */
};

/* Address spaces related by fork without exec. It exists from the first fork. */
struct family {
  __s64 members;
  __s64 sum;       /* Of the members' sizes. */
  __s64 figure;    /* The same pages, each once. */
  __s64 uncharged; /* The part of the figure that is charged to no member. */
  __u32 uncharged_since_peak;
};

/* Pairs events that the kernel fires in a row on one CPU, under one lock. */
struct cpu_state {
  __u64 percpu_offset;
  __u64 lineages;
  __u64 counted_for; /* The next anonymous page that this task maps is counted already. */
  __s64 anon_risen;
  __s64 anon_unmapped;
  __u64 shmem_risen_for;
  __s64 shmem_risen;
  __u64 leaving_folio; /* The next to leave its file. */
};

#define MAP(name, map_type, key_type, value_type, capacity, flags) \
  struct {                                                         \
    __uint(type, BPF_MAP_TYPE_##map_type);                         \
    __uint(key_size, sizeof(key_type));                            \
    __uint(value_size, sizeof(value_type));                        \
    __uint(max_entries, capacity);                                 \
    __uint(map_flags, flags);                                      \
  } name SEC(".maps")

MAP(members, HASH, __u64, struct tm_member, TM_MAX_TASKS, 0);
MAP(families, HASH, __u64, struct family, TM_MAX_SPACES, 0);
MAP(cpu_states, PERCPU_ARRAY, __u32, struct cpu_state, 1, 0);

/* The agent widens these two by the slots of each CPU. */
MAP(spaces, HASH, __u64, struct space, TM_MAX_SPACES, 0);
MAP(blank_space, ARRAY, __u32, struct space, 1, 0);

/* The agent sets the capacity of these three by the number of trees. */
MAP(trees, ARRAY, __u32, struct tm_tree, 1, BPF_F_MMAPABLE);
MAP(peaks, ARRAY, __u32, struct tm_peaks, 1, BPF_F_MMAPABLE);
MAP(spawners, HASH, __u32, __u32, 1, 0); /* Thread id -> the tree that its next child roots. */

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 2 << 20);
} events SEC(".maps");

__u32 spawner_count; /* Written by the agent; saves every other fork a pid lookup. */
__u32 memcg_fires;   /* The hook attaches but stays silent under cgroup_disable=memory. */
__s64 forked_spaces; /* While 0, every family is of one and anonymous memcg events are of no use. */
__s64 account_tasks[TM_ACCOUNTS];
__s64 shmem_freed[TM_SHMEM_BUCKETS] __attribute__((aligned(TM_CACHE_LINE)));

static __always_inline struct tm_member *find_member(__u64 task) {
  return bpf_map_lookup_elem(&members, &task);
}

static __always_inline struct space *find_space(__u64 mm) {
  return bpf_map_lookup_elem(&spaces, &mm);
}

static __always_inline struct cpu_state *this_cpu(void) {
  __u32 first = 0;
  return bpf_map_lookup_elem(&cpu_states, &first);
}

/* Null once the agent has closed the tree. */
static __always_inline struct tm_tree *find_tree(__u32 handle) {
  __u32 index = handle & TM_INDEX_MASK;
  struct tm_tree *tree = bpf_map_lookup_elem(&trees, &index);
  return tree && tree->handle == handle ? tree : NULL;
}

#define FOR_EACH_TREE(index, set)  \
  FOR_EACH (index, TM_MAX_NESTING) \
    if (!(set).handles[index])     \
      break;                       \
    else

#define RAISE(place, value)                   \
  do {                                        \
    if ((value) > (place)) (place) = (value); \
  } while (0)

/*
 * Brings `shadow` to the value of `source` and gives the step, without compare-and-swap.
 * Two CPUs may both take one step; the second look undoes that before anyone is told.
 */
#define FOLLOW(shadow, source)                     \
  ({                                               \
    __s64 step = (source) - READ_ONCE(shadow);     \
    if (step) {                                    \
      ADD(shadow, step);                           \
      __s64 excess = READ_ONCE(shadow) - (source); \
      ADD(shadow, -excess);                        \
      step -= excess;                              \
    }                                              \
    step;                                          \
  })
