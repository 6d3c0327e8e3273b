#include "exec/jobserver/make_flags.h"

#include <algorithm>

#include "exec/subprocess.h"

namespace tidemark {
namespace {

// Make 4.3 knows only descriptors, and stops at "fifo:". Ninja knows only "fifo:", and heeds the
// last word that looks like the option, wherever it is. So that word is the value of a variable,
// which make hands down to its children untouched.
constexpr std::string_view kFifoVariable = "TIDEMARK_FIFO=";

// Make escapes a space in a word with a backslash.
std::vector<std::string> flag_words(std::string_view flags) {
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::size_t length = flags[i] == '\\' ? 2 : 1;
    if (kWhitespace.find(flags[i]) != std::string_view::npos)
      words.emplace_back();
    else
      words.back() += flags.substr(i, length);
    i += length - 1;
  }
  std::erase(words, "");
  return words;
}

// Takes out -j, -j8, -j 8, -kj8, --jobs, --jobs=8 and --jobs 8.
std::optional<std::size_t> take_jobs(std::vector<std::string>& words, std::size_t from) {
  constexpr std::string_view kLettersWithoutValue = "BdeikLnpqrRsStvw";
  std::optional<std::size_t> jobs;
  std::vector<std::string> kept(words.begin(), words.begin() + from);
  std::size_t at = from;
  for (; at < words.size() && words[at] != "--"; ++at) {
    std::string word = words[at];
    if (word == "--jobs" || word.starts_with("--jobs=")) word.replace(0, 7, "-j");
    const auto letter = word.starts_with('-') ? word.find_first_not_of(kLettersWithoutValue, 1) : 0;
    const bool is_jobs = letter > 0 && letter < word.size() && word[letter] == 'j' &&
                         word.find_first_not_of("0123456789", letter + 1) == std::string::npos;
    if (!is_jobs) {
      kept.push_back(words[at]);
      continue;
    }
    if (letter > 1) kept.push_back(word.substr(0, letter));
    jobs = to_number<std::size_t>(word.substr(letter + 1));
    if (jobs || at + 1 == words.size()) continue;
    jobs = to_number<std::size_t>(words[at + 1]);
    if (jobs) ++at;
  }
  kept.insert(kept.end(), words.begin() + at, words.end());
  words = std::move(kept);
  return jobs == 0 ? std::nullopt : jobs;
}

bool is_make(const Arguments& command) {
  return program_name(command) == "make" || program_name(command) == "gmake";
}

std::string auth_for_make(const JobserverAddress& address) {
  return address.make_knows_fifo
             ? "--jobserver-auth=fifo:" + address.fifo
             : fmt::format("--jobserver-auth={},{}", address.reader, address.writer);
}

}  // namespace

std::string cargo_make_flags(const JobserverAddress& address) {
  return "-j " + auth_for_make(address);
}

std::string make_flags(std::string_view inherited, std::size_t slots,
                       const JobserverAddress& address) {
  auto words = flag_words(inherited);
  take_jobs(words, 0);
  std::erase_if(words, [](const std::string& word) {
    return word.starts_with("--jobserver-") || word.starts_with(kFifoVariable);
  });
  if (std::ranges::count(words, "--") == 0) words.emplace_back("--");
  // Make reads a first word without a dash as option letters. Without such a word, a space leads.
  const bool has_letters = !words.front().starts_with('-');
  words.insert(std::ranges::find(words, "--"),
               fmt::format("-j{} {}", slots, auth_for_make(address)));
  return fmt::format("{}{} {}1\\ --jobserver-auth=fifo:{}", has_letters ? "" : " ", join(words),
                     kFifoVariable, address.fifo);
}

std::optional<std::size_t> take_jobs_option(std::vector<std::string>& command) {
  if (!is_make(command) && !is_ninja(command)) return std::nullopt;
  return take_jobs(command, 1);
}

Status refuse_old_ninja(const Command& command) {
  if (!is_ninja(command.arguments)) return {};
  const std::string& program = command.arguments.front();
  const std::string answer = output_of({program, "--version"}, command.user).value_or("");
  const auto parts = split(trim(answer), ".");
  const bool is_old = parts.size() >= 2 && parts[0] == "1" && to_number(parts[1]).value_or(13) < 13;
  // Kitware's older builds have the protocol, and say so in their version.
  if (!is_old || answer.find("jobserver") != std::string::npos) return {};
  return fail("ninja {} would ignore the jobserver; use 1.13 or later", printable(trim(answer)));
}

bool make_knows_fifo(const Command& command) {
  const std::string program = is_make(command.arguments) ? command.arguments.front() : "make";
  const std::string answer = output_of({program, "--version"}, command.user).value_or("");
  const auto words = split(answer, " .\n");  // GNU Make 4.4.1
  return words.size() >= 4 && words[0] == "GNU" &&
         std::pair(to_number(words[2]), to_number(words[3])) >=
             std::pair(std::optional<std::int64_t>(4), std::optional<std::int64_t>(4));
}

}  // namespace tidemark
