/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the hooks that follow the host's cron and the agent exchange. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
  TM_CRON_JOBS = 8192,       /* Running at once. */
  TM_CRON_SLOTS = 512,       /* Trees that wait for the jobs of one user. */
  TM_CRON_TEXT_BYTES = 4000, /* Cron takes commands of up to 1,000. */
};

/* Where a tree waits for a job to root it. */
struct tm_cron_slot {
  __u32 uid;
  __u32 number;
};

struct tm_cron_start {
  __u64 at;
  __u32 job; /* The key of its tm_cron_end. */
  __u32 pid;
  struct tm_cron_slot slot; /* Its number is TM_CRON_SLOTS if no tree was waiting. */
  __u32 argument_bytes;
  __u32 text_bytes;
  char text[TM_CRON_TEXT_BYTES]; /* The arguments and then the environment, each ended by NUL. */
};

/* Zero while the job runs. */
struct tm_cron_end {
  __u64 at;
  __s64 wait_status;
};
