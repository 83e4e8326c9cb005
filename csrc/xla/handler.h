// The function through which XLA calls every op. It has an entry for each platform.
//
// A call has three attributes, all text: `target`, `arguments` and `wanted`. See xla/targets.h.
#pragma once

#include "xla/ffi_abi.h"

namespace opweave::xla {

ffi::Status* handle_on_cpu(ffi::CallFrame* frame) noexcept;
ffi::Status* handle_on_cuda(ffi::CallFrame* frame) noexcept;

}  // namespace opweave::xla
