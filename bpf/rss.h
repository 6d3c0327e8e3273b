/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Reads the kernel's RSS counters exactly, at a cost that does not grow with the CPU count.
 *
 * An rss_stat event does not say how much changed, and the shared count lags by whatever waits in
 * CPU slots or thread caches. Only the current CPU's slot or the current thread's cache can have
 * changed, so a space remembers each as last seen, and an event compares one of them.
 */
#pragma once

#include "spaces.h"

/* The kernel's table of offsets is not always a symbol, but our own per-CPU map gives the same. */
static __always_inline __u64 learn_percpu_offset(struct cpu_state *cpu) {
  if (!cpu->percpu_offset) {
    struct bpf_array *array = (struct bpf_array *)address_of(&cpu_states);
    cpu->percpu_offset = address_of(cpu) - (__u64)BPF_CORE_READ(array, pptrs[0]);
  }
  return cpu->percpu_offset;
}

/* Gives the change in a counter's shared count since it was last seen. */
VERIFIED_ONCE int follow_shared_count(__u64 mm, __u64 counter) {
  struct space *space = find_space(mm);
  if (!space || counter >= TM_RSS_COUNTERS) return 0;
  return FOLLOW(space->shared_counts[counter], rss_shared_count(mm, counter));
}

/* Remembers one CPU's slots, and adds them to the space alone. */
VERIFIED_ONCE int seed_cpu_slots(__u64 mm, __u64 cpu_number) {
  if (!rss_has_cpu_slots()) return 0;
  __u32 first = 0;
  struct space *space = find_space(mm);
  struct cpu_state *cpu = bpf_map_lookup_percpu_elem(&cpu_states, &first, cpu_number);
  __u64 index = cpu_number;
  barrier_var(index);
  if (!space || !cpu || index >= cpu_count) return 0;
  __u64 offset = learn_percpu_offset(cpu);
  FOR_EACH (counter, TM_RSS_COUNTERS) {
    __s32 slot = read_s32(space->slots_address[counter] + offset);
    space->slots[index][counter] = slot;
    space->pages[counter] += slot;
  }
  return 0;
}

/* Fills in a new space's pages by a full sum, the one step that visits every CPU. */
static __always_inline void seed_space(struct space *space, __u64 mm) {
  space->pages[TM_PAGE_TABLES] = mm_page_tables(mm);
  FOR_EACH (counter, TM_RSS_COUNTERS) space->pages[counter] = follow_shared_count(mm, counter);
  if (!rss_has_cpu_slots()) return;
  FOR_EACH (counter, TM_RSS_COUNTERS)
    space->slots_address[counter] = rss_slots_address(mm, counter);
  FOR_EACH (cpu, cpu_count) seed_cpu_slots(mm, cpu);
}

/* Before 6.2: credits what a thread has put in its cache, which fires no event. */
VERIFIED_ONCE int credit_thread_cache(__u64 task) {
  struct tm_member *member = rss_has_thread_caches() ? find_member(task) : NULL;
  struct task_struct *thread = (struct task_struct *)task;
  if (!member || member->mm != (__u64)BPF_CORE_READ(thread, mm)) return 0;
  FOR_EACH (counter, TM_RSS_COUNTERS) {
    __s32 cached = rss_thread_cache(task, counter);
    __s64 pages = cached - member->cached[counter];
    member->cached[counter] = cached;
    change_space(member->mm, counter, pages);
  }
  return 0;
}

/* Before 6.2: a `step` in the shared count may be the current thread's cache moving into it. */
static __always_inline __s64 take_back_thread_cache(__u64 mm, __u64 counter, __s64 step) {
  __u64 task = bpf_get_current_task();
  struct tm_member *member = find_member(task);
  if (!member || member->mm != mm || step != rss_thread_cache(task, counter)) return 0;
  __s64 cached = member->cached[counter];
  member->cached[counter] = 0;
  return cached;
}

static __always_inline void rss_changed(struct space *space, struct cpu_state *cpu, __u64 mm,
                                        __u64 counter) {
  __s64 pages = 0;
  bool flushed = true;
  if (rss_has_cpu_slots()) {
    __u64 index = bpf_get_smp_processor_id();
    if (index >= cpu_count) return;
    __s32 slot = read_s32(space->slots_address[counter] + cpu->percpu_offset);
    pages = slot - space->slots[index][counter];
    space->slots[index][counter] = slot;
    flushed = !slot;
  }
  if (flushed) pages += follow_shared_count(mm, counter);
  if (rss_has_thread_caches()) {
    __s64 taken_back = take_back_thread_cache(mm, counter, pages);
    /* Most unmappings flush the cache first, but a huge page's does not. */
    if (pages < 0 && pages != rss_thread_cache(bpf_get_current_task(), counter))
      credit_thread_cache(bpf_get_current_task());
    pages -= taken_back;
  }
  change_space_quickly(space, mm, counter, pages);
  if (flushed || pages < 0) poll_silent_gauges(space, mm);
  if (pages <= 0) drop_space_if_empty(space, mm);
}
