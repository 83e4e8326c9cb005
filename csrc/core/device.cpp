#include "core/device.h"

#include "core/error.h"

namespace opweave {

Device Device::named(std::string_view name) {
  if (name != "cpu") fail(Error::Kind::value, "unknown device '", name, "'; expected 'cpu'");
  return cpu();
}

std::ostream& operator<<(std::ostream& stream, Device) { return stream << "cpu"; }

}  // namespace opweave
