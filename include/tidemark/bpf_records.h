/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and the agent exchange. Sizes are in pages, times in nanoseconds. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
  TM_MAX_TASKS = 32768,  /* Threads alive at once, over all trees. */
  TM_MAX_SPACES = 16384, /* Address spaces alive at once, over all trees. */
  TM_MAX_NESTING = 4,    /* Trees that one task can belong to. */
  TM_COMM_BYTES = 16,
  TM_COMMAND_BYTES = 256,
  TM_USER_TASKS = 12288, /* Threads alive at once in the trees of one unprivileged user. */
  TM_ACCOUNTS = 256,
  TM_SHMEM_BUCKETS = 64,
  TM_CACHE_LINE = 64,
  TM_AFFINITY_WORDS = 8,
};

/* Which quota a user's threads count against. Root's is 0, which has no limit. */
static inline __u16 tm_account_of(__u32 uid) {
  return uid ? (__u16)(1 + uid % (TM_ACCOUNTS - 1)) : 0;
}

/* A handle is a generation above an index, so that a reused slot never inherits old members. */
enum { TM_INDEX_BITS = 12, TM_INDEX_MASK = (1 << TM_INDEX_BITS) - 1 };

/* Handles, packed at the front. Zero is no tree. */
struct tm_tree_set {
  __u32 handles[TM_MAX_NESTING];
} __attribute__((aligned(8)));

/* The first four have the kernel's own MM_* numbers. */
enum tm_gauge { TM_FILE, TM_ANON, TM_SWAP, TM_SHMEM, TM_HUGETLB, TM_PAGE_TABLES, TM_GAUGES };
enum { TM_RSS_COUNTERS = TM_SHMEM + 1 };

static inline __s64 tm_resident(const __s64* pages) {
  return pages[TM_FILE] + pages[TM_ANON] + pages[TM_SHMEM];
}

/* What a task accumulates over its life. */
enum tm_counter {
  TM_RUN_NS,
  TM_USER_NS,
  TM_SYSTEM_NS,
  TM_WAIT_NS,
  TM_MINOR_FAULTS,
  TM_MAJOR_FAULTS,
  TM_VOLUNTARY_SWITCHES,
  TM_INVOLUNTARY_SWITCHES,
  TM_READ_BYTES,
  TM_WRITTEN_BYTES,
  TM_STORAGE_READ_BYTES,
  TM_STORAGE_WRITTEN_BYTES,
  TM_COUNTERS
};

enum { TM_TIMES = TM_WAIT_NS + 1 };

/* What tells a thread from the others of its process. */
struct tm_thread {
  __u64 started_at;
  __u64 tid;
  char comm[TM_COMM_BYTES];
  __u64 affinity[TM_AFFINITY_WORDS]; /* Bits past the host's last CPU mean nothing. */
};

/* Why a tree's totals may be wrong. */
enum tm_doubt {
  TM_DOUBT_CAPACITY,
  TM_DOUBT_QUOTA,
  TM_DOUBT_NESTING,
  TM_DOUBT_SHARED_SWAP,
  TM_DOUBT_HUGETLB,
  TM_DOUBTS
};

/* The peaks of one tree that one CPU saw. With a single writer no racing store can lose one. */
struct tm_peaks {
  __s64 bucket_rss[2]; /* By the parity of the epoch. */
  __s64 bucket_memory[2];
  __s64 rss;
  __u64 rss_at;
  __s64 rss_parts[TM_RSS_COUNTERS];
  __s64 memory;
  __u64 memory_at;
  __s64 memory_shmem;
  __s64 memory_doubted; /* Shared memory in that peak which an outsider may have freed. */
  __s64 page_tables;
  __s64 process_rss;
  __s64 process_mapped;
} __attribute__((aligned(TM_CACHE_LINE)));

/* What an address space held at a tree's peak. It holds for `peak` alone. */
struct tm_share {
  __u32 peak;
  __u32 pages;
};

struct tm_space_history {
  struct tm_tree_set trees;
  struct tm_share shares[TM_MAX_NESTING]; /* One for each of `trees`. */
  __u32 peak_rss;
  __u32 peak_held;
};

enum tm_event_kind { TM_BIRTH, TM_EXEC, TM_EXIT, TM_SPACE_END, TM_WAKE };

/* Starts every record of the ring buffer. Pids are those of the agent's namespace. */
struct tm_event {
  __u16 kind;
  __u16 guarded;
  __u32 pid;
  __u64 at;
  struct tm_tree_set trees;
};

struct tm_birth {
  struct tm_event event;
  __u64 run_ns; /* Not zero for an adopted task. */
  __u32 parent;
  __u16 is_process;
  __u16 adopted;
};

/* The record ends with the command's last byte. Arguments are separated by NUL. */
struct tm_exec {
  struct tm_event event;
  char comm[TM_COMM_BYTES];
  char command[TM_COMMAND_BYTES];
};

struct tm_exit {
  struct tm_event event;
  struct tm_thread thread;
  __s64 times[TM_TIMES];
  __s32 wait_status;
  __u32 oom_killed;
};

struct tm_space_end {
  struct tm_event event;
  struct tm_space_history history;
};

/* A member thread. Keyed by task_struct address, since a thread's exec swaps ids. */
struct tm_member {
  struct tm_tree_set trees;
  __u64 mm;
  __u32 pid;
  __u32 tid;
  __u16 account;                 /* Which user's quota it counts against, or 0. */
  __u16 guarded;                 /* It or an ancestor gained credentials at an exec. */
  __s16 cached[TM_RSS_COUNTERS]; /* Before 6.2: how much of its RSS cache is credited already. */
};

/* A member as it stands now. */
struct tm_live_task {
  __u32 pid;
  __u16 exiting;
  __u16 guarded;
  struct tm_thread thread;
  __s64 counters[TM_COUNTERS];
  /* The rest is zero unless the task's process owns an address space. */
  struct tm_space_history history;
  __s64 pages[TM_RSS_COUNTERS];
  __s64 held;
};

/* A tree's totals. The first cache line holds all that a page fault touches. */
struct tm_tree {
  __u32 handle;
  /* The highest `memory` so far. Peaks only rise, so the value also names the peak. */
  __u32 peak;
  __s64 memory_limit;
  /* Anonymous and shared pages, each once. Hugetlb pages are a gauge apart. */
  __s64 memory;
  __s64 pages[TM_GAUGES];

  __s64 shmem;      /* The part of `memory` that is shared memory. */
  __s64 opened_on;  /* By the wall clock, as files are stamped. Older ones are not the tree's. */
  __s64 shmem_mark; /* See bpf/shmem.h. */
  __u32 shmem_bucket;
  __u32 epoch; /* The agent adds one to close a bucket of the series. */

  __u64 started_at;
  __s64 counters[TM_COUNTERS]; /* Of dead tasks, less what adopted ones had used before. */
  __u64 births;
  __u64 deaths;
  __u64 processes;
  __u64 oom_kills;
  __u64 lost_events;
  __u32 owner; /* A uid. Unless it is root, the tree is kept out of what that user cannot touch. */
  __u32 over_limit;
  __u32 doubts[TM_DOUBTS];
  __u32 wakes_when_empty;
  struct tm_live_task inspected; /* The answer to the agent's last question. */
  __u32 root_pid;
  __u64 root_died_at; /* The latest death of one of its threads. */
  __u64 last_death_at;
} __attribute__((aligned(TM_CACHE_LINE)));
