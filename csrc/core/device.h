// Where a tensor's memory is.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace opweave {

class Device {
 public:
  static constexpr int kMostDevices = 64;

  static constexpr Device cpu() { return Device(); }
  static Device cuda(int index = 0);
  static Device named(std::string_view name);  // "cpu", "cuda" or "cuda:N".

  bool is_cuda() const { return index_ >= 0; }
  int index() const { return index_; }
  bool operator==(const Device&) const = default;

 private:
  int8_t index_ = -1;
};

// Nothing moves between devices unasked.
void check_same_device(Device first, Device second);

std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace opweave
