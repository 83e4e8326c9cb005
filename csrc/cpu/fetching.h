// Whether to ask for large tensors ahead of the processor's own fetching. No result depends on it.
#pragma once

namespace opweave::cpu {

bool fetches_ahead();

// For tests, which try both ways on any processor. Returns what it was.
bool swap_fetches_ahead(bool fetches);

}  // namespace opweave::cpu
