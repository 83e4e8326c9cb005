// Finds the compiled kernel for a call, and has it compiled at first use.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/iteration.h"
#include "cuda/context.h"
#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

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

  auto operator<=>(const Variant&) const = default;
};

// Any other kernel. Its source is known by the address of its name.
struct KernelName {
  const char* source;      // Such as "cuda/kernels/selection.cu".
  std::string expression;  // With its namespace and template arguments.
};

CUfunc_st* function_for(const Variant& variant);
CUfunc_st* function_for(const KernelName& name, Device device);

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
