#include "tidemark/allocator.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "unit_numbers.h"
#include "wait_list.h"

namespace tidemark {

struct Allocator::State {
  struct Request {
    WaitList::Entry entry;
    unsigned passed_over = 0;
    bool granted = false;
    std::vector<int> gpus;
  };

  explicit State(Amounts amounts) : capacities(std::move(amounts)) {
    for (const auto& named : capacities) names.push_back(named.first);
    std::ranges::stable_sort(names, {}, [&](const std::string& name) { return capacities[name]; });
    capacity = to_row(capacities);
    allocated = peak = withheld = to_row({});
  }

  [[nodiscard]] std::optional<std::size_t> column(std::string_view resource) const {
    const auto found = std::ranges::find(names, resource);
    if (found == names.end()) return std::nullopt;
    return found - names.begin();
  }

  [[nodiscard]] AmountRow to_row(const Amounts& amounts) const {
    AmountRow row(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) row[i] = amount_of(amounts, names[i]);
    return row;
  }

  [[nodiscard]] Amounts to_amounts(const AmountRow& row) const {
    Amounts amounts;
    for (std::size_t i = 0; i < names.size(); ++i) amounts.emplace(names[i], row[i]);
    return amounts;
  }

  [[nodiscard]] Amount unallocated(std::size_t i) const {
    return std::max<Amount>(capacity[i] - allocated[i], 0);
  }

  [[nodiscard]] AmountRow room() const {
    AmountRow left(names.size());
    for (std::size_t i = 0; i < left.size(); ++i)
      left[i] = std::max<Amount>(unallocated(i) - (grants > 0 ? withheld[i] : 0), 0);
    return left;
  }

  // The room of all but the first in line.
  [[nodiscard]] AmountRow room_behind(const Request& first) const {
    AmountRow left = room();
    if (first.passed_over >= kPatience)
      for (std::size_t i = 0; i < left.size(); ++i)
        left[i] -= std::min(left[i], first.entry.need[i]);
    return left;
  }

  void allocate(std::size_t i, Amount change) {
    allocated[i] += change;
    peak[i] = std::max(peak[i], allocated[i]);
  }

  Ticket grant(Request& request) {
    line.erase(request.entry);
    request.granted = true;
    ++grants;
    for (std::size_t i = 0; i < names.size(); ++i) allocate(i, request.entry.need[i]);
    if (const auto gpu = column(kGpu)) request.gpus.resize(request.entry.need[*gpu]);
    for (int& index : request.gpus) index = gpus.take();
    return request.entry.ticket;
  }

  Amounts capacities;
  std::vector<std::string> names;  // The columns of a row: smallest capacity first, for WaitList.
  AmountRow capacity;
  AmountRow allocated;
  AmountRow peak;
  AmountRow withheld;
  std::unordered_map<Ticket, Request> requests;
  WaitList line;
  UnitNumbers gpus;
  std::uint64_t arrivals = 0;
  std::size_t grants = 0;
};

Allocator::Allocator(Amounts capacities) : state_(std::make_unique<State>(std::move(capacities))) {}
Allocator::Allocator(Allocator&&) noexcept = default;
Allocator& Allocator::operator=(Allocator&&) noexcept = default;
Allocator::~Allocator() = default;

Checked<void> Allocator::request(Ticket ticket, const Amounts& need, std::uint64_t rank) {
  if (auto checked = check_need(need, capacities()); !checked) return checked;
  const auto [request, is_new] = state_->requests.try_emplace(ticket);
  if (!is_new) return tl::unexpected<std::string>("has asked already");
  request->second.entry = {state_->to_row(need), {rank, state_->arrivals++}, ticket};
  state_->line.insert(request->second.entry);
  return {};
}

std::optional<Allocator::Ticket> Allocator::grant_next() {
  if (waiting() == 0) return std::nullopt;
  State::Request& first = state_->requests.at(state_->line.first()->ticket);
  if (fits_in(first.entry.need, state_->room())) return state_->grant(first);
  const WaitList::Entry* other = state_->line.first_that_fits(state_->room_behind(first));
  if (other == nullptr) return std::nullopt;
  first.passed_over = std::min(first.passed_over + 1, kPatience);
  return state_->grant(state_->requests.at(other->ticket));
}

void Allocator::release(Ticket ticket) {
  const auto found = state_->requests.find(ticket);
  if (found == state_->requests.end()) return;
  if (const State::Request& request = found->second; request.granted) {
    const AmountRow& held = request.entry.need;
    for (std::size_t i = 0; i < held.size(); ++i) state_->allocate(i, -held[i]);
    for (const int index : request.gpus) state_->gpus.give_back(index);
    --state_->grants;
  } else {
    state_->line.erase(request.entry);
  }
  state_->requests.erase(found);
}

void Allocator::resize(Ticket ticket, std::string_view resource, Amount amount) {
  const auto column = state_->column(resource);
  if (!column || !granted(ticket) || amount < 0) return;
  Amount& held = state_->requests.at(ticket).entry.need[*column];
  state_->allocate(*column, amount - std::exchange(held, amount));
}

void Allocator::withhold(std::string_view resource, Amount amount) {
  if (const auto column = state_->column(resource))
    state_->withheld[*column] = std::max<Amount>(amount, 0);
}

bool Allocator::granted(Ticket ticket) const {
  const auto found = state_->requests.find(ticket);
  return found != state_->requests.end() && found->second.granted;
}

Amounts Allocator::amounts(Ticket ticket) const {
  Amounts held = state_->to_amounts(state_->requests.at(ticket).entry.need);
  std::erase_if(held, [](const auto& part) { return part.second == 0; });
  return held;
}

const std::vector<int>& Allocator::gpus(Ticket ticket) const {
  return state_->requests.at(ticket).gpus;
}

std::string Allocator::why_waiting(Ticket ticket) const {
  if (granted(ticket)) return {};
  const AmountRow& need = state_->requests.at(ticket).entry.need;
  const auto needs = [&](std::size_t i) {
    return "needs " + amounts_text({{state_->names[i], need[i]}}) + ", and ";
  };
  for (std::size_t i = 0; i < need.size(); ++i)
    if (need[i] > state_->unallocated(i))
      return needs(i) + std::to_string(state_->unallocated(i)) + " of " +
             std::to_string(state_->capacity[i]) + " are free";

  const State::Request& first = state_->requests.at(state_->line.first()->ticket);
  const AmountRow room = state_->room();
  const AmountRow behind = first.entry.ticket == ticket ? room : state_->room_behind(first);
  for (std::size_t i = 0; i < need.size(); ++i) {
    if (need[i] > room[i]) return needs(i) + "what is free is kept for running tasks to grow into";
    if (need[i] > behind[i]) return needs(i) + "what is free is kept for the first in line";
  }
  return "is next in line";
}

const Amounts& Allocator::capacities() const { return state_->capacities; }
Amounts Allocator::allocated() const { return state_->to_amounts(state_->allocated); }
Amounts Allocator::peak() const { return state_->to_amounts(state_->peak); }
std::size_t Allocator::waiting() const { return state_->requests.size() - state_->grants; }
std::size_t Allocator::grants() const { return state_->grants; }

Amounts Allocator::available() const {
  AmountRow left(state_->names.size());
  for (std::size_t i = 0; i < left.size(); ++i) left[i] = state_->unallocated(i);
  return state_->to_amounts(left);
}

}  // namespace tidemark
