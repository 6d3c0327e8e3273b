#include "config/text/environment.h"

#include <span>

#include "base/redactor.h"

namespace tidemark {

void Environment::Assignments::add(std::string name, std::string value) {
  if (holds_secret(name, value)) secret_places_.push_back(all_.size());
  all_.emplace_back(std::move(name), std::move(value));
}

void Environment::add(std::shared_ptr<const Assignments> assignments) {
  const std::size_t count = assignments->all_.size();
  layers_.push_back({std::move(assignments), count});
}

std::map<std::string, std::string> Environment::variables() const {
  std::map<std::string, std::string> variables;
  for (const auto& [assignments, count] : layers_)
    for (const auto& [name, value] : std::span(assignments->all_).first(count))
      variables[name] = value;
  return variables;
}

std::vector<std::string> Environment::secrets() const {
  std::vector<std::string> secrets;
  for (const auto& [assignments, count] : layers_)
    for (const std::size_t place : assignments->secret_places_)
      if (place < count) secrets.push_back(assignments->all_[place].second);
  return secrets;
}

}  // namespace tidemark
