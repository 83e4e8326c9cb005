// Written by scripts/coefficients.py. Do not edit.
// clang-format off
#pragma once

#include "math/polynomial.h"

namespace opweave::math::detail {

// kNameLow is what rounding took from kName, and kNameLowest what it took from that.
template <Float T>
inline constexpr T kLn2 = is_same<T, float> ? 0x1.62e43p-1f : 0x1.62e42fefa39efp-1;
template <Float T>
inline constexpr T kLn2Low = is_same<T, float> ? -0x1.05c61p-29f : 0x1.abc9e3b39803fp-56;
template <Float T>
inline constexpr T kLog2E = is_same<T, float> ? 0x1.715476p+0f : 0x1.71547652b82fep+0;
template <Float T>
inline constexpr T kLog2ELow = is_same<T, float> ? 0x1.4ae0cp-26f : 0x1.777d0ffda0d24p-56;
template <Float T>
inline constexpr T kLog10E = is_same<T, float> ? 0x1.bcb7b2p-2f : 0x1.bcb7b1526e50ep-2;
template <Float T>
inline constexpr T kLog10ELow = is_same<T, float> ? -0x1.5b235ep-27f : 0x1.95355baaafad3p-57;
template <Float T>
inline constexpr T kHalfPi = is_same<T, float> ? 0x1.921fb6p+0f : 0x1.921fb54442d18p+0;
template <Float T>
inline constexpr T kHalfPiLow = is_same<T, float> ? -0x1.777a5cp-25f : 0x1.1a62633145c07p-54;
template <Float T>
inline constexpr T kHalfPiLowest = is_same<T, float> ? -0x1.ee59dap-50f : -0x1.f1976b7ed8fbcp-110;
template <Float T>
inline constexpr T kTwoOverPi = is_same<T, float> ? 0x1.45f306p-1f : 0x1.45f306dc9c883p-1;
template <Float T>
inline constexpr T kSqrtHalf = is_same<T, float> ? 0x1.6a09e6p-1f : 0x1.6a09e667f3bcdp-1;
template <Float T>
inline constexpr T kTwoThirds = is_same<T, float> ? 0x1.555556p-1f : 0x1.5555555555555p-1;
template <Float T>
inline constexpr T kTwoThirdsLow = is_same<T, float> ? -0x1.555556p-26f : 0x1.5555555555555p-55;
template <Float T>
inline constexpr T kTanhSplit = 0x1p+0;
template <Float T>
inline constexpr T kErfSplit = 0x1.ep-1;
template <Float T>
inline constexpr T kErfEnd = is_same<T, float> ? 0x1p+2f : 0x1.8p+2;
template <Float T>
inline constexpr T kErfcSplit = 0x1p-1;
template <Float T>
inline constexpr T kErfcEnd = is_same<T, float> ? 0x1.44p+3f : 0x1.b4p+4;
template <Float T>
inline constexpr T kErfcCentre = 0x1.8p+1;
template <Float T>
inline constexpr T kErfcShift = 0x1.4p-1;
template <Float T>
inline constexpr T kErfcLevel = is_same<T, float> ? 0x1.4c39e4p-1f : 0x1.4c39e41675e71p-1;
template <Float T>
inline constexpr T kErfcLevelLow = is_same<T, float> ? 0x1.675e7p-29f : -0x1.9575200cb4c47p-55;
template <Float T>
inline constexpr T kNdtrCentre = 0x1p+2;
template <Float T>
inline constexpr T kNdtrEnd = is_same<T, float> ? 0x1.c8p+3f : 0x1.35p+5;
template <Float T>
inline constexpr T kNdtrLevel = is_same<T, float> ? 0x1.82b4bcp-1f : 0x1.82b4bb8c94dcep-1;
template <Float T>
inline constexpr T kNdtrLevelLow = is_same<T, float> ? -0x1.cdac8cp-27f : -0x1.990ea270aca77p-56;
template <Float T>
inline constexpr T kCbrtTwo = is_same<T, float> ? 0x1.428a3p+0f : 0x1.428a2f98d728bp+0;
template <Float T>
inline constexpr T kGammaSplit = 0x1.8p+1;
template <Float T>
inline constexpr T kLgammaLevel = is_same<T, float> ? 0x1.b0ee6p+0f : 0x1.b0ee6072093cep+0;
template <Float T>
inline constexpr T kLgammaLevelLow = is_same<T, float> ? 0x1.c824f4p-26f : 0x1.6cb90701fbfabp-56;
template <Float T>
inline constexpr T kStirlingLevel = is_same<T, float> ? 0x1.d67f1cp-1f : 0x1.d67f1c864beb5p-1;
template <Float T>
inline constexpr T kStirlingLevelLow = is_same<T, float> ? 0x1.0c97d6p-26f : -0x1.65b5a1b7ff5dfp-55;
template <Float T>
inline constexpr T kDigammaRoot = is_same<T, float> ? 0x1.d8b618p-2f : 0x1.d8b618d5af8fep-2;
template <Float T>
inline constexpr T kDigammaRootLow = is_same<T, float> ? 0x1.ab5f2p-27f : -0x1.1e563779a1f5bp-56;
template <Float T>
inline constexpr T kDigammaLevel = is_same<T, float> ? 0x1.9213d4p+1f : 0x1.9213d46736ba4p+1;
template <Float T>
inline constexpr T kDigammaLevelLow = is_same<T, float> ? 0x1.9cdae8p-25f : -0x1.c7a3234d5d7bbp-54;
template <Float T>
inline constexpr T kCotangentLevel = is_same<T, float> ? 0x1.a51a66p+1f : 0x1.a51a6625307d3p+1;
template <Float T>
inline constexpr T kCotangentLevelLow = is_same<T, float> ? 0x1.2983eap-26f : 0x1.1873d8912200cp-54;
template <Float T>
inline constexpr T kErfinvCentre = 0x1p+3;
template <Float T>
inline constexpr T kErfinvLevel = is_same<T, float> ? 0x1.931018p-1f : 0x1.931018d155957p-1;
template <Float T>
inline constexpr T kErfinvLevelLow = is_same<T, float> ? 0x1.a2ab2ap-26f : -0x1.92f3e18db6b9cp-55;
template <Float T>
inline constexpr T kBesselSplit = 0x1p+1;
template <Float T>
inline constexpr T kBesselCentre = 0x1.6p+3;
template <Float T>
inline constexpr T kBesselShift = 0x1.cp+2;
template <Float T>
inline constexpr T kBesselEnd = is_same<T, float> ? 0x1.7p+6f : 0x1.65p+9;
template <Float T>
inline constexpr T kI0Level = is_same<T, float> ? 0x1.9d6c42p-2f : 0x1.9d6c42af2232dp-2;
template <Float T>
inline constexpr T kI0LevelLow = is_same<T, float> ? 0x1.5e4466p-27f : 0x1.9434a95f6c433p-56;
template <Float T>
inline constexpr T kI1Offset = 0x1.8p+0;
template <Float T>
inline constexpr T kI1Level = is_same<T, float> ? 0x1.a42c8ap-2f : 0x1.a42c890fc2d8cp-2;
template <Float T>
inline constexpr T kI1LevelLow = is_same<T, float> ? -0x1.e07a4ep-27f : 0x1.be00322888b63p-57;

// The binary digits of 2 / pi. The first word is its integer part.
OPWEAVE_TABLE uint64_t kTwoOverPiWords[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// The Bernoulli number B(2 k) over (2 k)!, from k = 1.
OPWEAVE_TABLE double kBernoulliRatios[] = {
    0x1.5555555555555p-4, -0x1.6c16c16c16c17p-10, 0x1.1566abc011567p-15, -0x1.bbd779334ef0bp-21,
    0x1.66a8f2bf70ebep-26, -0x1.22805d644267fp-31, 0x1.d6db2c4e09162p-37, -0x1.7da4e1f79955cp-42,
    0x1.355871d652e9ep-47, -0x1.f57d968caacf1p-53};

// Each function is the P of its comment. Errors are relative to the left-hand side.
namespace fit {

// exp(r) = 1 + r + r^2 P(r).
OPWEAVE_INLINE float exp(float r) {  // Error 2^-28.2.
  return polynomial(r, 0x1.fffffcp-2f, 0x1.55549p-3f, 0x1.5558a2p-5f, 0x1.123ac6p-7f,
                    0x1.6a5df4p-10f);
}
OPWEAVE_INLINE double exp(double r) {  // Error 2^-57.9.
  return polynomial(r, 0x1.000000000000ap-1, 0x1.55555555554fcp-3, 0x1.5555555550681p-5,
                    0x1.111111112723p-7, 0x1.6c16c1848ae23p-10, 0x1.a01a012de5944p-13,
                    0x1.a019991cc1b5cp-16, 0x1.71df1cc89743p-19, 0x1.28ae426ed39e2p-22,
                    0x1.ad8de3a0f6016p-26);
}

// exp(r) = 1 + r + r^2 P(r).
OPWEAVE_INLINE double exp_for_float(double r) {  // Error 2^-34.1.
  return polynomial(r, 0x1.0000003a53239p-1, 0x1.55555440a0386p-3, 0x1.55548d2df7fd9p-5,
                    0x1.111272f0f5fc9p-7, 0x1.6d8da1c0d85bdp-10, 0x1.9f07479e1ab66p-13);
}

// expm1(r) = r + r^2 / 2 + r^3 P(r).
OPWEAVE_INLINE float expm1(float r) {  // Error 2^-31.0.
  return polynomial(r, 0x1.555554p-3f, 0x1.5554f2p-5f, 0x1.111308p-7f, 0x1.6d4138p-10f,
                    0x1.9e0818p-13f);
}
OPWEAVE_INLINE double expm1(double r) {  // Error 2^-61.5.
  return polynomial(r, 0x1.5555555555559p-3, 0x1.555555555554ap-5, 0x1.111111110f644p-7,
                    0x1.6c16c16c1c079p-10, 0x1.a01a01b00e4c3p-13, 0x1.a01a018762ec5p-16,
                    0x1.71ddf7eca350ep-19, 0x1.27e52120ae1cbp-22, 0x1.af5f737031013p-26,
                    0x1.1f0575060409p-29);
}

// tanh(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float tanh(float z) {  // Error 2^-27.7.
  return polynomial(z, -0x1.55553cp-2f, 0x1.110be4p-3f, -0x1.b96244p-5f, 0x1.600a26p-6f,
                    -0x1.04623ap-7f, 0x1.2da8e8p-9f, -0x1.77e5e8p-12f);
}
OPWEAVE_INLINE double tanh(double z) {  // Error 2^-56.2.
  return polynomial(z, -0x1.555555555550fp-2, 0x1.111111110d7f4p-3, -0x1.ba1ba1b810e46p-5,
                    0x1.664f4836b02cfp-6, -0x1.226e2ec06048bp-7, 0x1.d6d3100d9c01bp-9,
                    -0x1.7d9bcccc175bfp-10, 0x1.352141640837p-11, -0x1.f336a0c0afd1dp-13,
                    0x1.8d7bf9d6c7d9fp-14, -0x1.2eb63fa29c1bcp-15, 0x1.9e17cd3c1cb2ap-17,
                    -0x1.caf4c7676678ap-19, 0x1.5f59bf82798fbp-21, -0x1.0d3c3ed80f549p-24);
}

// log((1 + s) / (1 - s)) = 2 s + s^3 P(z), where z = s^2.
OPWEAVE_INLINE float log(float z) {  // Error 2^-30.2.
  return polynomial(z, 0x1.55557ap-1f, 0x1.995ec6p-2f, 0x1.31e35cp-2f);
}
OPWEAVE_INLINE double log(double z) {  // Error 2^-59.5.
  return polynomial(z, 0x1.5555555555593p-1, 0x1.999999997f9dbp-2, 0x1.249249422d777p-2,
                    0x1.c71c51d3f5d85p-3, 0x1.74664ab95f187p-3, 0x1.39a0748a5fa0cp-3,
                    0x1.2f1308871bc84p-3);
}

// log((1 + s) / (1 - s)) = 2 s + s^3 P(z), where z = s^2.
OPWEAVE_INLINE double log_for_float(double z) {  // Error 2^-37.6.
  return polynomial(z, 0x1.555554fd34e1dp-1, 0x1.999a7b6b1b599p-2, 0x1.243896da6685fp-2,
                    0x1.e3012e0aa2b5ep-3);
}

// log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(z), where z = s^2.
OPWEAVE_INLINE double log_for_pow(double z) {  // Error 2^-73.3.
  return polynomial(z, 0x1.9999999999995p-2, 0x1.2492492493158p-2, 0x1.c71c71c562acbp-3,
                    0x1.745d183ee8b7fp-3, 0x1.3b135fb104cbfp-3, 0x1.11211fc221f9dp-3,
                    0x1.de23e34c5e789p-4, 0x1.eb89ec4d72393p-4);
}

// sin(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float sin(float z) {  // Error 2^-27.8.
  return polynomial(z, -0x1.555544p-3f, 0x1.1106cap-7f, -0x1.991e0ap-13f);
}
OPWEAVE_INLINE double sin(double z) {  // Error 2^-57.7.
  return polynomial(z, -0x1.5555555555547p-3, 0x1.111111110f576p-7, -0x1.a01a019bae224p-13,
                    0x1.71de351f9166ap-19, -0x1.ae5e200596ba4p-26, 0x1.5d7e5c06abd02p-33);
}

// cos(x) = 1 - z / 2 + z^2 P(z), where z = x^2.
OPWEAVE_INLINE float cos(float z) {  // Error 2^-32.7.
  return polynomial(z, 0x1.55554ap-5f, -0x1.6c0c16p-10f, 0x1.99df46p-16f);
}
OPWEAVE_INLINE double cos(double z) {  // Error 2^-63.7.
  return polynomial(z, 0x1.5555555555549p-5, -0x1.6c16c16c14bf2p-10, 0x1.a01a019c2ab75p-16,
                    -0x1.27e4f7aa5d5e9p-22, 0x1.1ee9ac0101cb6p-29, -0x1.8f8df779cfa5p-37);
}

// asin(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float asin(float z) {  // Error 2^-31.7.
  return polynomial(z, 0x1.55554cp-3f, 0x1.33389ep-4f, 0x1.6caab6p-5f, 0x1.04af32p-5f,
                    0x1.d79288p-7f, 0x1.33d414p-5f);
}
OPWEAVE_INLINE double asin(double z) {  // Error 2^-59.9.
  return polynomial(z, 0x1.5555555555577p-3, 0x1.333333332e136p-4, 0x1.6db6db72121cbp-5,
                    0x1.f1c71a950f5e5p-6, 0x1.6e8bdedd4934bp-6, 0x1.1c49f08e2879ep-6,
                    0x1.ca1f8931c988ep-7, 0x1.7585a98f1ff9bp-7, 0x1.613be79a06cafp-7,
                    0x1.e5fe8d0b6c459p-9, 0x1.6399e2e291eb2p-6, -0x1.57fa148deb583p-6,
                    0x1.0b45bb8a84231p-5);
}

