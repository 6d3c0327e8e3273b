// Reads an HTCondor pool with condor_status.
#include <future>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/text.h"
#include "batch/query.h"

namespace tidemark {
namespace {

using TakeAd = std::function<void(const Json&)>;

// Parses a JSON list of ads, holding one at a time. An attribute that is a list or an ad is null.
class AdReader final : public nlohmann::json_sax<Json> {
 public:
  explicit AdReader(TakeAd take) : take_(std::move(take)) {}

  bool null() override { return set(nullptr); }
  bool boolean(bool value) override { return set(value); }
  bool number_integer(number_integer_t value) override { return set(value); }
  bool number_unsigned(number_unsigned_t value) override { return set(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return set(value); }
  bool string(string_t& value) override { return set(value); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return ++depth_ != kInAd; }
  bool end_array() override { return depth_-- > 0; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ >= kInAd; }
  bool key(string_t& name) override {
    if (depth_ == kInAd) attribute_ = &ad_[name];
    return true;
  }
  bool end_object() override {
    if (depth_-- != kInAd) return true;
    take_(ad_);
    for (Json& value : ad_) value = nullptr;  // The next ad has much the same keys.
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int kInAd = 2;

  bool set(Json value) {
    if (depth_ == kInAd) *attribute_ = std::move(value);
    return depth_ >= kInAd;
  }

  TakeAd take_;
  int depth_ = 0;
  Json ad_ = Json::object();
  Json* attribute_ = nullptr;
};

// With no ads, the client prints nothing at all.
Status for_each_ad(std::istream& output, TakeAd take) {
  if ((output >> std::ws).peek() == std::istream::traits_type::eof()) return {};
  AdReader reader(std::move(take));
  if (!Json::sax_parse(output, &reader)) return fail("what is not a JSON list of ads");
  return {};
}

std::string_view text_in(const Json& ad, const char* attribute, std::string_view otherwise = "") {
  const Json& value = json_field(ad, attribute);
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : otherwise;
}

// Some counts are reals, and an attribute may be an expression.
std::optional<Count> count_in(const Json& ad, const char* attribute) {
  const Json& value = json_field(ad, attribute);
  if (!value.is_number() || value < 0 || value > UINT32_MAX) return std::nullopt;
  return value.get<Count>();
}

void add_slot(const Json& ad, SlotTally& slots) {
  const std::string_view state = text_in(ad, "State", "Unknown");
  const std::string_view type = text_in(ad, "SlotType");
  ++entry_for(slots.by_state, state);
  if (state == "Claimed") ++slots.claimed;
  if (state == "Unclaimed") ++slots.unclaimed;
  if (type == "Partitionable" || type == "Dynamic") slots.partitionable = true;

  if (json_field(ad, "BackfillSlot") == true) return;
  const auto cores = count_in(ad, "Cpus");
  if (!cores) slots.cores_known = false;
  slots.cores += cores.value_or(0);
  // A partitionable slot has the cores that no job has, even when a schedd has claimed it.
  const bool has_job = state == "Claimed" || state == "Preempting";
  if (has_job && type != "Partitionable") slots.claimed_cores += cores.value_or(0);
}

}  // namespace

Result<SlotTally> parse_condor_slots(std::istream& output) {
  SlotTally slots;
  std::unordered_set<std::string> machines;
  TRY(for_each_ad(output, [&](const Json& ad) {
    add_slot(ad, slots);
    const std::string_view machine = text_in(ad, "Machine");
    if (machines.emplace(machine).second) slots.add_machine(machine);
  }));
  return slots;
}

Result<QueueTally> parse_condor_schedds(std::istream& output) {
  QueueTally queue;
  Status complete;
  TRY(for_each_ad(output, [&](const Json& ad) {
    const std::string_view name = text_in(ad, "Name", "(unnamed)");
    const auto running = count_in(ad, "TotalRunningJobs");
    const auto idle = count_in(ad, "TotalIdleJobs");
    const auto held = count_in(ad, "TotalHeldJobs");
    if (running && idle && held)
      entry_for(queue, name).add({.running = *running, .idle = *idle, .held = *held});
    else
      complete = fail("no totals for the schedd {}", printable(name, 80));
  }));
  TRY(complete);
  return queue;
}

PoolReading read_condor(const std::string& collector, Seconds timeout) {
  const auto client = [&](std::vector<std::string> arguments) {
    if (!collector.empty()) arguments.insert(arguments.begin(), {"-pool", collector});
    arguments.insert(arguments.begin(), "condor_status");
    return arguments;
  };
  auto queue = std::async(std::launch::async, query_for<QueueTally>,
                          client({"-schedd", "-json", "-attributes",
                                  "Name,TotalRunningJobs,TotalIdleJobs,TotalHeldJobs"}),
                          timeout, parse_condor_schedds);
  const auto slots =
      query_for(client({"-json", "-attributes", "Machine,State,SlotType,Cpus,BackfillSlot"}),
                timeout, parse_condor_slots);
  return pool_reading("condor", slots, queue.get(), wall_clock());
}

}  // namespace tidemark
