// Gives a pack's native function the form that the ABI has for it.
#pragma once

#include "pack/native.h"

namespace opweave::abi {

using native::Array;
using native::Shape;

template <class T>
T read(const Argument& argument) {
  if constexpr (is_same<T, Array>) {
    return Array(argument);
  } else if constexpr (is_same<T, Shape>) {
    return T(argument.integers, argument.integers + argument.integer_count);
  } else if constexpr (is_same<T, DType>) {
    return argument.dtype;
  } else if constexpr (is_same<T, double>) {
    return argument.real;
  } else if constexpr (OneOf<T, bool, int64_t>) {
    return argument.integer;
  } else {
    return argument.is_given ? T(read<typename T::value_type>(argument)) : std::nullopt;
  }
}

// `Parameters` are those before the result.
template <class... Parameters>
struct Entry {
  template <void (*function)(Parameters..., native::Result&)>
  static void to(const Argument* arguments, Host* host) {
    try {
      native::Result result(host);
      [&]<size_t... I>(std::index_sequence<I...>) {
        function(read<Parameters>(*record_at(arguments, I))..., result);
      }(std::index_sequence_for<Parameters...>());
    } catch (const native::TypeError& error) {
      host->fail(host, Failure::type, error.what());
    } catch (const std::invalid_argument& error) {
      host->fail(host, Failure::value, error.what());
    } catch (const std::out_of_range& error) {
      host->fail(host, Failure::index, error.what());
    } catch (const std::overflow_error& error) {
      host->fail(host, Failure::overflow, error.what());
    } catch (const std::bad_alloc&) {
      host->fail(host, Failure::memory, "out of memory");
    } catch (const std::exception& error) {
      host->fail(host, Failure::runtime, error.what());
    } catch (...) {
      host->fail(host, Failure::runtime, "the native function threw what is not an exception");
    }
  }
};

}  // namespace opweave::abi
