// Linked into each program under ThreadSanitizer, since nobody reads the stderr of a shim or of the
// gateway, and no variable of the test's reaches them.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer asks for it by this name.
extern "C" const char* __tsan_default_options() {
  return "halt_on_error=1:atexit_sleep_ms=0:log_path=" TIDEMARK_RACE_REPORTS;
}
