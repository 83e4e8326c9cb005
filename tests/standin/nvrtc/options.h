// NVRTC's options, in the host compiler's terms.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace standin {

inline constexpr std::array kArchitectures{75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};

struct Options {
  int architecture = kArchitectures.front();
  bool makes_cubin = false;  // A virtual architecture, the default, gives only PTX.
  bool contracts = true;
  std::vector<std::string> host_flags{"-std=c++17"};

  // Returns false for an option that NVRTC rejects or the stand-in cannot honour.
  bool add(std::string_view option);
};

}  // namespace standin