// atan(x) = x + x^3 P(z), where z = x^2.
OPWEAVE_INLINE float atan(float z) {  // Error 2^-31.7.
  return polynomial(z, -0x1.555552p-2f, 0x1.999744p-3f, -0x1.24503p-3f, 0x1.c07266p-4f,
                    -0x1.480d2ep-4f, 0x1.3fd504p-5f);
}
OPWEAVE_INLINE double atan(double z) {  // Error 2^-62.0.
  return polynomial(z, -0x1.5555555555552p-2, 0x1.99999999990dcp-3, -0x1.2492492453932p-3,
                    0x1.c71c71ab02157p-4, -0x1.745d1391542eap-4, 0x1.3b1360d41c8bfp-4,
                    -0x1.110c72c27e218p-4, 0x1.e182f17d7f578p-5, -0x1.ac733ef939381p-5,
                    0x1.77fe3962b9cc8p-5, -0x1.30222b2368fe5p-5, 0x1.83b6b68144c62p-6,
                    -0x1.124de596de796p-7);
}

// erf(x) = x + x P(z), where z = x^2.
OPWEAVE_INLINE float erf(float z) {  // Error 2^-30.1.
  return polynomial(z, 0x1.06eba8p-3f, -0x1.812742p-2f, 0x1.ce2de6p-4f, -0x1.b80c08p-6f,
                    0x1.54b156p-8f, -0x1.a9802ap-11f, 0x1.5a715ep-14f);
}
OPWEAVE_INLINE double erf(double z) {  // Error 2^-56.3.
  return polynomial(z, 0x1.06eba8214db69p-3, -0x1.812746b037a01p-2, 0x1.ce2f21a043a06p-4,
                    -0x1.b82ce312c127fp-6, 0x1.565bcd164ab94p-8, -0x1.c02db55b8675bp-11,
                    0x1.f9a34defbb729p-14, -0x1.f4d5489d7cc32p-17, 0x1.ba0c7a56eb8d1p-20,
                    -0x1.60b322e8295bdp-23, 0x1.04dcee4c0ca91p-26, -0x1.7413a38a03406p-30,
                    0x1.b2a7b948b9fdap-34);
}

