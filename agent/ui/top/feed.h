#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <variant>

#include "model/job_views.h"
#include "protocol/daemon_link.h"

namespace tidemark::top {

// The verbs from `start` on change a job. `resume_workers` restarts a paused reading of workers.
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

  // Asks these questions repeatedly, until the next call replaces them.
  void follow(const std::vector<Question>& questions);
  // Never retries. The followed questions are asked right after, since their answers may change.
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
  std::optional<DaemonLink> link_;  // Only the thread uses the link.
  Fd in_use_;                       // The link's socket, which the destructor shuts to end a wait.
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace tidemark::top
