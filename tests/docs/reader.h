// What the manual's fragments of C++ leave to their reader.
#pragma once

#include <tidemark/dispatcher.h>
#include <tidemark/executor.h>

#include <iostream>

using namespace std::chrono_literals;
using namespace tidemark;

struct Ended {
  TaskIndex task;
  bool ok;
};

extern const Amounts capacities;

template <typename... Anything>
void train_on(const Anything&...);
template <typename... Anything>
void launch(const Anything&...);
template <typename Deadline>
std::optional<Ended> wait_for_a_task_until(const Deadline&);
double train(int samples, const std::stop_token& stop);
Seconds now();