// erf(x) = 1 - exp(P(u) - x^2), where u = x - kErfSplit.
OPWEAVE_INLINE float log_erfc(float u) {  // Error 2^-28.4.
  return polynomial(u, -0x1.9e3b64p-1f, -0x1.517268p-1f, 0x1.51c126p-3f, -0x1.694d24p-5f,
                    0x1.59cb36p-7f, -0x1.fe2cbp-10f, 0x1.9d766p-13f);
}
OPWEAVE_INLINE double log_erfc(double u) {  // Error 2^-56.1.
  return polynomial(u, -0x1.9e3b6464e8b02p-1, -0x1.51726c412a32ap-1, 0x1.51c475e36f26fp-3,
                    -0x1.69a8fb4790917p-5, 0x1.5d7d4b224d187p-7, -0x1.0e942d9f72574p-9,
                    0x1.d2ee1cf314be3p-13, 0x1.5a47269ec4e69p-15, -0x1.147846b265471p-15,
                    0x1.700bd69d3c3e5p-17, -0x1.25c1983799a8ap-19, 0x1.ca491893f169bp-24,
                    0x1.d5e7575744a0cp-24, -0x1.a334dd54858dfp-25, 0x1.8ff5b5cf094cp-27,
                    -0x1.dec9f9908b9e5p-30, 0x1.52b1a61f5a3efp-33, -0x1.b2338eb676dacp-38);
}

