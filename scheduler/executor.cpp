#include "tidemark/executor.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "work_queue.h"

namespace tidemark {
namespace {

template <typename Callback, typename... Arguments>
void notify(const Callback& callback, const Arguments&... arguments) {
  if (callback) callback(arguments...);
}

Checked<void> check_callables(const Dag& dag, const Callables& callables) {
  for (TaskIndex task = 0; task < dag.size(); ++task)
    if (!callables.contains(dag.id(task)))
      return tl::unexpected("task '" + dag.id(task) + "' has no callable");
  for (const auto& named : callables)
    if (!dag.find(named.first))
      return tl::unexpected("there is a callable for unknown task '" + named.first + "'");
  return {};
}

// One thread dispatches. A task's result and lease belong to a worker from run() to the sequel.
class CallableRun {
 public:
  CallableRun(const Dag& dag, ResourcePool& pool, const Callables& callables,
              const ExecutionOptions& options, DagDispatcher dispatcher)
      : dag_(dag),
        pool_(pool),
        callables_(callables),
        options_(options),
        dispatcher_(std::move(dispatcher)),
        results_(dag.size()),
        leases_(dag.size()) {}

  ~CallableRun() {
    cancellation_.request_stop();
    withdrawal_.request_stop();
  }

  ExecutionResult run(const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { cancellation_.request_stop(); });
    for (admit(); !dispatcher_.finished(); admit()) {
      const auto alarm = dispatcher_.wake_at();
      workers_.await_sequel(dispatcher_.stopped() ? std::stop_token() : cancellation_.get_token(),
                            alarm ? *alarm - now() : WorkQueue::kLongWait);
    }
    return summary();
  }

 private:
  using Kind = TraceEvent::Kind;

  [[nodiscard]] Seconds now() const { return std::chrono::steady_clock::now() - began_; }

  void admit() {
    for (heed_stop(); const auto task = dispatcher_.admit_next(now()); heed_stop()) {
      if (auto lease = pool_.try_acquire({dag_.needs(*task)}, dag_.id(*task))) {
        leases_[*task] = *std::move(lease);
        launch(*task);
      } else {
        workers_.run([this, task] { await_lease(*task); }, [this, task] { launch(*task); });
      }
    }
  }

  void heed_stop() {
    if (cancellation_.stop_requested()) dispatcher_.cancel();
    if (dispatcher_.stopped()) withdrawal_.request_stop();
  }

  void await_lease(TaskIndex task) {
    auto lease = pool_.acquire({dag_.needs(task)}, dag_.id(task), {}, withdrawal_.get_token());
    if (lease) leases_[task] = *std::move(lease);
  }

  void launch(TaskIndex task) {
    heed_stop();
    if (dispatcher_.stopped()) return leases_[task].release();
    dispatcher_.start(task, now());
    trace(Kind::acquired, task, leases_[task].resources());
    notify(options_.callbacks.on_resource_acquired, dag_.id(task), leases_[task].resources());
    trace(Kind::started, task);
    notify(options_.callbacks.on_start, dag_.id(task));
    workers_.run([this, task] { call(task); }, [this, task] { conclude(task); });
  }

  void call(TaskIndex task) {
    CallResult& result = results_[task];
    result.started = now();
    try {
      result.value = callables_.at(dag_.id(task))(
          {dag_, task, leases_[task], cancellation_.get_token(), results_});
    } catch (const std::exception& error) {
      result.exception = std::current_exception();
      result.error = error.what();
    } catch (...) {
      result.exception = std::current_exception();
      result.error = "unknown exception";
    }
    result.finished = now();
    const auto failure = cancellation_.stop_requested() ? TaskState::cancelled : TaskState::failed;
    result.state = result.exception ? failure : TaskState::succeeded;
  }

  void conclude(TaskIndex task) {
    const CallResult& result = results_[task];
    if (result.state == TaskState::succeeded) {
      trace(Kind::completed, task);
      notify(options_.callbacks.on_complete, dag_.id(task), result.value);
    } else if (result.state == TaskState::failed) {
      trace(Kind::failed, task);
      notify(options_.callbacks.on_failure, dag_.id(task), result.error);
    } else {
      trace(Kind::cancelled, task);
    }
    Lease lease = std::move(leases_[task]);
    lease.release();
    trace(Kind::released, task, lease.resources());
    notify(options_.callbacks.on_resource_released, dag_.id(task), lease.resources());
    heed_stop();
    dispatcher_.finish(task, result.state, now());
  }

  void trace(Kind kind, TaskIndex task, const Amounts& resources = {}) {
    if (options_.tracing) trace_.events.push_back({kind, dag_.id(task), now(), resources});
  }

  ExecutionResult summary() {
    ExecutionResult result{.succeeded = dispatcher_.count(TaskState::succeeded),
                           .failed = dispatcher_.count(TaskState::failed),
                           .skipped = dispatcher_.count(TaskState::skipped),
                           .cancelled = dispatcher_.count(TaskState::cancelled),
                           .duration = now()};
    if (options_.tracing) result.trace = std::move(trace_);
    result.tasks.reserve(dag_.size());
    for (TaskIndex task = 0; task < dag_.size(); ++task) {
      results_[task].state = dispatcher_.state(task);
      result.tasks.emplace(dag_.id(task), std::move(results_[task]));
    }
    return result;
  }

  const Dag& dag_;
  ResourcePool& pool_;
  const Callables& callables_;
  const ExecutionOptions& options_;
  DagDispatcher dispatcher_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::vector<CallResult> results_;
  std::vector<Lease> leases_;
  Trace trace_;
  std::stop_source cancellation_;  // Reaches the tasks.
  std::stop_source withdrawal_;    // Reaches those who wait for the pool.
  WorkerThreads workers_;          // Last, so that the threads end before what they use.
};

}  // namespace

const std::any& CallContext::value_of_parent(const std::string& parent) const {
  const auto found = dag.find(parent);
  if (!found || !std::ranges::binary_search(dag.parents(task), *found))
    throw std::out_of_range("task '" + dag.id(task) + "' does not depend on '" + parent + "'");
  return results[*found].value;
}

Checked<ExecutionResult> execute(const Dag& dag, ResourcePool& pool, const Callables& callables,
                                 const ExecutionOptions& options, const std::stop_token& stop) {
  auto dispatcher = DagDispatcher::create(
      dag, pool.capacities(),
      {.fail_fast = options.fail_fast, .most_at_once = options.most_threads, .plan = options.plan});
  if (!dispatcher) return tl::unexpected(dispatcher.error());
  if (const auto checked = check_callables(dag, callables); !checked)
    return tl::unexpected(checked.error());
  return CallableRun(dag, pool, callables, options, *std::move(dispatcher)).run(stop);
}

AsyncExecution::AsyncExecution(Dag dag, ResourcePool& pool, Callables callables,
                               ExecutionOptions options) {
  std::packaged_task<Checked<ExecutionResult>(std::stop_token)> work(
      [&pool, dag = std::move(dag), callables = std::move(callables), options = std::move(options)](
          const std::stop_token& stop) { return execute(dag, pool, callables, options, stop); });
  result_ = work.get_future();
  thread_ = std::jthread(std::move(work));
}

}  // namespace tidemark
