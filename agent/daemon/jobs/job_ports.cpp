#include "daemon/jobs/job_ports.h"

#include <sys/timerfd.h>

namespace tidemark {
namespace {

class LoopClock final : public JobClock {
 public:
  explicit LoopClock(EventLoop& loop)
      : loop_(loop),
        wait_(loop.when(timer_.get(), EventLoop::Ready::to_read, [this] { ring(); })) {}

  [[nodiscard]] Moment now() const override { return wall_clock(); }
  EventLoop::Wait after(Seconds delay, EventLoop::Callback callback) override {
    return loop_.after(delay, std::move(callback));
  }

  void set_alarm(std::optional<WallTime> time, OnAlarm on_alarm) override {
    on_alarm_ = std::move(on_alarm);
    const itimerspec alarm{
        .it_value = {.tv_sec = time.value_or(WallTime()).time_since_epoch().count()}};
    timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &alarm, nullptr);
  }

 private:
  void ring() {
    std::uint64_t expirations = 0;
    const bool was_set =
        read(timer_.get(), &expirations, sizeof expirations) < 0 && errno == ECANCELED;
    OnAlarm{on_alarm_}(was_set);  // A copy, since it sets the next alarm.
  }

  EventLoop& loop_;
  Fd timer_{timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK)};
  EventLoop::Wait wait_;
  OnAlarm on_alarm_;
};

class StoredMemory final : public JobMemory {
 public:
  StoredMemory(StoreThread& store, Fd tick_file)
      : store_(store), tick_file_(std::move(tick_file)) {}

  void save_state(const JobKey& job, const JobState& state) override {
    store_.tell([job, state](Watchdog& watchdog) { watchdog.store().set_state(job, state); });
  }

  // In place, so that it works on a full disk too.
  void save_tick(WallTime time) override {
    const std::string text = fmt::format("{:20}\n", time.time_since_epoch().count());
    std::ignore = pwrite(tick_file_.get(), text.data(), text.size(), 0);
  }

  [[nodiscard]] std::optional<WallTime> last_tick() const override {
    const auto noted = to_number(trim(read_file(path_of(tick_file_)).value_or("")));
    return noted ? std::optional(WallTime(std::chrono::seconds(*noted))) : std::nullopt;
  }

  [[nodiscard]] bool is_failing() const override { return store_.unwritten_runs() > 0; }

 private:
  StoreThread& store_;
  Fd tick_file_;
};

}  // namespace

std::unique_ptr<JobClock> open_job_clock(EventLoop& loop) {
  return std::make_unique<LoopClock>(loop);
}

std::unique_ptr<JobMemory> open_job_memory(StoreThread& store, Fd tick_file) {
  return std::make_unique<StoredMemory>(store, std::move(tick_file));
}

}  // namespace tidemark
