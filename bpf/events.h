/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ring buffer. It carries detail only: a lost record never changes a total. */
#pragma once

#include "state.h"

VERIFIED_ONCE int count_lost_event(__u32 handle) {
  struct tm_tree *tree = find_tree(handle);
  if (tree) ADD(tree->lost_events, 1);
  return 0;
}

static __always_inline struct tm_event event_header(enum tm_event_kind kind, __u32 pid,
                                                    struct tm_tree_set set) {
  return (struct tm_event){.kind = kind, .pid = pid, .at = bpf_ktime_get_ns(), .trees = set};
}

static __always_inline void wake_agent(void) {
  struct tm_event event = {.kind = TM_WAKE};
  bpf_ringbuf_output(&events, &event, sizeof event, BPF_RB_FORCE_WAKEUP);
}

/* Wakes the agent only when the ring is an eighth full. */
static __always_inline void emit(struct tm_event *event, __u64 bytes) {
  bool filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
                 bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 8;
  if (!bpf_ringbuf_output(&events, event, bytes, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
    return;
  FOR_EACH_TREE (i, event->trees) count_lost_event(event->trees.handles[i]);
}
