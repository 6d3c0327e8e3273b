#pragma once

#include "config/values.h"

namespace tidemark {

// A job as far as it has been read. Defaults are one too, and each job starts as a copy of them.
// It refers to the nodes that it was read from.
struct JobDraft {
  JobConfig job;
  std::string shell = "/bin/sh";
  std::string zone;
  const YamlNode* command = nullptr;
  const YamlNode* schedule = nullptr;
};

Status read_defaults(const YamlNode& node, JobDraft& defaults, const Sources& sources);
Result<JobConfig> read_job(const YamlNode& node, JobDraft defaults, const Sources& sources);
Result<WatchEntry> read_watch_entry(const YamlNode& node, JobDraft draft, const Sources& sources);

// The steps of read_job, for sections that are a job and more.
Status read_job_keys(const YamlNode& node, JobDraft& draft, const Sources& sources,
                     std::vector<YamlField> more = {});
Result<JobConfig> complete_job(const YamlNode& node, JobDraft draft, const Sources& sources);

// The keys that say how a command is run, which a DAG's tasks take too.
std::vector<YamlField> process_fields(JobDraft& draft);
Status read_environment(const YamlNode& node, Environment& environment);
Status read_retry(const YamlNode& node, RetryPolicy& retry);

// Fills in what depends on the job's name, and checks that nothing is missing.
Status complete_reporting(JobConfig& job);

}  // namespace tidemark