// erfc(x) exp(x^2) (x + kErfcShift) = kErfcLevel + q P(q), where
// q = (x - kErfcCentre) / (x + kErfcCentre).
OPWEAVE_INLINE float erfc(float q) {  // Error 2^-28.5.
  return polynomial(q, -0x1.bcc894p-4f, 0x1.c576f8p-8f, 0x1.794c82p-5f, -0x1.9f28cap-5f,
                    0x1.fdd76cp-6f, -0x1.73e00ep-7f, 0x1.524dc8p-10f, 0x1.bc5ed4p-11f,
                    -0x1.18f4fap-12f);
}
OPWEAVE_INLINE double erfc(double q) {  // Error 2^-59.5.
  return polynomial(q, -0x1.bcc89a8a1ab7dp-4, 0x1.c5770fa16ce3fp-8, 0x1.794ecf53e4854p-5,
                    -0x1.9f28bb4e432e9p-5, 0x1.fd9f9f1924c8ep-6, -0x1.73f8407cea064p-7,
                    0x1.62b9502dfbc35p-10, 0x1.c7fad3b9e1714p-11, -0x1.92eccd5fc613fp-12,
                    -0x1.75e7628567937p-15, 0x1.ff3848235cb49p-15, 0x1.8c9028afaf413p-20,
                    -0x1.4857dee0ba1c3p-17, -0x1.bf87fd8de6bb6p-23, 0x1.c838f50ab8724p-20,
                    0x1.3b2fbcd0921bep-23, -0x1.46f239f55e09cp-22, -0x1.054ea9fddfb5ap-24,
                    0x1.ae89dd6b5360dp-25, 0x1.0b7101ed8ee26p-26, -0x1.8547c3a8a2bf5p-28,
                    -0x1.f820e5e095df6p-30);
}

// ndtr(-x) exp(x^2 / 2) (x + kNdtrCentre) = kNdtrLevel + q P(q), where
// q = (x - kNdtrCentre) / (x + kNdtrCentre).
OPWEAVE_INLINE float ndtr(float q) {  // Error 2^-26.3.
  return polynomial(q, -0x1.373e3ap-1f, 0x1.8c6da6p-2f, -0x1.7dffacp-3f, 0x1.eed2e4p-5f,
                    -0x1.ed628ap-8f, -0x1.cc7e0ep-9f, 0x1.9cd0c2p-10f, 0x1.813672p-13f,
                    -0x1.12cc98p-13f);
}
OPWEAVE_INLINE double ndtr(double q) {  // Error 2^-55.4.
  return polynomial(q, -0x1.373e3a893c28ap-1, 0x1.8c6dbf2cfc2eap-2, -0x1.7dff2bff6844p-3,
                    0x1.eec4cc3e4610ep-5, -0x1.ee276104458ep-8, -0x1.c81719cb01e49p-9,
                    0x1.ab825fb254a69p-10, 0x1.17a4a6cae25dep-13, -0x1.e4a421e702416p-13,
                    -0x1.0012007fc9e8ap-19, 0x1.26d063646f083p-15, 0x1.7fe542729b26p-21,
                    -0x1.8d48b6d20a067p-18, -0x1.4fc0fbaabcd45p-21, 0x1.12492ff837d94p-20,
                    0x1.1bd52e319945ap-22, -0x1.500e7c1209fe2p-23, -0x1.4c1aa70dff02p-24,
                    0x1.1297264379f25p-26, 0x1.f71a9119836d3p-27, -0x1.550559d931b41p-32,
                    -0x1.478c0db0cdb17p-30);
}

