// The readers of the configuration's sections, by the file that has each.
#pragma once

#include "config/dag.h"
#include "config/values.h"

namespace tidemark {

// config.cpp

// Adds cpu_slots and memory_mb where they are missing: the CPUs, and 90% of the memory, that the
// host or this process's cgroup allows.
Amounts with_host_defaults(Amounts pool);

// job_section.cpp

// A job as far as it has been read. The defaults are a draft too, and each job starts as a copy of
// that draft. A draft refers to the nodes that it was read from.
struct JobDraft {
  JobConfig job;
  std::string shell = "/bin/sh";
  std::string zone;
  const YamlNode* command = nullptr;
  const YamlNode* schedule = nullptr;
};

Status read_defaults(const YamlNode& node, JobDraft& defaults, const Sources& sources);
Result<JobConfig> read_job(const YamlNode& node, JobDraft draft, const Sources& sources);
Result<WatchEntry> read_watch_entry(const YamlNode& node, JobDraft draft, const Sources& sources);

// The steps of read_job, for sections that are a job and more.
Status read_job_keys(const YamlNode& node, JobDraft& draft, const Sources& sources,
                     std::vector<YamlField> more = {});
Result<JobConfig> complete_job(const YamlNode& node, JobDraft draft, const Sources& sources);

// The keys that say how a command is run, which a DAG's tasks take too.
std::vector<YamlField> process_fields(JobDraft& draft);
// The keys of the watchdog's rules, which a job that a bridge declares takes too.
std::vector<YamlField> rule_fields(WatchRules& rules);
Status read_environment(const YamlNode& node, Environment& environment);
Status read_retry(const YamlNode& node, RetryPolicy& retry);

// Fills in what depends on the job's name, and checks that nothing is missing.
Status complete_reporting(JobConfig& job);

// dag_section.cpp

// An entry of `dags`. `defaults` are those of the daemon's jobs.
Result<DagConfig> read_dag(const YamlNode& node, const JobDraft& defaults, const Sources& sources);

// report_section.cpp

Status read_reporters(const YamlNode& node, Reporters& reporters, const Sources& sources);
// An event, such as onSuccess, is a map with the key `report`.
Status read_event(const YamlNode& node, Reporters& reporters, const Sources& sources);

// Defaults may give part of a reporter, so only a finished job's can be checked for what they lack.
Status check_complete(const Reporters& reporters, std::string_view event);
void drop_incomplete(Reporters& reporters);

// web_section.cpp

Status read_web(const YamlNode& node, WebConfig& web, const Sources& sources);

}  // namespace tidemark
