// How an app or a crontab declares a job that the daemon watches but does not run.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "config/yaml/fields.h"
#include "tidemark/watch.h"

namespace tidemark {

// A job as the scheduler that runs it describes it.
struct Declaration {
  std::string schedule;  // Empty for none. "every" counts from the last start.
  std::string zone;      // Empty for the host's.
  // These override the configuration's defaults, and are written as there: grace,
  // failuresBeforeAlert, expect, stuckAfter, maxDuration, minDuration and budget.
  RawJson options{"{}"};
  std::vector<std::string> tags;
  RawJson details;  // Whatever the declarer wants stored, and shown in the API.

  bool operator==(const Declaration&) const = default;
};
JSON_ROW(Declaration, schedule, zone, options, tags, details)

// The details of a job that is a line of a host's crontab.
struct CrontabDetails {
  std::string file;
  int line = 0;
  std::string user;
  Arguments command;
};
JSON_FIELDS(CrontabDetails, file, line, user, command)

// Gives the declaration's schedule, and its options on top of `defaults`.
Result<Expectation> read_declaration(const Declaration& declaration, WatchRules defaults);

// Reads an object with the configuration's own readers, so that a value means the same in both.
// What is nested more than two levels deep looks empty to them.
Status read_json_fields(const Json& object, const std::vector<YamlField>& fields);

}  // namespace tidemark
