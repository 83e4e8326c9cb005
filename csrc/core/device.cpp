#include "core/device.h"

#include <charconv>

#include "core/error.h"

namespace opweave {

Device Device::cuda(int index) {
  if (index < 0 || index >= kMostDevices)
    fail(Error::Kind::value, "there is no device 'cuda:", index, "'");
  Device device;
  device.index_ = static_cast<int8_t>(index);
  return device;
}

Device Device::named(std::string_view name) {
  if (name == "cpu") return cpu();
  if (name == "cuda") return cuda();
  constexpr std::string_view prefix = "cuda:";
  if (name.starts_with(prefix)) {
    int index = 0;
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, index);
    if (error == std::errc() && end == last) return cuda(index);
  }
  fail(Error::Kind::value, "unknown device '", name, "'; expected 'cpu', 'cuda' or 'cuda:N'");
}

void check_same_device(Device first, Device second) {
  if (first != second) {
    fail(Error::Kind::value, "tensors are on both ", first, " and ", second,
         "; move one with .to_device()");
  }
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return device.is_cuda() ? stream << "cuda:" << device.index() : stream << "cpu";
}

}  // namespace opweave
