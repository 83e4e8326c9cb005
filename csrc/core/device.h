// Where a tensor's memory is.
#pragma once

#include <iosfwd>
#include <string_view>

namespace opweave {

class Device {
 public:
  static constexpr Device cpu() { return Device(); }
  static Device named(std::string_view name);

  bool operator==(const Device&) const = default;
};

std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace opweave