// cbrt(1 + f) = P(f), to half the precision.
OPWEAVE_INLINE float cbrt(float f) {  // Error 2^-16.7.
  return polynomial(f, 0x1.000048p+0f, 0x1.5536f2p-2f, -0x1.c8e71p-4f, 0x1.0d7202p-4f,
                    -0x1.3579c6p-5f);
}
OPWEAVE_INLINE double cbrt(double f) {  // Error 2^-30.8.
  return polynomial(f, 0x1.fffffffece0afp-1, 0x1.5555545668e8cp-2, -0x1.c71c62724294fp-4,
                    0x1.f9b20457ed9b2p-5, -0x1.512900f10aea4p-5, 0x1.ed45a4fdf1f9fp-6,
                    -0x1.7db6c4643b2eap-6, 0x1.460bd22ba9843p-6, -0x1.2c9802aaf3fa3p-6,
                    0x1.5ffc56b282032p-7);
}

// lgamma(1 + u) / (u q) = kLgammaLevel + q P(q), where q = (u - 1) / (u + 3).
OPWEAVE_INLINE float lgamma(float q) {  // Error 2^-27.5.
  return polynomial(q, 0x1.6080fep-4f, 0x1.2e75a4p-1f, 0x1.1d5adep-5f, 0x1.77990cp-2f,
                    0x1.268a26p-6f, 0x1.0c0b42p-2f, 0x1.59496cp-7f, 0x1.1085ep-2f, 0x1.3259fap-7f);
}
OPWEAVE_INLINE double lgamma(double q) {  // Error 2^-59.1.
  return polynomial(q, 0x1.6080fd36832edp-4, 0x1.2e75f633db9c4p-1, 0x1.1d5bba0c135c7p-5,
                    0x1.77625340c4fbep-2, 0x1.26439d214bb19p-6, 0x1.11aadd01ef618p-2,
                    0x1.62b0fb551131ap-7, 0x1.af38fcb616248p-3, 0x1.d95603e524211p-8,
                    0x1.63e8d9ed7326ap-3, 0x1.524974d467391p-8, 0x1.2f186d28c940dp-3,
                    0x1.fb33f51d4c59p-9, 0x1.073cb527ea937p-3, 0x1.90c58c66f311ep-9,
                    0x1.e15127cd7bd5fp-4, 0x1.12bb8cdaae6dap-9, 0x1.4af819e277cdep-4,
                    0x1.a2f8e2b90c6ccp-9, 0x1.5536dfa14ae02p-3);
}

// lgamma(x) = (x - 1/2) log(x) - x + kStirlingLevel + P(z) / x, where z = 1 / x^2.
OPWEAVE_INLINE float lgamma_tail(float z) {  // Error 2^-30.6.
  return polynomial(z, 0x1.555538p-4f, -0x1.6b43f2p-9f, 0x1.691344p-11f);
}
OPWEAVE_INLINE double lgamma_tail(double z) {  // Error 2^-61.0.
  return polynomial(z, 0x1.555555555551fp-4, -0x1.6c16c16b2be7dp-9, 0x1.a019fedad36ccp-11,
                    -0x1.38127398ad29ep-11, 0x1.b9156136b030dp-11, -0x1.f2495e86eac49p-10,
                    0x1.884ff7e45172fp-8, -0x1.65ac19da255a1p-6, 0x1.2b429b2ac432ap-4,
                    -0x1.661b95789aa25p-3, 0x1.a97a432e51f75p-3);
}

// log(sin(pi r) / pi) = log(r) + z P(z), where z = r^2.
OPWEAVE_INLINE float log_sine(float z) {  // Error 2^-28.3.
  return polynomial(z, -0x1.a51a5ap+0f, -0x1.151a4ap-1f, -0x1.59dc94p-2f, -0x1.10bd86p-2f,
                    -0x1.d889f4p-4f, -0x1.856706p-2f);
}
OPWEAVE_INLINE double log_sine(double z) {  // Error 2^-59.7.
  return polynomial(z, -0x1.a51a6625307cep+0, -0x1.151322ac7e66p-1, -0x1.5b40cb0f32045p-2,
                    -0x1.010b36e4fe241p-2, -0x1.9a01d3fb61032p-3, -0x1.556c4beda9ef8p-3,
                    -0x1.247efccefb615p-3, -0x1.0112f9e7ad4d5p-3, -0x1.b5a59c5d0dadcp-4,
                    -0x1.ff178ac200166p-4, 0x1.4d00c4da08d79p-7, -0x1.730a722f878a3p-2,
                    0x1.9e5c9ca1d12a9p-2, -0x1.fde9304b918c4p-2);
}

