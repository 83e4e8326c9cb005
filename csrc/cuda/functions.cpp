#include "cuda/functions.h"

#include "core/blocking.h"
#include "core/error.h"
#include "cuda/capture.h"

namespace opweave::cuda {
namespace {

Compiler compiler;

// In the order of DType.
constexpr const char* kTypeNames[kDTypeCount] = {"bool",
                                                 "int8_t",
                                                 "int16_t",
                                                 "int32_t",
                                                 "int64_t",
                                                 "uint8_t",
                                                 "uint16_t",
                                                 "uint32_t",
                                                 "uint64_t",
                                                 "opweave::Float16",
                                                 "opweave::BFloat16",
                                                 "float",
                                                 "double",
                                                 "opweave::Complex64",
                                                 "opweave::Complex128"};

constexpr const char* kFormNames[] = {"map", "tiled", "along", "held", "kept", "across", "shifted"};
constexpr const char* kFitNames[] = {"ragged", "whole", "exact"};

std::string expression_for(const Variant& variant) {
  std::ostringstream text;
  const bool has_rows = variant.form != Form::map && variant.form != Form::tiled;
  text << "opweave::cuda::" << (variant.form == Form::tiled ? "tiled_" : "")
       << (has_rows ? "row_kernel" : "map_kernel") << "<opweave::kernels::";
  if (variant.formula) {
    text << variant.formula;
  } else {
    text << "Identity<" << type_name(variant.types[0]) << '>';
  }
  text << ", opweave::cuda::Access<" << (variant.wide_indices ? "int64_t" : "int32_t") << ", "
       << variant.width << ", " << std::boolalpha << variant.aligned;
  for (const DType type : variant.types) text << ", " << type_name(type);
  text << '>';
  if (has_rows) text << ", opweave::cuda::Form::" << kFormNames[static_cast<int>(variant.form)];
  if (const Lines& lines = variant.lines; is_line(variant.form)) {
    text << ", " << lines.threads << ", " << lines.blocks << ", " << lines.vectors
         << ", opweave::cuda::Fit::" << kFitNames[static_cast<int>(lines.fit)] << ", "
         << lines.dense_slots;
  }
  text << '>';
  return text.str();
}

}  // namespace

CUfunc_st* compile_and_load(Device device, const char* source, const std::string& expression) {
  if (!compiler) fail(Error::Kind::runtime, "CUDA kernels need a compiler: see cuda::set_compiler");
  const Context& context = context_of(device);
  refuse_in_capture(device, "load a kernel", "make the same call once before the capture");
  const Binary binary = compiler(source, expression, context.architecture);

  const ContextScope scope(device, context);
  const BesideCapture beside;
  const BlockingScope blocking;
  CUmod_st* module = nullptr;
  CUfunc_st* function = nullptr;
  check(driver().load_module(&module, binary.cubin.data()), "loading a kernel");
  check(driver().find_function(&function, module, binary.symbol.c_str()), "finding a kernel");
  return function;
}

const char* type_name(DType dtype) { return kTypeNames[static_cast<int>(dtype)]; }

CUfunc_st* function_for(const Variant& variant) {
  return loaded_once(variant, [&] {
    const char* source = variant.source ? variant.source : "cuda/kernels/convert.cu";
    const Device device = Device::cuda(variant.device);
    CUfunc_st* function = compile_and_load(device, source, expression_for(variant));
    if (variant.form == Form::kept || variant.form == Form::tiled) {
      const ContextScope scope(device);
      check(driver().set_function_attribute(function, kMostDynamicSharedBytes,
                                            context_of(device).shared_bytes),
            "giving a kernel shared memory");
    }
    return function;
  });
}

CUfunc_st* function_for(const KernelName& name, Device device) {
  return loaded_once(std::tuple(device.index(), name.source, name.expression),
                     [&] { return compile_and_load(device, name.source, name.expression); });
}

void set_compiler(Compiler replacement) { compiler = std::move(replacement); }

}  // namespace opweave::cuda
