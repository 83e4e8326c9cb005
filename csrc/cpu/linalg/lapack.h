// OpenBLAS's LAPACKE routines, for matrices that lie by columns.
#pragma once

#include <complex>
#include <new>

#include "core/error.h"
#include "cpu/matmul/openblas.h"

namespace opweave::cpu {

template <class T>
using RealOf = decltype(std::real(T{}));

template <class T>
inline constexpr bool kIsReal = std::is_same_v<T, RealOf<T>>;

inline const OpenBlas& lapack_library() {
  const OpenBlas* library = OpenBlas::get();
  if (!library) fail(Error::Kind::runtime, "it needs the LAPACK of the package scipy-openblas64");
  return *library;
}

// Each argument must have the routine's own type, and so each integer must be an int64_t.
template <class T>
class Routine {
 public:
  explicit Routine(const char* name, const char* complex_name = nullptr) {
    const char letter = "sdcz"[2 * !kIsReal<T> + (sizeof(RealOf<T>) == sizeof(double))];
    name_ = letter + std::string(kIsReal<T> || !complex_name ? name : complex_name);
    function_ = lapack_library().find("LAPACKE_" + name_);
  }

  // Whether it succeeded. What a failure means depends on the routine.
  template <class... Arguments>
  [[nodiscard]] bool attempt(Arguments... arguments) const {
    const int64_t info =
        reinterpret_cast<int64_t (*)(int, Arguments...)>(function_)(kColumnMajor, arguments...);
    if (info == kNoMemory) throw std::bad_alloc();
    return info == 0;
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    if (!attempt(arguments...)) {
      fail(Error::Kind::value, "LAPACK's ", name_, " overflowed or did not converge");
    }
  }

 private:
  static constexpr int kColumnMajor = 102, kNoMemory = -1010;

  std::string name_;
  void* function_;
};

}  // namespace opweave::cpu
