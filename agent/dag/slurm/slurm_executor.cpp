#include "dag/slurm/slurm_executor.h"

#include <algorithm>

#include "dag/slurm/slurm_jobs.h"

namespace tidemark {
namespace {

// A controller serves a whole site, so the longer nothing happens, the less often it is asked.
constexpr Seconds kLeastBetweenListings{1};
constexpr Seconds kMostBetweenListings{30};
// A record in a job's folder tells sooner, and more cheaply, that a listing is worth asking for.
constexpr Seconds kLeastBetweenLooks{0.1};
constexpr Seconds kLookPerJob{0.01};
constexpr Seconds kPauseWhenQueueIsFull{5};
constexpr Seconds kLastChanceToCancel{2};

// Decides which of Slurm's commands to run when. They run one at a time, in the background.
class SlurmExecutor final : public TaskExecutor {
 public:
  SlurmExecutor(SlurmSubmitter submitter, SlurmJobs jobs, std::size_t most_jobs)
      : submitter_(std::move(submitter)), jobs_(std::move(jobs)), most_jobs_(most_jobs) {
    if (jobs_.size() > 0) last_listing_ = {};
  }

  [[nodiscard]] std::size_t most_at_once() const override { return most_jobs_; }

  void start(Launch launch, TaskEvents& events) override {
    events.queued(launch.task, kWaitsForSbatch);
    jobs_.add(std::move(launch));
    due_ = now();
  }

  void cancel(TaskIndex task, bool at_once) override {
    jobs_.cancel(task);
    due_ = last_news_ = now();
    if (at_once) give_up_ = std::min<Instant>(give_up_, now() + kLastChanceToCancel);
  }

  void stop_starting() override {
    if (jobs_.stop_starting()) due_ = now();
  }

  [[nodiscard]] Instant next_update() const override { return std::min(due_, give_up_); }

  void update(TaskEvents& events) override {
    const bool answered = take_answer(events);
    jobs_.settle_abandoned(now() >= give_up_, events);
    // The runner may have something to say to that answer, before anything more is submitted.
    due_ = now();
    if (answered) return;
    if (!call_) look_for_records();
    if (!call_ && !make_next_call(events)) return;
    due_ = call_ ? call_->next_look() : next_look_;
  }

 private:
  using Answer = Result<std::string>;
  using Sequel = std::function<void(const Answer&, TaskEvents&)>;

  void call(Command command, Sequel sequel) {
    call_.emplace(std::move(command));
    sequel_ = std::move(sequel);
  }

  bool take_answer(TaskEvents& events) {
    const auto answer = call_ ? call_->answer() : std::nullopt;
    if (!answer) return false;
    call_.reset();
    sequel_(*answer, events);
    return true;
  }

  void look_for_records() {
    if (now() < next_look_) return;
    if (jobs_.look_for_records()) last_news_ = now();
    next_look_ = now() + std::max<Seconds>(kLeastBetweenLooks, kLookPerJob * jobs_.size());
  }

  [[nodiscard]] bool is_listing_due() const {
    const Seconds pause =
        std::clamp<Seconds>((now() - last_news_) / 4, kLeastBetweenListings, kMostBetweenListings);
    return jobs_.size() > 0 && now() >= last_listing_ + pause;
  }

  // During an outage only listings are tried, since they alone can be repeated without harm.
  // Says whether there is now nothing to do but wait.
  bool make_next_call(TaskEvents& events) {
    const Arguments ids = jobs_.ids_to_cancel();
    const auto name = now() < next_submission_ ? std::nullopt : jobs_.next_to_submit();
    if (!outage_ && !ids.empty())
      cancel_jobs(ids);
    else if (is_listing_due())
      list_jobs();
    else if (outage_)
      jobs_.tried_to_cancel(ids, false);
    else if (name)
      return submit(*name, events);
    return true;
  }

  void cancel_jobs(const Arguments& ids) {
    call(submitter_.scancel(ids), [this, ids](const Answer& answer, TaskEvents& events) {
      if (!answer && classify_trouble(answer.error()) == SlurmTrouble::outage)
        begin_outage(answer.error(), events);
      jobs_.tried_to_cancel(ids, !outage_);
    });
  }

  void list_jobs() {
    call(submitter_.squeue(), [this](const Answer& answer, TaskEvents& events) {
      last_listing_ = now();
      if (!answer) return begin_outage(answer.error(), events);
      const bool recovered = std::exchange(outage_, false);
      if (jobs_.listed(parse_slurm_queue(*answer), events) || recovered) last_news_ = now();
    });
  }

  bool submit(const std::string& name, TaskEvents& events) {
    auto command = jobs_.folders().prepare(name).and_then(
        [&] { return submitter_.sbatch(jobs_.launch_of(name), name, jobs_.folders()); });
    if (!command) {
      jobs_.submitted(name, tl::unexpected(command.error()), events);
      return false;
    }
    jobs_.submitting(name);
    call(*std::move(command), [this, name](const Answer& answer, TaskEvents& heard) {
      last_news_ = now();
      if (!answer) heed_refusal(answer.error(), heard);
      jobs_.submitted(name, answer, heard);
    });
    return true;
  }

  void heed_refusal(const Error& error, TaskEvents& events) {
    const SlurmTrouble trouble = classify_trouble(error);
    if (trouble == SlurmTrouble::outage) begin_outage(error, events);
    if (trouble != SlurmTrouble::user_full && trouble != SlurmTrouble::cluster_full) return;
    next_submission_ = now() + kPauseWhenQueueIsFull;
    if (!std::exchange(has_been_full_, true))
      events.noted("waiting for room in Slurm's queue: " + error.message);
  }

  void begin_outage(const Error& error, TaskEvents& events) {
    if (!std::exchange(outage_, true))
      events.noted("waiting for Slurm to answer: " + error.message);
  }

  SlurmSubmitter submitter_;
  SlurmJobs jobs_;
  std::size_t most_jobs_;
  std::optional<SlurmCall> call_;
  Sequel sequel_;
  bool outage_ = false;
  bool has_been_full_ = false;
  Instant due_ = now();
  Instant last_news_ = now();
  Instant last_listing_ = now();
  Instant next_look_;
  Instant next_submission_;
  Instant give_up_ = Instant::max();
};

}  // namespace

Amounts boundless_pool(const std::vector<TaskConfig>& tasks) {
  constexpr Amount kBoundless = Amount{1} << 40;
  Amounts pool{{kCpuSlots, kBoundless}, {kMemoryMb, kBoundless}};
  for (const TaskConfig& task : tasks)
    for (const auto& need : task.resources) pool.emplace(need.first, kBoundless);
  return pool;
}

Result<std::unique_ptr<TaskExecutor>> open_slurm_executor(const SlurmOptions& options,
                                                          const DagConfig& dag, bool resuming) {
  if (!dag.job.user.empty() || !dag.job.group.empty())
    return fail("the DAG names a user or group, but a Slurm job is its submitter's");
  SlurmSubmitter submitter(options);
  TRY(submitter.check(dag.tasks));
  SlurmJobFolders folders = TRY(SlurmJobFolders::open(options.folder, options.user));
  SlurmJobs jobs(std::move(folders), resuming, submitter.largest_node_mb());
  return std::make_unique<SlurmExecutor>(std::move(submitter), std::move(jobs), options.most_jobs);
}

}  // namespace tidemark
