#pragma once

#include <string>
#include <vector>

#include "measure/verdict/verdict.h"

namespace tidemark {

// A verdict in words. They hold names that the job chose.
struct Finding {
  Verdict verdict = Verdict::balanced;
  std::string gist;                 // To follow the verdict's name.
  std::vector<std::string> detail;  // Sentences.
  std::string advice;               // This and the command may be empty.
  std::string command;

  [[nodiscard]] std::string headline() const;
};

Finding diagnose(const Span& span, const Crew& crew);

}  // namespace tidemark
