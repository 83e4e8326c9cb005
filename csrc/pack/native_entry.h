// Gives a pack's native function the form that the ABI has for it.
#pragma once

#include <tuple>

#include "pack/native.h"

namespace opweave::abi {

using native::Array;
using native::Arrays;
using native::AxisPairs;
using native::Shape;

template <class T>
T read(const Argument& argument) {
  if constexpr (is_same<T, Array>) {
    return Array(argument);
  } else if constexpr (is_same<T, Arrays>) {
    Arrays arrays;
    for (int64_t i = 0; i < argument.item_count; ++i)
      arrays.emplace_back(*record_at(argument.items, i));
    return arrays;
  } else if constexpr (is_same<T, AxisPairs>) {
    if (argument.item_count == 0) return argument.integer;
    return std::pair(read<Shape>(*argument.items), read<Shape>(*record_at(argument.items, 1)));
  } else if constexpr (is_same<T, std::string_view>) {
    return static_cast<const char*>(argument.data);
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

// With no `outputs`, the function returns a list.
template <size_t... outputs>
auto results_for(Host* host, std::index_sequence<outputs...>) {
  if constexpr (sizeof...(outputs) == 0) {
    return std::tuple(native::Results(host));
  } else {
    return std::tuple(native::Result(host, outputs)...);
  }
}

// `Parameters` are those before the results, of which there are `count`, or 0 for a list.
template <size_t count, class... Parameters>
struct Entry {
  using Results = decltype(results_for(nullptr, std::make_index_sequence<count>()));

  // Its type chooses among functions of the same name.
  template <class... Each>
  static auto pointer_for(std::tuple<Each...>) -> void (*)(Parameters..., Each&...);

  template <decltype(pointer_for(std::declval<Results>())) function>
  static void to(const Argument* arguments, Host* host) {
    try {
      Results results = results_for(host, std::make_index_sequence<count>());
      [&]<size_t... I>(std::index_sequence<I...>) {
        std::apply(
            [&](auto&... each) {
              function(read<Parameters>(*record_at(arguments, I))..., each...);
            },
            results);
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
