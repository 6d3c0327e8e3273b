// The files through which jobs and the runner reach each other, in a folder that nodes share.
#pragma once

#include <functional>

#include "base/files.h"
#include "exec/user.h"
#include "model/batch.h"

namespace tidemark {

struct SlurmPlace {
  std::string job_id;
  std::string node;
  std::string partition;
  std::string host;
  std::optional<Moment> started_at;
};

// Each job has a folder of its name, from before it is submitted until its end has been reported.
class SlurmJobFolders {
 public:
  static Result<SlurmJobFolders> open(const std::string& folder, std::optional<User> owner);

  // The batch script. Its arguments are a job's folder, the working folder and the command.
  [[nodiscard]] std::string script() const { return folder_ + "/job.sh"; }
  [[nodiscard]] std::string folder_of(const std::string& job) const { return folder_ + '/' + job; }
  [[nodiscard]] std::string record_path(const std::string& job) const {
    return folder_of(job) + "/record";
  }
  [[nodiscard]] std::vector<std::string> jobs() const;

  [[nodiscard]] Status prepare(const std::string& job) const;
  void remove(const std::string& job) const;

  // A job claims its folder before it runs its command. This takes the claim first, and says
  // whether that worked: if so the command never runs, whatever Slurm does with the job.
  [[nodiscard]] bool bar(const std::string& job) const;
  [[nodiscard]] bool is_barred(const std::string& job) const;

  // The place is empty until the job has started, and the record until it has ended.
  [[nodiscard]] std::optional<SlurmPlace> place(const std::string& job) const;
  [[nodiscard]] std::string record(const std::string& job) const {
    return read_part(job, "record");
  }

  // Slurm says on a job's own standard error why it ends it. This is the value for --error.
  [[nodiscard]] std::string error_pattern(const std::string& job) const;
  [[nodiscard]] std::string slurm_errors(const std::string& job) const {
    return read_part(job, "slurm");
  }

  // The first job to start after this call takes a sample of the pool, as does the first of all.
  void ask_for_sample() const;
  [[nodiscard]] std::optional<PoolSample> sample(const std::string& job) const;

  using OutputSink = std::function<void(std::string_view out, std::string_view err)>;
  void pour_output(const std::string& job, const OutputSink& sink) const;

 private:
  [[nodiscard]] Result<Fd> open_part(const std::string& job, const char* part, int flags) const;
  [[nodiscard]] std::string read_part(const std::string& job, const char* part) const;

  std::string folder_;
  std::optional<User> owner_;
};

}  // namespace tidemark
