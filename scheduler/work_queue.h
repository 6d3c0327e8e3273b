// How the executor's threads hand each other work.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

namespace tidemark {

class WorkQueue {
 public:
  using Work = std::function<void()>;

  void push(Work work) {
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(work));
    }
    filled_.notify_one();
  }

  // Waits for work. Gives none if the queue is empty at the timeout, or at a stop.
  Work pop(const std::stop_token& stop, std::chrono::duration<double> timeout = kLongWait) {
    std::unique_lock lock(mutex_);
    if (!filled_.wait_for(lock, stop, timeout, [this] { return !queue_.empty(); })) return {};
    Work work = std::move(queue_.front());
    queue_.pop_front();
    return work;
  }

  static constexpr std::chrono::hours kLongWait{24};

 private:
  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::deque<Work> queue_;
};

// Does work on other threads, and its sequel on the owner's. There is a thread for each piece of
// work under way, so none waits for another. The destructor waits for the work, not the sequels.
class WorkerThreads {
 public:
  using Work = WorkQueue::Work;

  void run(Work work, Work sequel) {
    if (++under_way_ > threads_.size())
      threads_.emplace_back([this](const std::stop_token& stop) {
        while (!stop.stop_requested())
          if (const Work next = work_.pop(stop)) next();
      });
    work_.push([this, work = std::move(work), sequel = std::move(sequel)] {
      work();
      sequels_.push(sequel);
    });
  }

  // Runs one sequel, unless the timeout or a stop comes first.
  void await_sequel(const std::stop_token& stop, std::chrono::duration<double> timeout) {
    const Work sequel = sequels_.pop(stop, timeout);
    if (!sequel) return;
    --under_way_;
    sequel();
  }

 private:
  WorkQueue work_;
  WorkQueue sequels_;
  std::size_t under_way_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tidemark