// digamma(1 + u) (u + 3) / (u - kDigammaRoot) = kDigammaLevel + q P(q),
// where q = (u - 1) / (u + 3).
OPWEAVE_INLINE float digamma(float q) {  // Error 2^-28.0.
  return polynomial(q, -0x1.07d4f8p+0f, 0x1.c60956p+0f, -0x1.219aaap+0f, 0x1.945b44p+0f,
                    -0x1.340e4cp+0f, 0x1.854424p+0f, -0x1.2f78bcp+0f, 0x1.62b768p+0f,
                    -0x1.bf3e88p+0f, 0x1.0f0eb4p+1f);
}
OPWEAVE_INLINE double digamma(double q) {  // Error 2^-58.5.
  return polynomial(q, -0x1.07d4f36414755p+0, 0x1.c6093a2049bb6p+0, -0x1.219e3081c2e17p+0,
                    0x1.9466ba72d04c8p+0, -0x1.335917bbcb14ep+0, 0x1.83b07c6d300e7p+0,
                    -0x1.3ddd64a6c4f08p+0, 0x1.7b26c510624d6p+0, -0x1.446149665351ap+0,
                    0x1.75d5d9cec7475p+0, -0x1.48bb106eebb5ep+0, 0x1.722b03f4f0649p+0,
                    -0x1.4bf4270cb1cf2p+0, 0x1.6fb83edce63d4p+0, -0x1.4c736892e5ce4p+0,
                    0x1.6aa0c0a4c3b6p+0, -0x1.60b511ab61cedp+0, 0x1.847af75976a05p+0,
                    -0x1.da7c27fe29104p-1, 0x1.cc7571447437ap-1, -0x1.4a222353d4a68p+1,
                    0x1.74b9b69b3bc29p+1);
}

// digamma(x) = log(x) - 1 / (2 x) + z P(z), where z = 1 / x^2.
OPWEAVE_INLINE float digamma_tail(float z) {  // Error 2^-32.7.
  return polynomial(z, -0x1.55554ap-4f, 0x1.10f0aep-7f, -0x1.f95d6cp-9f, 0x1.6c663ap-9f);
}
OPWEAVE_INLINE double digamma_tail(double z) {  // Error 2^-59.7.
  return polynomial(z, -0x1.55555555554b3p-4, 0x1.1111111042296p-7, -0x1.04103f9251c1ap-8,
                    0x1.111069dbf313ep-8, -0x1.f04f259c6d7e5p-8, 0x1.579cf5c82b935p-6,
                    -0x1.4603b8962ce9cp-4, 0x1.6f6104dc3f55ep-2, -0x1.983bfe5a42fe9p+0,
                    0x1.71c35ce217de3p+2, -0x1.bfe88232498c8p+3, 0x1.04b2a2b93aa9fp+4);
}

// pi cot(pi r) = 1 / r - r (kCotangentLevel + z P(z)), where z = r^2.
OPWEAVE_INLINE float cotangent(float z) {  // Error 2^-26.0.
  return polynomial(z, 0x1.15125ep+1f, 0x1.049eeap+1f, 0x1.fa5788p+0f, 0x1.27458cp+1f,
                    0x1.da95a2p-2f, 0x1.625188p+2f);
}
OPWEAVE_INLINE double cotangent(double z) {  // Error 2^-56.5.
  return polynomial(z, 0x1.151322ac7d715p+1, 0x1.0470984c1d857p+1, 0x1.010b36a74f8b5p+1,
                    0x1.00412ff40120bp+1, 0x1.000fe6537718dp+1, 0x1.000903f33bfabp+1,
                    0x1.ff6a6f541b511p+0, 0x1.032e01f920a04p+1, 0x1.cf094cc92947p+0,
                    0x1.871c540c6289ap+1, -0x1.0dcaf9eb5642p+1, 0x1.9b2424c3d6445p+3,
                    -0x1.fd4168f69a761p+3, 0x1.112c7f40acf5dp+4);
}

// trigamma(1 + u) (1 + u) = P(q), where q = (u - 1) / (u + 3).
OPWEAVE_INLINE float trigamma(float q) {  // Error 2^-23.2.
  return polynomial(q, 0x1.4a34cep+0f, -0x1.4e6ce8p-1f, 0x1.91698cp-1f, -0x1.c25f78p-1f,
                    0x1.e20862p-1f, -0x1.f38afcp-1f, 0x1.e6d7d2p-1f, -0x1.e1a852p-1f,
                    0x1.58a576p+0f, -0x1.6a729ep+0f);
}
OPWEAVE_INLINE double trigamma(double q) {  // Error 2^-53.6.
  return polynomial(q, 0x1.4a34cc4a60fa6p+0, -0x1.4e6cd8b688594p-1, 0x1.916d14e782825p-1,
                    -0x1.c268ad5d5e30cp-1, 0x1.e1306bf35a0e4p-1, -0x1.f1f9af1cbfdb9p-1,
                    0x1.fa10872dc3cdp-1, -0x1.fd9b59753c696p-1, 0x1.ff1059dd36e1fp-1,
                    -0x1.ffa450f5a08f5p-1, 0x1.ffdc6d5851e56p-1, -0x1.fff085081d32ap-1,
                    0x1.000bcbd8f95e5p+0, -0x1.001c30aba00ap+0, 0x1.fe1d0397d9ac1p-1,
                    -0x1.fcc1fb8269542p-1, 0x1.0a1a75f93a1e7p+0, -0x1.0ef47609571fbp+0,
                    0x1.7d34d3b483189p-1, -0x1.56624662bdb81p-1, 0x1.e109fd20733dep+0,
                    -0x1.01295ba239412p+1);
}

// trigamma(x) x = 1 + 1 / (2 x) + z P(z), where z = 1 / x^2.
OPWEAVE_INLINE float trigamma_tail(float z) {  // Error 2^-29.6.
  return polynomial(z, 0x1.555524p-3f, -0x1.10c906p-5f, 0x1.755814p-6f, -0x1.4dba38p-6f);
}
OPWEAVE_INLINE double trigamma_tail(double z) {  // Error 2^-55.5.
  return polynomial(z, 0x1.5555555554f8p-3, -0x1.1111110d5588p-5, 0x1.86185ad30bc75p-6,
                    -0x1.110f8b49ffeeap-5, 0x1.3618d27820adcp-4, -0x1.00db47a168ba9p-2,
                    0x1.1854d57ca48dfp+0, -0x1.5c811b482454ap+2, 0x1.9bd22fa8164cep+4,
                    -0x1.82effbe0993a5p+6, 0x1.df3ad49a9ae1ep+7, -0x1.1ae2cb7a4f38bp+8);
}

