// Readings of Slurm and HTCondor pools, and the jobs in their queues: docs/batch-pools.md. Other
// hosts post these too, and may leave out any part. A part with an `error` could not be read.
#pragma once

#include "model/scalars.h"

namespace tidemark {

// Counts HTCondor's slots, or Slurm's nodes.
struct SlotCounts {
  std::optional<Figure> total;
  std::optional<Figure> claimed;
  std::optional<Figure> unclaimed;
  std::optional<Counts> by_state;
};
JSON_FIELDS(SlotCounts, total, claimed, unclaimed, by_state)

struct CoreCounts {
  std::optional<Figure> total;
  std::optional<Figure> claimed;
};
JSON_FIELDS(CoreCounts, total, claimed)

struct JobCounts {
  std::optional<Figure> running;
  std::optional<Figure> idle;
  std::optional<Figure> held;
};
JSON_FIELDS(JobCounts, running, idle, held)

// A schedd, or an account.
struct Submitter : JobCounts {
  std::optional<Label> name;
};
JSON_EXTENDS(Submitter, (JobCounts), name)

struct QueueReading : JobCounts {
  Omittable<Label> error;
  std::optional<Figure> oldest_idle_seconds;
  std::optional<ShortList<Submitter>> busiest;
};
JSON_EXTENDS(QueueReading, (JobCounts), error, oldest_idle_seconds, busiest)

struct PoolReading {
  Omittable<Label> error;
  std::optional<Label> scheduler;
  std::optional<Label> unit;
  std::optional<SlotCounts> slots;
  std::optional<CoreCounts> cores;
  std::optional<Figure> claimed_fraction;
  std::optional<Figure> claimed_core_fraction;
  std::optional<bool> partitionable;
  std::optional<QueueReading> queue;
  std::optional<Counts> machine_domains;

  // Works out the fractions that are missing. Reading does so too.
  void add_fractions();
  Status after_read();
};
JSON_FIELDS(PoolReading, error, scheduler, unit, slots, cores, claimed_fraction,
            claimed_core_fraction, partitionable, queue, machine_domains)

struct DatedReading {
  std::optional<Moment> collected_at;
  PoolReading reading;
};
JSON_FIELDS(DatedReading, collected_at, reading)

// The queues that draw on a pool.
struct PoolQueues {
  Word pool;
  Omittable<std::vector<Word>> queues;
};
JSON_FIELDS(PoolQueues, pool, queues)

struct ReportInterval {
  Omittable<Figure> interval;  // Seconds until the next report.
};
JSON_FIELDS(ReportInterval, interval)

// What `agent pool read` prints, and `agent pool report` posts.
struct PoolReport : PoolQueues, DatedReading, ReportInterval {};
JSON_EXTENDS(PoolReport, (PoolQueues, DatedReading, ReportInterval))

struct SampledJobs {
  Omittable<Label> error;
  std::optional<Figure> running_jobs;
  std::optional<Figure> running_nodes;
  std::optional<Figure> pending_jobs;
  std::optional<Figure> pending_nodes;
};
JSON_FIELDS(SampledJobs, error, running_jobs, running_nodes, pending_jobs, pending_nodes)

struct SampledAccount : SampledJobs {
  std::optional<Label> name;
  std::optional<Figure> oldest_pending_seconds;
};
JSON_EXTENDS(SampledAccount, (SampledJobs), name, oldest_pending_seconds)

struct SampledPartition {
  Omittable<Label> error;
  std::optional<Label> name;
  std::optional<SlotCounts> nodes;
};
JSON_FIELDS(SampledPartition, error, name, nodes)

// What a Slurm job sees of its pool.
struct PoolSample {
  static constexpr const char* kSchema = "pool-sample/1";

  std::string schema;
  Moment sampled_at;
  std::optional<Word> node;
  std::optional<Word> job;
  std::optional<SampledJobs> machine;
  std::optional<SampledAccount> account;
  std::optional<SampledPartition> partition;

  [[nodiscard]] PoolReading as_reading() const;
  [[nodiscard]] Status after_read() const;
};
JSON_FIELDS(PoolSample, schema, sampled_at, node, job, machine, account, partition)

// One job of a queue, as it stands. The API calls it a worker.
struct BatchJob {
  Word queue;
  Word id;
  Moment submitted_at;
  std::optional<Moment> started_at;
  std::optional<Moment> finished_at;
  Word status;  // How it ended.
  Word node;
  std::optional<PoolSample> pool_sample;

  [[nodiscard]] Status after_read() const;
};
JSON_FIELDS(BatchJob, queue, id, submitted_at, started_at, finished_at, status, node, pool_sample)

}  // namespace tidemark
