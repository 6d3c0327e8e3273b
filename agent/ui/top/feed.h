#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "protocol/daemon_link.h"

namespace tidemark::top {

// Asks the daemon on a thread of its own, so that keys never wait for it, and connects again for
// as long as it takes.
class Feed {
 public:
  struct Answer {
    Json question;
    // An error's code is the daemon's refusal, or 0 if there was no daemon to refuse.
    Result<Json> reply;
    pid_t daemon = 0;
  };

  explicit Feed(std::string socket);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // These are asked now and then, until others replace them.
  void follow(const std::vector<Json>& questions);
  // It is never asked twice. The others follow at once, since it may change their answers.
  void ask_once(Json question);

  // Readable while there are answers to take.
  [[nodiscard]] int fd() const { return ready_.get(); }
  std::vector<Answer> take();

 private:
  struct Planned {
    Json question;
    Instant due;
    bool repeats = true;
  };

  void work();
  Answer ask(const Json& question);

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
