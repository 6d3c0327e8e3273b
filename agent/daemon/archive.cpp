#include "daemon/archive.h"

#include <algorithm>

#include "base/log.h"

namespace tidemark {
namespace {

constexpr std::chrono::seconds kRetryPause{2};
// Beyond this a failing ledger's runs are left to the spool, and to the next start.
constexpr std::size_t kMostUnwritten = 2000;

}  // namespace

Archive::Archive(EventLoop& loop, Ledger ledger)
    : loop_(loop), ledger_(std::move(ledger)), thread_([this] { work(); }) {}

void Archive::add(const std::function<void(Work&)>& change) {
  {
    const std::scoped_lock lock(mutex_);
    change(pending_);
    has_news_ = true;
  }
  woken_.notify_one();
}

void Archive::set_retention(const Retention& retention) {
  add([&](Work& work) { work.retention = retention; });
}

void Archive::file(Filing filing) {
  add([&](Work& work) { work.filings.push_back(std::move(filing)); });
}

void Archive::save_state(const JobKey& job, const JobState& state) {
  add([&](Work& work) { work.states[job] = state; });
}

void Archive::ask(Question question, Respond respond) {
  add([&](Work& work) { work.questions.emplace_back(std::move(question), std::move(respond)); });
}

void Archive::close() {
  add([](Work& work) { work.closing = true; });
  if (thread_.joinable()) thread_.join();
}

void Archive::work() {
  for (Work work; !work.closing;) {
    {
      std::unique_lock lock(mutex_);
      const auto has_news = [this] { return std::exchange(has_news_, false); };
      if (failing_)
        woken_.wait_for(lock, kRetryPause, has_news);
      else
        woken_.wait(lock, has_news);
      work = std::exchange(pending_, {.retention = pending_.retention});
    }
    write(work);
    for (auto& [question, respond] : work.questions) {
      Reply reply;
      try {
        reply = question(ledger_);
      } catch (const Json::exception& error) {
        reply = Reply::refusal(Reply::bad_request, error.what());
      }
      loop_.post([answer = std::move(reply), tell = std::move(respond)]() mutable {
        tell(std::move(answer));
      });
    }
  }
}

void Archive::write(Work& work) {
  for (auto& [job, state] : work.states) states_[job] = state;
  std::vector<std::function<void(const Status&)>> on_tried;
  for (Filing& filing : work.filings) {
    const auto is_the_same = [&](const StoredRun& run) {
      return run.figures.run_id == filing.run.figures.run_id && run.job == filing.run.job;
    };
    Status refusal;
    if (!ledger_.has_room_for(filing.run.job, work.retention))
      refusal = fail("you have {} jobs, which is userQuota.jobs; use one of their names",
                     work.retention.jobs_a_user);
    else if (failing_ && runs_.size() >= kMostUnwritten && std::ranges::none_of(runs_, is_the_same))
      refusal = fail("the ledger cannot be written");
    if (!refusal) {
      loop_.post([refusal, tell = std::move(filing.on_tried)] { tell(refusal); });
      continue;
    }
    on_tried.push_back(std::move(filing.on_tried));
    if (std::ranges::any_of(runs_, is_the_same)) continue;
    runs_.push_back(std::move(filing.run));
    on_stored_.push_back(std::move(filing.on_stored));
  }
  if (runs_.empty() && states_.empty()) return;

  const auto fresh = ledger_.store(runs_, states_, work.retention);
  if (fresh) {
    if (failing_) log_info("the ledger can be written again");
    loop_.post([fresh = *fresh, callbacks = std::exchange(on_stored_, {})] {
      for (std::size_t i = 0; i < callbacks.size(); ++i) callbacks[i](fresh[i]);
    });
    runs_ = {};
    states_.clear();
  } else {
    ++write_errors_;
    if (!failing_)
      log_error(fresh.error().message +
                "; jobs go on, and their runs are kept until it can be written");
  }
  failing_ = !fresh;
  unwritten_runs_ = runs_.size();
  const Status tried = fresh ? Status() : tl::unexpected(Error{fresh.error().message, EAGAIN});
  loop_.post([tried, on_tried = std::move(on_tried)] {
    for (const auto& tell : on_tried) tell(tried);
  });
}

}  // namespace tidemark
