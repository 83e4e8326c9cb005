#include "nvrtc/options.h"

#include <algorithm>
#include <optional>

namespace standin {
namespace {

constexpr std::string_view kWithoutEffect[] = {"--device-as-default-execution-space",
                                               "-default-device",
                                               "--generate-line-info",
                                               "-lineinfo",
                                               "--disable-warnings",
                                               "-w",
                                               "--minimal",
                                               "-minimal",
                                               "--device-int128",
                                               "-device-int128",
                                               "--no-source-include",
                                               "-no-source-include",
                                               "--ftz=false",
                                               "-ftz=false",
                                               "--prec-div=true",
                                               "-prec-div=true",
                                               "--prec-sqrt=true",
                                               "-prec-sqrt=true"};

}  // namespace

bool Options::add(std::string_view option) {
  auto value_after = [&](std::string_view long_form,
                         std::string_view short_form) -> std::optional<std::string> {
    for (std::string_view prefix : {long_form, short_form}) {
      if (option.starts_with(prefix)) return std::string(option.substr(prefix.size()));
    }
    return std::nullopt;
  };

  if (auto target = value_after("--gpu-architecture=", "-arch=")) {
    makes_cubin = target->starts_with("sm_");
    for (int known : kArchitectures) {
      architecture = known;
      if (*target == (makes_cubin ? "sm_" : "compute_") + std::to_string(known)) return true;
    }
    return false;
  }
  if (option == "--count-sectors") {  // The stand-in's own, for GCC. Kernels run much slower.
    host_flags.insert(
        host_flags.end(),
        {"-fsanitize=kernel-address", "--param=asan-instrumentation-with-call-threshold=0",
         "--param=asan-stack=0", "--param=asan-globals=0", "-fno-omit-frame-pointer",
         "-fsanitize-coverage=trace-pc"});
    return true;
  }
  if (auto fmad = value_after("--fmad=", "-fmad=")) {
    contracts = *fmad == "true";
    return contracts || *fmad == "false";
  }
  if (auto dialect = value_after("--std=", "-std=")) {
    host_flags.push_back("-std=" + *dialect);
    return *dialect == "c++17" || *dialect == "c++20";
  }
  if (auto macro = value_after("--define-macro=", "-D")) {
    host_flags.push_back("-D" + *macro);
    return !macro->empty();
  }
  if (auto directory = value_after("--include-path=", "-I")) {
    host_flags.push_back("-I" + *directory);
    return !directory->empty();
  }
  return std::ranges::count(kWithoutEffect, option) ||
         value_after("--diag-suppress=", "-diag-suppress=");
}

}  // namespace standin
