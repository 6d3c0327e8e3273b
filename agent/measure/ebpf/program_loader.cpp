#include "measure/ebpf/program_loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <array>

#include "base/log.h"

namespace tidemark {
namespace {

ProgramLoader* current_loader = nullptr;

// All that the kernel is to be given, in memory of its own.
struct Program {
  std::string name;
  bpf_prog_type type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  std::vector<bpf_insn> code;
  std::vector<bpf_func_info> functions;
  std::vector<bpf_line_info> lines;  // Only the verifier's log has a use for them.
  bpf_prog_load_opts options{};
};

template <typename Item>
std::vector<Item> copy_of(const void* first, std::size_t count) {
  return {static_cast<const Item*>(first), static_cast<const Item*>(first) + count};
}

Result<Fd> load_program(Program program) {
  std::string log(debug_log_enabled() ? 1 << 24 : 0, '\0');
  bpf_prog_load_opts& options = program.options;
  options.func_info = program.functions.data();
  options.line_info = program.lines.data();
  options.line_info_cnt = static_cast<__u32>(program.lines.size());
  options.log_buf = log.empty() ? nullptr : log.data();  // It is filled only after a refusal.
  options.log_size = static_cast<__u32>(log.size());
  Fd fd(bpf_prog_load(program.type, program.name.c_str(), "Dual MIT/GPL", program.code.data(),
                      program.code.size(), &options));
  if (fd) return fd;
  auto refusal = fail_errno("the kernel refused the BPF program {}", program.name);
  log_debug(log.substr(0, log.find('\0')));
  return refusal;
}

}  // namespace

ProgramLoader::ProgramLoader(const KernelTypes& kernel) : kernel_(kernel) {
  // The handlers are never unregistered: libbpf 1.1 frees its list twice if that is ever emptied.
  static bool registered = false;
  current_loader = this;
  const libbpf_prog_handler_opts options{
      .sz = sizeof options,
      .prog_prepare_load_fn = [](bpf_program* program, bpf_prog_load_opts* load_options,
                                 long /*cookie*/) {
        return current_loader->take(program, *load_options);
      }};
  // To libbpf all are raw tracepoints, for which it needs none of the kernel's BTF.
  if (!std::exchange(registered, true))
    for (const char* section : {"tp_btf/", "fentry/", "raw_tp"})
      libbpf_register_prog_handler(section, BPF_PROG_TYPE_RAW_TRACEPOINT, {}, &options);
  // Before 5.11 maps count as locked memory. The command must inherit the limit as it was.
  getrlimit(RLIMIT_MEMLOCK, &memlock_);
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  setrlimit(RLIMIT_MEMLOCK, &unlimited);
}

ProgramLoader::~ProgramLoader() {
  current_loader = nullptr;
  setrlimit(RLIMIT_MEMLOCK, &memlock_);
}

int ProgramLoader::take(bpf_program* program, bpf_prog_load_opts& options) {
  Program taken{
      .name = bpf_program__name(program),
      .code = copy_of<bpf_insn>(bpf_program__insns(program), bpf_program__insn_cnt(program)),
      .functions = copy_of<bpf_func_info>(options.func_info, options.func_info_cnt),
      .lines = copy_of<bpf_line_info>(options.line_info,
                                      debug_log_enabled() ? options.line_info_cnt : 0),
      .options = options};
  const std::string section = bpf_program__section_name(program);
  if (section != "raw_tp") {
    const auto id = kernel_.attach_ids.find(section);
    if (id == kernel_.attach_ids.end()) return -ESRCH;
    taken.type = BPF_PROG_TYPE_TRACING;
    taken.options.attach_btf_id = id->second;
    taken.options.expected_attach_type =
        section.starts_with("fentry/") ? BPF_TRACE_FENTRY : BPF_TRACE_RAW_TP;
  }
  // Deferred, if no thread can be had.
  loading_[program] =
      std::async(std::launch::async | std::launch::deferred, load_program, std::move(taken));

  std::array<bpf_insn, 2> return_zero{
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  options.func_info_cnt = options.line_info_cnt = 0;
  return bpf_program__set_insns(program, return_zero.data(), return_zero.size());
}

Result<LoadedPrograms> ProgramLoader::load(bpf_object_skeleton* skeleton) {
  if (bpf_object__load_skeleton(skeleton) != 0)
    return fail_errno("the kernel refused the BPF object");
  LoadedPrograms loaded;
  for (auto& [program, loading] : loading_) loaded[program] = TRY(loading.get());
  return loaded;
}

}  // namespace tidemark
