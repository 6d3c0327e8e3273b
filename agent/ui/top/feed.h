#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <variant>

#include "model/job_views.h"
#include "protocol/daemon_link.h"

namespace tidemark::top {

// Those from `start` on change a job. `resume_workers` restarts a paused reading of its workers.
enum class Verb : std::uint8_t {
  jobs,
  resources,
  runs,
  workers,
  resume_workers,
  start,
  cancel,
  pause,
  resume
};
JSON_ENUM(Verb, jobs, resources, runs, workers, resume_workers, start, cancel, pause, resume)

struct Question {
  Verb verb = Verb::jobs;
  std::string job;
  uid_t owner = 0;

  bool operator==(const Question&) const = default;
};

using Reply = std::variant<std::vector<Job>, JobResources, RunList, WorkersView, JobChange>;

// Asks the daemon on a thread of its own, so that keys never wait for it, and connects again for
// as long as it takes.
class Feed {
 public:
  struct Answer {
    Question question;
    Result<Reply> reply;  // An error of the kind `failed` means that the daemon gave no answer.
    pid_t daemon = 0;
  };

  explicit Feed(std::string socket);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // These are asked now and then, until others replace them.
  void follow(const std::vector<Question>& questions);
  // It is never asked twice. The others follow at once, since it may change their answers.
  void ask_once(Question question);

  // Readable while there are answers to take.
  [[nodiscard]] int fd() const { return ready_.get(); }
  std::vector<Answer> take();

 private:
  struct Planned {
    Question question;
    Instant due;
    bool repeats = true;
  };

  void work();
  Answer ask(const Question& question);

  std::string socket_;
  Fd ready_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Planned> plan_;
  std::vector<Answer> answers_;
  std::optional<DaemonLink> link_;  // The thread's own, but for `in_use_`.
  Fd in_use_;                       // Its socket, to be shut if we end during a question.
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tidemark::top
