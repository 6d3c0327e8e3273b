// Runs a DAG of callables on threads, within a pool.
#pragma once

#include <any>
#include <concepts>
#include <exception>
#include <functional>
#include <future>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "tidemark/dispatcher.h"
#include "tidemark/resource_pool.h"
#include "tidemark/trace.h"

namespace tidemark {

struct CallResult {
  TaskState state = TaskState::skipped;  // Succeeded, failed, skipped or cancelled.
  std::any value;                        // What it returned.
  std::exception_ptr exception;          // What it threw,
  std::string error;                     // and the message of that.
  std::optional<Seconds> started;        // Since the execution began. Empty if it never ran.
  std::optional<Seconds> finished;
};

// What a running task may know.
struct CallContext {
  const Dag& dag;
  TaskIndex task;
  const Lease& lease;
  std::stop_token stop;  // Requested when the execution is cancelled.
  std::span<const CallResult> results;

  // What a parent returned. Throws if `parent` is not one, or returned another type.
  template <typename T>
  [[nodiscard]] const T& input(const std::string& parent) const {
    return std::any_cast<const T&>(value_of_parent(parent));
  }
  [[nodiscard]] const std::any& value_of_parent(const std::string& parent) const;
};

// Any function that takes a CallContext or nothing, and returns a copyable value or nothing. It
// fails by throwing.
class Callable {
 public:
  template <std::invocable<const CallContext&> Function>
    requires(!std::same_as<Function, Callable>)
  Callable(Function function)
      : function_([call = std::move(function)](const CallContext& context) mutable -> std::any {
          if constexpr (std::is_void_v<decltype(call(context))>) {
            call(context);
            return {};
          } else {
            return call(context);
          }
        }) {}

  template <std::invocable Function>
    requires(!std::invocable<Function, const CallContext&>)
  Callable(Function function)
      : Callable([call = std::move(function)](const CallContext&) mutable { return call(); }) {}

  std::any operator()(const CallContext& context) const { return function_(context); }

 private:
  std::function<std::any(const CallContext&)> function_;
};

using Callables = std::unordered_map<std::string, Callable>;

// All are called on the one thread that dispatches, and are given the task's id. If one throws,
// the execution is cancelled and the exception comes out in place of the result.
struct ExecutionCallbacks {
  std::function<void(const std::string&)> on_start;
  std::function<void(const std::string&, const std::any& value)> on_complete;
  std::function<void(const std::string&, const std::string& error)> on_failure;
  std::function<void(const std::string&, const Amounts&)> on_resource_acquired;
  std::function<void(const std::string&, const Amounts&)> on_resource_released;
};

struct ExecutionOptions {
  bool fail_fast = true;  // After a failure nothing new starts.
  bool tracing = false;
  std::size_t most_threads = 256;  // They are started only as tasks overlap.
  std::optional<Plan> plan;
  ExecutionCallbacks callbacks;
};

struct ExecutionResult {
  std::unordered_map<std::string, CallResult> tasks;
  std::size_t succeeded = 0;
  std::size_t failed = 0;
  std::size_t skipped = 0;
  std::size_t cancelled = 0;
  Seconds duration{};
  std::optional<Trace> trace;
};

// Runs the DAG to its end. Before anything starts it refuses a need that the pool can never meet, a
// task without a callable, and a callable without a task. Others may use the pool meanwhile.
Checked<ExecutionResult> execute(const Dag& dag, ResourcePool& pool, const Callables& callables,
                                 const ExecutionOptions& options = {},
                                 const std::stop_token& stop = {});

// The same, in the background. The pool must outlive it. Its destructor cancels, and waits.
class AsyncExecution {
 public:
  AsyncExecution(Dag dag, ResourcePool& pool, Callables callables, ExecutionOptions options = {});

  // Nothing new starts, and running tasks are asked to stop: one that then throws is `cancelled`.
  void cancel() { thread_.request_stop(); }
  [[nodiscard]] bool wait_for(Seconds timeout) const {
    return result_.wait_for(timeout) == std::future_status::ready;
  }
  // Waits for the end. It can be called once.
  Checked<ExecutionResult> get() { return result_.get(); }

 private:
  std::future<Checked<ExecutionResult>> result_;
  std::jthread thread_;
};

}  // namespace tidemark
