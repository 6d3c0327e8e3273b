#pragma once

#include <memory>

#include "daemon/store_thread.h"

namespace tidemark {

inline double unix_now() { return unix_time(std::chrono::system_clock::now()); }

// Has `work` done with the database on the ledger's thread, and gives `done` its Result on the
// loop.
template <typename Work, typename Done>
void with_database(Archive& archive, Work work, Done done) {
  const auto result = std::make_shared<std::invoke_result_t<Work, Database&>>(
      fail("the ledger holds a record that cannot be read"));
  archive.ask(
      [result, task = std::move(work)](Ledger& ledger) {
        *result = task(ledger.database());
        return Reply();
      },
      [result, tell = std::move(done)](const Reply& /*empty*/) { tell(std::move(*result)); });
}

}  // namespace tidemark
