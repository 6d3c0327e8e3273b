#include "daemon/queries/job_exposition.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

namespace tidemark {
namespace {

class SampleDigits {
 public:
  explicit SampleDigits(double value) {
    constexpr double kLargestWhole = 1e15;
    const bool whole = std::abs(value) < kLargestWhole && value == std::trunc(value);
    const auto written =
        whole ? std::to_chars(digits_.begin(), digits_.end(), static_cast<std::int64_t>(value))
              : std::to_chars(digits_.begin(), digits_.end(), value);
    size_ = written.ptr - digits_.begin();
  }
  [[nodiscard]] std::string_view text() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 32> digits_{};
  std::size_t size_ = 0;
};

std::string labels_of(const JobKey& key, const std::string& kind) {
  std::string labels = '{' + kind + "_name=\"";
  for (const char letter : key.name) {
    if (letter == '"' || letter == '\\' || letter == '\n') labels += '\\';
    labels += letter == '\n' ? 'n' : letter;
  }
  if (key.origin == Origin::cli)
    labels.append("\",owner=\"").append(std::to_string(key.owner));
  else if (!is_started_by_us(key.origin))
    labels.append("\",origin=\"").append(name_of(key.origin));
  labels += '"';
  return labels;
}

const char* type_word(MetricType type) {
  if (type == MetricType::Histogram) return "histogram";
  return type == MetricType::Counter ? "counter" : "gauge";
}

}  // namespace

JobExposition::JobExposition(const JobViews& jobs, bool of_dags, std::string& text)
    : kind_(of_dags ? "dag" : "job"), text_(text) {
  // Pages that are never written cost nothing, and growing would copy those that were.
  constexpr std::size_t kUsualLines = 32;
  constexpr std::size_t kBesidesLabels = 64;
  std::size_t room = text.size();
  for (const auto& [key, job] : jobs) {
    if ((key.origin == Origin::dag) != of_dags) continue;
    subjects_.push_back({&job, labels_of(key, kind_)});
    room += kUsualLines * (subjects_.back().labels.size() + kBesidesLabels);
  }
  text.reserve(room);
}

void JobExposition::begin_family(const char* name, MetricType type, const char* help) {
  name_ = fmt::format("tidemark_{}_{}", kind_, name);
  unwritten_heading_ =
      fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type_word(type));
}

void JobExposition::add(double value, std::string_view label, std::string_view word) {
  add_line("", value, label, word);
}

void JobExposition::add_histogram(std::span<const double> bounds, std::span<const Count> counts,
                                  double sum) {
  double count = 0;
  for (const Count more : counts) count += static_cast<double>(more);
  add_line("_count", count);
  add_line("_sum", sum);
  double within = 0;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    within += static_cast<double>(counts[i]);
    add_line("_bucket", within, "le", SampleDigits(bounds[i]).text());
  }
  add_line("_bucket", count, "le", "+Inf");
}

void JobExposition::add_line(std::string_view suffix, double value, std::string_view label,
                             std::string_view word) {
  text_.append(unwritten_heading_).append(name_).append(suffix).append(labels_);
  unwritten_heading_.clear();
  if (!label.empty()) text_.append(",").append(label).append("=\"").append(word).append("\"");
  text_.append("} ").append(SampleDigits(value).text()).push_back('\n');
}

}  // namespace tidemark
