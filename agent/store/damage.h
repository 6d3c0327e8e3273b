// State files that were found damaged. They are kept for a person to look at, and the work goes on.
#pragma once

#include <string>
#include <string_view>

namespace tidemark {

inline std::string damaged_folder(const std::string& state_folder) {
  return state_folder + "/damaged";
}

// Moves the file into that folder, and logs what was wrong. For a file that is missing, an empty
// one is left there, since the metrics count them. Gives the new path.
std::string set_aside(const std::string& file, const std::string& state_folder,
                      std::string_view what_is_wrong);

}  // namespace tidemark
