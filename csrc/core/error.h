// The one exception that opweave throws.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace opweave {

class Error : public std::runtime_error {
 public:
  // Each becomes the Python exception of the same name.
  enum class Kind { value, type, index, axis, overflow, memory, buffer, runtime };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Error::Kind kind, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(kind, message.str());
}

}  // namespace opweave
