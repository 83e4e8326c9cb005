// Finds the compiled kernel for a call, and has it compiled at first use.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "core/iteration.h"
#include "cuda/context.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

inline auto operator<=>(const Lines& a, const Lines& b) {
  return std::tie(a.threads, a.blocks, a.vectors, a.fit, a.dense_slots) <=>
         std::tie(b.threads, b.blocks, b.vectors, b.fit, b.dense_slots);
}

inline bool operator==(const Lines& a, const Lines& b) { return a <=> b == 0; }

// Everything that is a template argument of a kernel, and where it is loaded.
struct Variant {
  const char* source;  // Both are null for a conversion.
  const char* formula;
  int device;
  Form form;
  bool wide_indices;
  bool aligned;
  int width;
  std::vector<DType> types;  // In memory: the outputs', then the inputs'.
  Lines lines = {};

  std::strong_ordering operator<=>(const Variant&) const = default;
};

// Any other kernel. Its source is known by the address of its name.
struct KernelName {
  const char* source;      // Such as "cuda/kernels/selection.cu".
  std::string expression;  // With its namespace and template arguments.
};

CUfunc_st* function_for(const Variant& variant);
CUfunc_st* function_for(const KernelName& name, Device device);

CUfunc_st* compile_and_load(Device device, const char* source, const std::string& expression);

template <class Key, class Load>
CUfunc_st* loaded_once(const Key& key, const Load& load) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<Key, CUfunc_st*>();  // Threads may run during exit.
  {
    const std::lock_guard lock(mutex);
    if (const auto found = loaded.find(key); found != loaded.end()) return found->second;
  }
  // Unlocked, because the compiler runs Python. Two threads may both compile, which is harmless.
  CUfunc_st* function = load();
  const std::lock_guard lock(mutex);
  return loaded.try_emplace(key, function).first->second;
}

// As a kernel's template argument.
const char* type_name(DType dtype);

struct Binary {
  std::string cubin;
  std::string symbol;
};

// Instantiates `expression` from the file `source`. The Python package supplies one.
using Compiler = std::function<Binary(const std::string& source, const std::string& expression,
                                      int architecture)>;
void set_compiler(Compiler compiler);

}  // namespace opweave::cuda
