// Talks to Slurm through its own commands.
#pragma once

#include "exec/subprocess.h"

namespace tidemark {

// One run of sbatch, squeue, scancel or sinfo.
class SlurmCall {
 public:
  explicit SlurmCall(Command command);

  // The command's output or complaint, once it has ended, is overdue or has begun to wait for room.
  std::optional<Result<std::string>> answer();
  Result<std::string> await_answer();
  // When to call answer() again, if the command has not ended by then.
  [[nodiscard]] Instant next_look() const;

 private:
  [[nodiscard]] Error complaint() const;

  std::string program_;
  Result<Subprocess> process_;
};

enum class SlurmTrouble : std::uint8_t {
  refusal,
  outage,        // No answer came. The request may have been carried out all the same.
  user_full,     // The user or the account has as many jobs as are allowed.
  cluster_full,  // sbatch was ended while it tried again by itself, and so may have got through.
};
SlurmTrouble classify_trouble(const Error& error);

// Whether sbatch's complaint, or the reason why a job pends, may be about its memory.
bool may_be_about_memory(std::string_view refusal);

struct SlurmListing {
  std::string id;
  std::string state;
  std::string reason;
  std::string partition;
  Bytes memory = 0;  // What the job asked for, or got by default: in all, or for each CPU.

  [[nodiscard]] bool has_ended() const;
  // Whether the cluster ended the job, through no fault of the job's.
  [[nodiscard]] bool was_lost() const;
  // Whether the job asks for more than its partition or QOS allows one, and so would pend for ever.
  [[nodiscard]] bool is_over_limits() const;
};
using SlurmQueue = std::map<std::string, SlurmListing, std::less<>>;  // By job name.

// Reads what `sbatch --parsable` prints.
std::string parse_job_id(const std::string& answer);

std::vector<std::string> squeue_arguments(uid_t user);
SlurmQueue parse_slurm_queue(std::string_view text);

}  // namespace tidemark
