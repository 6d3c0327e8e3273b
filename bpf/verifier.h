/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Ways of writing things that every verifier from 5.10 on accepts, and accepts quickly. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))

/* The one atomic of 5.10. A compiler might choose one that returns a value, which needs 5.12. */
#define ADD(place, amount) \
  asm volatile("lock *(u64 *)(%0 + 0) += %1" ::"r"(&(place)), "r"((__s64)(amount)) : "memory")

/*
 * Verified once for each program, whatever its callers' states, which keeps loading quick.
 * 5.10 allows such a function only scalar arguments, so it is handed keys and not pointers.
 */
#define VERIFIED_ONCE __noinline

/* Keeps the index in plain sight: the verifier cannot bound what the optimiser would make of it. */
#define FOR_EACH(index, count) \
  for (__u64 index = 0; ({     \
         barrier_var(index);   \
         (index) < (count);    \
       });                     \
       (index)++)

/* An array's element. Older verifiers forget a bound that was checked after a spill, so the
 * check is made in the very register that indexes. */
#define AT(array, index)                                  \
  (array)[({                                              \
    __u64 checked = (index);                              \
    asm volatile("if %0 < %1 goto +1; %0 = 0"             \
                 : "+r"(checked)                          \
                 : "i"(sizeof(array) / sizeof *(array))); \
    checked;                                              \
  })]

/* A pointer that the verifier tracks, as a plain number. Negating it twice is the cheapest way. */
static __always_inline __u64 address_of(const void *pointer) {
  __u64 address = (__u64)pointer;
  asm("%0 = -%0; %0 = -%0" : "+r"(address));
  return address;
}
