#include "programs/agent/commands.h"
#include "ui/cli/program.h"

int main(int count, char** arguments) {
  return tidemark::run_program(tidemark::dispatch, count, arguments);
}
