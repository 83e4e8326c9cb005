// The stand-in's cubin: a header, then a shared object for the host.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace standin {

inline uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

struct Cubin {
  int architecture;
  std::string_view shared_object;

  std::string serialize() const {
    Header header{kMagic, architecture, shared_object.size(), fnv1a(shared_object)};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(shared_object);
  }

  static std::optional<Cubin> parse(const void* image) {
    Header header;
    std::memcpy(&header, image, sizeof header);
    if (header.magic != kMagic) return std::nullopt;
    std::string_view body(static_cast<const char*>(image) + sizeof header, header.size);
    if (fnv1a(body) != header.checksum) return std::nullopt;
    return Cubin{header.architecture, body};
  }

 private:
  static constexpr uint32_t kMagic = 0x4e49'5453;  // "STIN"

  struct Header {
    uint32_t magic;
    int32_t architecture;
    uint64_t size;
    uint64_t checksum;
  };
};

}  // namespace standin