// (pi / sin(pi r))^2 = 1 / z + P(z), where z = r^2.
OPWEAVE_INLINE float cosecant(float z) {  // Error 2^-24.6.
  return polynomial(z, 0x1.a51ad6p+1f, 0x1.9f8566p+2f, 0x1.47283p+3f, 0x1.a781eap+3f,
                    0x1.9050a4p+4f, -0x1.27849p+3f, 0x1.6a3d84p+6f);
}
OPWEAVE_INLINE double cosecant(double z) {  // Error 2^-54.0.
  return polynomial(z, 0x1.a51a662530877p+1, 0x1.9f9cb402b3c4bp+2, 0x1.458cbe6182e63p+3,
                    0x1.c1d39efa838c5p+3, 0x1.204963f8a1291p+4, 0x1.6014617ffcfd1p+4,
                    0x1.a029c2afd9f8cp+4, 0x1.de18b9af6f1a5p+4, 0x1.198e8f62e0992p+5,
                    0x1.d53e9e7435ac7p+4, 0x1.5e096d872f422p+6, -0x1.edca170cee36ap+6,
                    0x1.dfd5377c095e9p+8, -0x1.3a41a0af05fb2p+9, 0x1.2f7750ca8920bp+9);
}

// ((erfinv(x) / x)^2 - pi / 4) / w = kErfinvLevel + q P(q), where w = -log(1 - x^2) and
// q = (w - kErfinvCentre) / (w + kErfinvCentre).
OPWEAVE_INLINE float erfinv(float q) {  // Error 2^-25.5.
  return polynomial(q, 0x1.364384p-2f, -0x1.59c464p-3f, 0x1.e582d8p-5f, 0x1.e282bcp-4f,
                    -0x1.94623ap-3f, 0x1.ffbd5cp-10f, 0x1.2eb182p-2f, -0x1.1b534p-3f,
                    -0x1.b766d6p-2f, 0x1.15a3d8p-3f, 0x1.3c42a4p-1f, 0x1.ad1746p-2f,
                    0x1.81c38ap-4f);
}
OPWEAVE_INLINE double erfinv(double q) {  // Error 2^-55.1.
  return polynomial(q, 0x1.364386403832fp-2, -0x1.59c5d6d4f67a8p-3, 0x1.e57206957a60cp-5,
                    0x1.e339e5fd24aa4p-4, -0x1.935640717fc28p-3, -0x1.4d082fb77d81cp-10,
                    0x1.2254dbb73b485p-2, -0x1.f267a3c270f5ap-4, -0x1.437167086adafp-2,
                    0x1.a4fc772dc3efp-3, 0x1.231d365d657a9p-2, -0x1.a87f2e87cf366p-3,
                    -0x1.3c69e109b62bp-3, 0x1.2b0d03ca07d36p-3, -0x1.4614243cd133cp-4,
                    -0x1.b09cb4320db2ep-4, 0x1.5282a34a3c84cp-2, 0x1.325eddeda3d4bp-3,
                    -0x1.b36903be6a275p-2, -0x1.7fa33b51990a7p-3, 0x1.2fb4d077f1d93p-2,
                    0x1.507ee24fb87ebp-5, -0x1.18fd566cb2985p-3, 0x1.13a6b4789996ap-2,
                    0x1.92e08cef3a862p-3, -0x1.c1fbc992198f7p-2, -0x1.9c50d504cfafap-2,
                    0x1.182c11f4e22cep-2, 0x1.c1cd6a1d84a19p-2, 0x1.6432dca6d061p-7,
                    -0x1.db4e77b008cc2p-3, -0x1.bc5a0dee01044p-4, 0x1.0193980d2111ep-5,
                    0x1.63aec9ea962efp-5, 0x1.dafbf05fe0399p-7, 0x1.bf16a4d29687p-10);
}

// i0(x) = 1 + y + y^2 P(y), where y = x^2 / 4.
OPWEAVE_INLINE float i0(float y) {  // Error 2^-29.7.
  return polynomial(y, 0x1.ffffdep-3f, 0x1.c7248cp-6f, 0x1.c5ce46p-10f, 0x1.395d7p-14f);
}
OPWEAVE_INLINE double i0(double y) {  // Error 2^-62.7.
  return polynomial(y, 0x1.ffffffffffff8p-3, 0x1.c71c71c71ccd2p-6, 0x1.c71c71c6ea905p-10,
                    0x1.23456797b73fcp-14, 0x1.02e8577a67a25p-19, 0x1.522c08cb9e38fp-25,
                    0x1.51c267e0dc3a3p-31, 0x1.1823019e56a92p-37);
}

// i1(x) = (x / 2) (1 + y P(y)), where y = x^2 / 4.
OPWEAVE_INLINE float i1(float y) {  // Error 2^-32.0.
  return polynomial(y, 0x1p-1f, 0x1.55554ap-4f, 0x1.c72188p-8f, 0x1.6b4da2p-12f, 0x1.9e265p-17f);
}
OPWEAVE_INLINE double i1(double y) {  // Error 2^-57.4.
  return polynomial(y, 0x1.ffffffffffff6p-2, 0x1.5555555555a98p-4, 0x1.c71c71c6e057cp-8,
                    0x1.6c16c180ba6edp-12, 0x1.845c823e70caep-17, 0x1.27e6b22ad4639p-22,
                    0x1.51bb01844f625p-28, 0x1.3bab91e033eddp-34);
}

// i0(x) exp(-x) sqrt(x) = kI0Level + q P(q), where
// q = (x - kBesselCentre) / (x + kBesselShift).
OPWEAVE_INLINE float i0_tail(float q) {  // Error 2^-27.5.
  return polynomial(q, -0x1.105908p-7f, 0x1.93a83ap-8f, -0x1.320824p-8f, 0x1.dfbdbp-9f,
                    -0x1.8f285cp-9f, 0x1.5ed062p-9f, -0x1.3035d8p-9f, 0x1.39b352p-9f,
                    -0x1.622616p-9f, 0x1.133614p-11f, 0x1.89453p-9f, -0x1.040702p-9f,
                    -0x1.02e316p-10f, 0x1.e761e6p-12f, 0x1.822414p-12f);
}
OPWEAVE_INLINE double i0_tail(double q) {  // Error 2^-55.9.
  return polynomial(q, -0x1.1058bfc8a5ee2p-7, 0x1.93a7544ecf03fp-8, -0x1.3227bbd1062adp-8,
                    0x1.dfecd23cf36f1p-9, -0x1.8b392827f40eep-9, 0x1.5d6c2668c1a46p-9,
                    -0x1.4c347fb34c663p-9, 0x1.3ca891bafc7b1p-9, -0x1.f132c1f3a0e2ep-10,
                    0x1.2f89d4fbb18a8p-11, 0x1.4b175a7a6de37p-10, -0x1.2d0244465d7c8p-9,
                    0x1.48ec4e00ec0c7p-10, 0x1.f62568fbe1203p-11, -0x1.937362c3b20f1p-10,
                    -0x1.304101384339p-12, 0x1.7ce55d665f0bap-10, 0x1.f4a9583b736a4p-15,
                    -0x1.552dfe5e58e1cp-10, -0x1.ff0dcf2e94124p-14, 0x1.3444a3a48f918p-10,
                    0x1.22b3db225a218p-12, -0x1.07a3c05a25cbdp-10, -0x1.a58c4bdedab07p-12,
                    0x1.9116bfea1ad4ep-11, 0x1.aebd806fea83cp-12, -0x1.fe80f0f351318p-12,
                    -0x1.421e2511c9e45p-12, 0x1.015c78f86a7e2p-12, 0x1.5ba2bd313586fp-13,
                    -0x1.82870e6a4b4fbp-14, -0x1.0170766411f7cp-14, 0x1.8dc3d9f929075p-16,
                    0x1.d4def579a7973p-17, -0x1.e5fe1521eef0cp-19, -0x1.8c6f876e2a1a5p-20,
                    0x1.f99fefbcea04cp-23);
}

// i1(x) exp(-x) sqrt(x + kI1Offset) = kI1Level + q P(q), where
// q = (x - kBesselCentre) / (x + kBesselShift).
OPWEAVE_INLINE float i1_tail(float q) {  // Error 2^-28.2.
  return polynomial(q, -0x1.ec1bdap-7f, 0x1.dc5742p-9f, 0x1.99461ep-10f, -0x1.e3c8acp-9f,
                    0x1.21556cp-8f, -0x1.2934acp-8f, 0x1.1dc12p-8f, -0x1.1d7598p-8f, 0x1.183f3ap-8f,
                    -0x1.01916ap-9f, -0x1.c56e3ap-10f, 0x1.f2269ap-10f, 0x1.66f3ecp-12f,
                    -0x1.f98388p-12f, -0x1.c318b4p-14f);
}
OPWEAVE_INLINE double i1_tail(double q) {  // Error 2^-55.8.
  return polynomial(q, -0x1.ec1c0a81c87efp-7, 0x1.dc57de014611cp-9, 0x1.999b8351f3187p-10,
                    -0x1.e3d77e89065bp-9, 0x1.1ffa5ec9793e8p-8, -0x1.290b67198c517p-8,
                    0x1.27a8b67a7a86p-8, -0x1.1d2d652fb1ae3p-8, 0x1.e317de62d24b6p-9,
                    -0x1.0b3884a28aa35p-9, -0x1.95dd240f7b665p-12, 0x1.16d15db530cefp-9,
                    -0x1.9387cfa7839c6p-10, -0x1.89206b4e0e18dp-11, 0x1.bbee2baab499ap-10,
                    0x1.9d6a563343d3dp-15, -0x1.884ae719e6c0ap-10, 0x1.032778566f5afp-13,
                    0x1.5f0c31e4ad695p-10, -0x1.09304834d166fp-15, -0x1.40b0e493ad394p-10,
                    -0x1.45b5de57a692bp-13, 0x1.185ddfedff8ep-10, 0x1.459b2cbe7614p-12,
                    -0x1.b4ba73b7efa98p-11, -0x1.701e2777885afp-12, 0x1.1d2dbe4a3f4a8p-11,
                    0x1.202031993f68ep-12, -0x1.27bd3f87fa92fp-12, -0x1.3ecfe0c67ebd7p-13,
                    0x1.cb3ea9bc9c59bp-14, 0x1.df38bf4793ee9p-15, -0x1.ed33dc40a91b2p-16,
                    -0x1.b86b9991b50abp-17, 0x1.404b9c9f4b4e2p-18, 0x1.7617a0b84248p-20,
                    -0x1.6fd339dd99783p-22);
}

}  // namespace fit
}  // namespace opweave::math::detail
